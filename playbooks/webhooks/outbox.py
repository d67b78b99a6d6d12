"""The webhooks' outbox. Call these inside the change's transaction: both are stored, or neither."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from playbooks import background
from playbooks.domain.roles import Actor
from playbooks.domain.webhooks import Event
from playbooks.models import (
    Delivery,
    Experiment,
    Job,
    Playbook,
    Proposal,
    Revision,
    Webhook,
)


def revision_made(playbook: Playbook, revision: Revision) -> None:
    data = {"revision": revision.number, "author": revision.author, "summary": revision.summary}
    _announce(playbook, Event.REVISION_MADE, f"playbooks/{playbook.slug}/revisions/", data)


def job_ended(job: Job) -> None:
    job.refresh_from_db(fields=["status", "error", "result_data"])
    data = {
        "job": job.pk,
        "kind": job.kind,
        "status": job.status,
        "error": job.error,
        "summary": job.result.summary,
    }
    _announce(job.playbook, Event.JOB_ENDED, f"jobs/{job.pk}/", data)


def experiment_ended(experiment: Experiment, details: Mapping[str, Any]) -> None:
    data = {"experiment": experiment.pk, "status": experiment.status, "author": experiment.ended_by}
    page = f"experiments/{experiment.pk}/"
    _announce(experiment.playbook, Event.EXPERIMENT_ENDED, page, {**data, **details})


def ops_waiting(actor: Actor, proposal: Proposal) -> None:
    """Queue a draft, since the playbook's rule has yet to run. The sender adds the ops left."""
    data = {"proposal": proposal.pk, "job": proposal.job_id, "author": actor.name}
    _announce(proposal.playbook, Event.OPS_WAITING, f"proposals/{proposal.pk}/", data)


def label_moved(
    actor: Actor, playbook: Playbook, name: str, *, before: int | None, after: int | None
) -> None:
    """Announce a move. `before` is None for a new label, and `after` for a deleted one."""
    data = {"label": name, "revision": after, "previous_revision": before, "author": actor.name}
    _announce(playbook, Event.LABEL_MOVED, f"playbooks/{playbook.slug}/revisions/", data)


def delivery_queue(
    webhook: Webhook, event: Event, playbook: Playbook | None, page: str, data: Mapping[str, Any]
) -> Delivery:
    """Store a delivery and wake a sender. `page` is the path within the team that it links to."""
    team = webhook.team.slug
    place = {
        "team": team,
        "playbook": playbook.slug if playbook else None,
        "playbook_name": playbook.name if playbook else None,
        "url": f"{settings.PUBLIC_URL}/t/{team}/{page}" if settings.PUBLIC_URL else None,
    }
    payload = {"type": event, "timestamp": timezone.now().isoformat(), "data": {**place, **data}}
    background.after_commit(background.SEND_DELIVERIES, webhook.pk)
    return webhook.deliveries.create(message_id=f"msg_{uuid4().hex}", event=event, payload=payload)


def _announce(playbook: Playbook, event: Event, page: str, data: Mapping[str, Any]) -> None:
    listening = Webhook.objects.filter(
        Q(playbook=None) | Q(playbook=playbook),
        team_id=playbook.team_id,
        active=True,
        events__contains=[event],
    )
    for webhook in listening.select_related("team"):
        delivery_queue(webhook, event, playbook, page, data)
