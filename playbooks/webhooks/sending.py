"""Sending the outbox's due deliveries. A task only says which webhook to look at.

A webhook has one sender at a time, and a team only its share of a worker's senders, so slow
receivers hold up no other team.
"""

import time
from datetime import timedelta
from http import HTTPStatus

from django.db.models import QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from playbooks import background
from playbooks.adapters import encryption
from playbooks.adapters.webhooks import SendResult, post
from playbooks.domain import webhooks
from playbooks.domain.capacity import Lane, capacity
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.webhooks import DeliveryStatus, Event, Preset
from playbooks.models import Delivery, Operation, OpStatus, Webhook

TURN_SECONDS = 5  # after this a sender starts no more attempts, and lets other webhooks go first
LEASE = timedelta(minutes=1)


def deliveries_send(webhook_id: int) -> None:
    """Take a turn at a webhook's due deliveries. Never waits for one: the sweeper will be back."""
    team = list(Webhook.objects.filter(pk=webhook_id).values_list("team_id", flat=True))
    with background.slots(Lane.WEBHOOKS).held_for_one_of(team) as team_id:
        had_turn = team_id is not None and _take_turn(webhook_id)
    if had_turn:
        _wake_senders()  # for what is left, and for any task that was turned away meanwhile


def deliveries_sweep() -> None:
    """Start the retries that are due and the deliveries whose task was lost. Prune the log."""
    Delivery.objects.filter(created_at__lt=timezone.now() - webhooks.KEPT_FOR).delete()
    _wake_senders()


def _wake_senders() -> None:
    idle = Webhook.objects.filter(pk__in=_due().values("webhook"), busy_until__lte=timezone.now())
    ranked = idle.annotate(turn=Window(RowNumber(), partition_by="team", order_by="busy_until"))
    in_turn = ranked.order_by("turn", "busy_until").values_list("pk", flat=True)
    for webhook_id in in_turn[: capacity(Lane.WEBHOOKS).total]:
        background.after_commit(background.SEND_DELIVERIES, webhook_id)


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(next_attempt_at__lte=timezone.now(), webhook__active=True)


def _take_turn(webhook_id: int) -> bool:
    row, now = Webhook.objects.filter(pk=webhook_id), timezone.now()
    if not row.filter(busy_until__lte=now).update(busy_until=now + LEASE):
        return False
    ends = time.monotonic() + TURN_SECONDS
    due = _due().filter(webhook_id=webhook_id).select_related("webhook")
    while time.monotonic() < ends and (delivery := due.order_by("pk").first()):
        if not delivery.is_draft or _count_waiting_ops(delivery):
            _record(delivery, _attempt(delivery))
    row.filter(busy_until=now + LEASE).update(busy_until=timezone.now())
    return True


def _count_waiting_ops(draft: Delivery) -> int:
    """Complete the draft, or drop it if no op was left for a person."""
    data, row = draft.payload["data"], Delivery.objects.filter(pk=draft.pk)
    waiting = Operation.objects.filter(proposal_id=data["proposal"], status=OpStatus.PENDING)
    ids = list(waiting.order_by("position").values_list("pk", flat=True))
    if ids:
        data.update(count=len(ids), operations=ids)
        row.update(payload=draft.payload)
    else:
        row.delete()
    return len(ids)


def _attempt(delivery: Delivery) -> SendResult:
    webhook = delivery.webhook
    try:
        url, secret = map(encryption.decrypt, (webhook.encrypted_url, webhook.encrypted_secret))
    except ModelUnavailable:
        return SendResult(
            error="This webhook was stored under an encryption key that the server no longer has. "
            "Enter its URL again, and replace its secret."
        )
    body = webhooks.request_body(Preset(webhook.preset), delivery.payload)
    headers = webhooks.signed_headers(secret, delivery.message_id, int(time.time()), body)
    return post(url, headers, body)


def _record(delivery: Delivery, result: SendResult) -> None:
    attempts, now = delivery.attempts + 1, timezone.now()
    status, delay = DeliveryStatus.DELIVERED, None
    if result.error:
        if delivery.event != Event.TEST and result.status != HTTPStatus.GONE:
            delay = webhooks.retry_delay(attempts, result.retry_after)
        status = DeliveryStatus.PENDING if delay else DeliveryStatus.FAILED
    Delivery.objects.filter(pk=delivery.pk).update(  # it may have gone with its webhook
        status=status,
        attempts=attempts,
        last_attempt_at=now,
        next_attempt_at=now + delay if delay else None,
        response_status=result.status,
        error=result.error,
    )
