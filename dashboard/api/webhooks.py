"""Webhooks and their delivery logs."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import ADMINISTER, ApiRequest, Listing, Paging, Versioned
from playbooks.domain.versions import version_of
from playbooks.domain.webhooks import SUBSCRIBABLE, DeliveryStatus, Event, Preset
from playbooks.models import Delivery, Webhook
from playbooks.webhooks import endpoints
from playbooks.webhooks import selectors as webhook_selectors
from playbooks.webhooks.endpoints import WebhookDetails, described

router = Router(tags=["webhooks"], auth=ADMINISTER)

ONE = "/webhooks/{int:webhook_id}"


class WebhookFields(Schema):
    name: str
    events: list[str] = [*SUBSCRIBABLE]
    preset: Preset = Preset.JSON
    playbook: str | None = Field(None, description="A slug, or null for every playbook.")
    active: bool = True


class WebhookIn(WebhookFields):
    url: str = Field(max_length=2000)


class WebhookChanges(Versioned):
    """What is left out stays. A `playbook` of null means every playbook."""

    name: str | None = None
    url: str | None = Field(None, max_length=2000)
    events: list[str] | None = None
    preset: Preset | None = None
    playbook: str | None = None
    active: bool | None = None


class WebhookOut(WebhookFields):
    id: int
    version: str
    origin: str = Field(description="The URL's scheme and host. The rest is never shown.")


class WebhookWithSecret(WebhookOut):
    secret: str = Field(description="Shown only this once.")


class DeliveryOut(Schema):
    id: int
    message_id: str
    event: Event
    payload: dict[str, Any]
    status: DeliveryStatus
    attempts: int
    response_status: int | None
    error: str
    created_at: datetime
    last_attempt_at: datetime | None
    next_attempt_at: datetime | None


def _shown(webhook: Webhook) -> dict[str, Any]:
    fields = described(webhook)
    return {"id": webhook.pk, "version": version_of(fields), **fields}


@router.get("/webhooks", response=Listing[WebhookOut])
def list_webhooks(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(webhook_selectors.webhooks(request.auth), lambda rows: [*map(_shown, rows)])


@router.post("/webhooks", response={201: WebhookWithSecret})
def create_webhook(request: ApiRequest, body: WebhookIn) -> Status[dict[str, Any]]:
    details = WebhookDetails(**body.model_dump())
    webhook, secret = endpoints.webhook_create(actor=request.auth, details=details)
    return Status(201, _shown(webhook) | {"secret": secret})


@router.get(ONE, response=WebhookOut)
def get_webhook(request: ApiRequest, webhook_id: int) -> dict[str, Any]:
    return _shown(webhook_selectors.webhook(request.auth, webhook_id))


@router.patch(ONE, response=WebhookOut)
def change_webhook(request: ApiRequest, webhook_id: int, body: WebhookChanges) -> dict[str, Any]:
    webhook = webhook_selectors.webhook(request.auth, webhook_id)
    fields = WebhookFields(**described(webhook)).model_dump() | body.model_dump(exclude_none=True)
    if "playbook" in body.model_fields_set:
        fields["playbook"] = body.playbook
    version = fields.pop("version", None)
    changed = endpoints.webhook_update(
        actor=request.auth, webhook=webhook, details=WebhookDetails(**fields), version=version
    )
    return _shown(changed)


@router.delete(ONE, response={204: None})
def delete_webhook(request: ApiRequest, webhook_id: int) -> Status[None]:
    endpoints.webhook_delete(
        actor=request.auth, webhook=webhook_selectors.webhook(request.auth, webhook_id)
    )
    return Status(204, None)


@router.post(f"{ONE}/secret", response=WebhookWithSecret)
def replace_secret(request: ApiRequest, webhook_id: int) -> dict[str, Any]:
    webhook = webhook_selectors.webhook(request.auth, webhook_id)
    secret = endpoints.webhook_replace_secret(actor=request.auth, webhook=webhook)
    return _shown(webhook) | {"secret": secret}


@router.post(f"{ONE}/test", response={202: DeliveryOut})
def send_test(request: ApiRequest, webhook_id: int) -> Status[Delivery]:
    webhook = webhook_selectors.webhook(request.auth, webhook_id)
    return Status(202, endpoints.webhook_test(actor=request.auth, webhook=webhook))


@router.get(f"{ONE}/deliveries", response=Listing[DeliveryOut])
def list_deliveries(request: ApiRequest, webhook_id: int, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(
        webhook_selectors.deliveries(webhook_selectors.webhook(request.auth, webhook_id)), list
    )


@router.post(ONE + "/deliveries/{int:delivery_id}/redeliver", response={202: DeliveryOut})
def redeliver(request: ApiRequest, webhook_id: int, delivery_id: int) -> Status[Delivery]:
    delivery = webhook_selectors.delivery(
        webhook_selectors.webhook(request.auth, webhook_id), delivery_id
    )
    return Status(202, endpoints.delivery_repeat(actor=request.auth, delivery=delivery))
