"""Reading a team's webhooks and their deliveries."""

from django.db.models import OuterRef, QuerySet, Subquery

from playbooks.db import one
from playbooks.domain.roles import Actor
from playbooks.domain.webhooks import Event
from playbooks.models import Delivery, Webhook


def webhooks(actor: Actor) -> QuerySet[Webhook]:
    """Return the team's webhooks, each with the `last_error` of its latest attempt, if any."""
    tried = Delivery.objects.filter(webhook=OuterRef("pk"), attempts__gt=0)
    latest = tried.order_by("-last_attempt_at").values("error")[:1]
    rows = Webhook.objects.filter(team_id=actor.team_id).select_related("playbook")
    return rows.defer("playbook__extras").annotate(last_error=Subquery(latest)).order_by("pk")


def webhook(actor: Actor, webhook_id: int) -> Webhook:
    return one(webhooks(actor).filter(pk=webhook_id), f"webhook {webhook_id}")


def deliveries(webhook: Webhook) -> QuerySet[Delivery]:
    """Return its deliveries, newest first, without drafts, which may yet be dropped."""
    rows = webhook.deliveries.exclude(event=Event.OPS_WAITING, payload__data__count__isnull=True)
    return rows.order_by("-pk")


def delivery(webhook: Webhook, delivery_id: int) -> Delivery:
    return one(deliveries(webhook).filter(pk=delivery_id), f"delivery {delivery_id}")
