"""Tidying a playbook every so many days."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import versions
from playbooks.datasets.selectors import datasets
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, DeskError, Invalid
from playbooks.domain.jobs import ACTIVE
from playbooks.domain.roles import Ability, Actor, Role
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.jobs.kinds.tidy import TidyKind
from playbooks.jobs.lifecycle import job_start
from playbooks.jobs.selectors import effects
from playbooks.models import Dataset, OpStatus, Playbook, TidySchedule

LONGEST_DAYS = 365
MOST_CALLS = 10**9


@transaction.atomic
def tidy_schedule_set(
    *,
    actor: Actor,
    playbook: Playbook,
    every_days: int | None,
    dataset: Dataset | None = None,
    max_calls: int | None = None,
    version: Version | None = None,
) -> TidySchedule | None:
    """Store the schedule, whose first run is `every_days` from now. None turns it off."""
    actor.require(Ability.EDIT, playbook.team_id)
    actor.require(Ability.EDIT, dataset.team_id if dataset else None)
    if every_days is not None and not 1 <= every_days <= LONGEST_DAYS:
        raise Invalid(f"The days must be from 1 to {LONGEST_DAYS}.", field="every_days")
    if max_calls is not None and not 1 <= max_calls <= MOST_CALLS:
        raise Invalid(f"The budget must be from 1 to {MOST_CALLS:,} calls.", field="max_calls")
    playbook = playbook_lock(playbook)
    before, schedule = versions.tidy_schedule(effects.tidy_schedule(playbook)), None
    require_version(version, version_of(before), "The schedule")
    if every_days is None:
        TidySchedule.objects.filter(playbook=playbook).delete()
    else:
        values = {
            "every_days": every_days,
            "dataset": dataset.slug if dataset else "",
            "max_calls": max_calls,
            "next_at": timezone.now() + timedelta(days=every_days),
            "skipped": "",
        }
        schedule = TidySchedule.objects.update_or_create(values, playbook=playbook)[0]
    if (after := versions.tidy_schedule(schedule)) != before:
        action = Action.TIDY_SCHEDULED
        audit_record(actor, action, playbook.slug, before=before, after=after, playbook=playbook)
    return schedule


def tidies_start_due() -> None:
    due = TidySchedule.objects.filter(next_at__lte=timezone.now())
    for playbook in Playbook.objects.filter(tidy_schedule__in=due):
        with transaction.atomic():
            playbook = playbook_lock(playbook, even_archived=True)
            if schedule := due.filter(playbook=playbook).first():  # unless another sweeper won
                _take_turn(playbook, schedule)


def _take_turn(playbook: Playbook, schedule: TidySchedule) -> None:
    actor = Actor(playbook.team_id, Role.EDITOR, "schedule", "the schedule")
    is_open = Q(status__in=ACTIVE) | Q(proposal__operations__status=OpStatus.PENDING)
    schedule.skipped = ""
    try:
        if earlier := playbook.jobs.filter(is_open, kind=TidyKind.name).first():
            raise Conflict(f"Tidy {earlier} was still running, or its changes were still waiting.")
        job_start(
            actor=actor,
            playbook=playbook,
            dataset=datasets.dataset(actor, schedule.dataset) if schedule.dataset else None,
            kind=TidyKind.name,
            options={"max_calls": schedule.max_calls},
        )
    except DeskError as error:
        schedule.skipped = str(error)
    schedule.next_at = timezone.now() + timedelta(days=schedule.every_days)
    schedule.save()
