"""What admins do with webhooks. Neither the secret nor the URL's path is ever audited or shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from playbooks import background
from playbooks.adapters import encryption
from playbooks.audit.record import audit_record
from playbooks.db import one
from playbooks.domain.addresses import check_url
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clip, listed
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.domain.webhooks import SUBSCRIBABLE, DeliveryStatus, Event, Preset, new_secret
from playbooks.models import Delivery, Playbook, Webhook
from playbooks.webhooks.outbox import delivery_queue


@dataclass(frozen=True)
class WebhookDetails:
    """A `url` of None keeps the stored one. `playbook` is a slug, or None for all of the team's."""

    name: str
    url: str | None = None
    events: Sequence[str] = SUBSCRIBABLE
    preset: str = Preset.JSON
    playbook: str | None = None
    active: bool = True


@transaction.atomic
def webhook_create(*, actor: Actor, details: WebhookDetails) -> tuple[Webhook, str]:
    """Create a webhook, and return it with its signing secret, which is never shown again."""
    actor.require(Ability.ADMINISTER)
    secret = new_secret()
    webhook = Webhook(team_id=actor.team_id, encrypted_secret=encryption.encrypt(secret))
    _fill(actor, webhook, details)
    webhook.save()
    audit_record(actor, Action.WEBHOOK_CREATED, str(webhook), after=described(webhook))
    return webhook, secret


@transaction.atomic
def webhook_update(
    *, actor: Actor, webhook: Webhook, details: WebhookDetails, version: Version | None = None
) -> Webhook:
    webhook = _lock(actor, webhook)
    before = described(webhook)
    require_version(version, version_of(before), "The webhook")
    _fill(actor, webhook, details)
    webhook.save()
    after = described(webhook) | ({} if details.url is None else {"url_replaced": True})
    if after != before:
        audit_record(actor, Action.WEBHOOK_CHANGED, str(webhook), before=before, after=after)
    return webhook


@transaction.atomic
def webhook_replace_secret(*, actor: Actor, webhook: Webhook) -> str:
    webhook, secret = _lock(actor, webhook), new_secret()
    webhook.encrypted_secret = encryption.encrypt(secret)
    webhook.save()
    audit_record(actor, Action.WEBHOOK_CHANGED, str(webhook), after={"secret_replaced": True})
    return secret


@transaction.atomic
def webhook_delete(*, actor: Actor, webhook: Webhook) -> None:
    webhook = _lock(actor, webhook)
    webhook.delete()
    audit_record(actor, Action.WEBHOOK_DELETED, str(webhook), before=described(webhook))


@transaction.atomic
def webhook_test(*, actor: Actor, webhook: Webhook) -> Delivery:
    webhook = _lock_active(actor, webhook)
    page = f"webhooks/{webhook.pk}/"
    return delivery_queue(webhook, Event.TEST, webhook.playbook, page, {"author": actor.name})


@transaction.atomic
def delivery_repeat(*, actor: Actor, delivery: Delivery) -> Delivery:
    """Send the same message again now, as a new line of the log that takes over any retries."""
    webhook = _lock_active(actor, delivery.webhook)
    if not delivery.attempts:
        raise Conflict("This delivery is still queued for its first attempt.")
    retried = webhook.deliveries.filter(pk=delivery.pk, status=DeliveryStatus.PENDING)
    retried.update(status=DeliveryStatus.FAILED, next_attempt_at=None)
    background.after_commit(background.SEND_DELIVERIES, webhook.pk)
    return webhook.deliveries.create(
        message_id=delivery.message_id, event=delivery.event, payload=delivery.payload
    )


def described(webhook: Webhook) -> dict[str, Any]:
    """All that may be shown of a webhook's settings."""
    fields = ("name", "origin", "events", "preset", "active")
    shown = {name: getattr(webhook, name) for name in fields}
    return shown | {"playbook": webhook.playbook.slug if webhook.playbook else None}


def _lock(actor: Actor, webhook: Webhook) -> Webhook:
    actor.require(Ability.ADMINISTER, webhook.team_id)
    return one(Webhook.objects.select_for_update().filter(pk=webhook.pk), str(webhook))


def _lock_active(actor: Actor, webhook: Webhook) -> Webhook:
    webhook = _lock(actor, webhook)
    if not webhook.active:
        raise Conflict("This webhook is paused. Make it active first.")
    return webhook


def _fill(actor: Actor, webhook: Webhook, details: WebhookDetails) -> None:
    webhook.name = clean_name(details.name, field="name")
    if details.url is not None or not webhook.encrypted_url:
        _set_url(webhook, (details.url or "").strip())
    unknown = [event for event in details.events if event not in SUBSCRIBABLE]
    if unknown or not details.events:
        fault = f"There is no event “{clip(unknown[0], 80)}”. " if unknown else ""
        raise Invalid(f"{fault}Choose one or more of {listed(SUBSCRIBABLE)}.", field="events")
    webhook.events = [event for event in SUBSCRIBABLE if event in details.events]
    webhook.preset, webhook.active = Preset(details.preset), details.active
    named = Playbook.objects.filter(team_id=actor.team_id, slug=details.playbook)
    webhook.playbook = named.first() if details.playbook else None
    if details.playbook and webhook.playbook is None:
        raise Invalid(f"There is no playbook “{details.playbook}”.", field="playbook")


def _set_url(webhook: Webhook, url: str) -> None:
    try:
        check_url(url, allow_private=settings.ALLOW_PRIVATE_URLS, allow_query=True)
    except Invalid as error:
        raise Invalid(str(error), field="url") from error
    parts = urlsplit(url)
    webhook.origin = f"{parts.scheme}://{parts.netloc}"
    webhook.encrypted_url = encryption.encrypt(url)
