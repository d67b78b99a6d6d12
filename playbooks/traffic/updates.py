"""Starting an update: one reflection on one interaction, within the playbook's daily budget."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models.functions import Collate
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors.feedback import cited_bullets, successors_of
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid, OverBudget
from playbooks.domain.job_options import Interaction, JobInput, JobOptions
from playbooks.domain.jobs import JobStatus
from playbooks.domain.learning import (
    AVOIDANCE_SECTION,
    FEWEST_CALLS,
    MOST_CALLS,
    NEEDS_A_TEACHER,
    LearningSettings,
    Prompted,
)
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import LONGEST_NAME, check_storable
from playbooks.domain.text import check_length
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.jobs.kinds.update import UpdateKind
from playbooks.jobs.lifecycle import job_queue
from playbooks.models import Job, LearningPolicy, Playbook, Run, Signature, Update
from playbooks.programs import selectors as program_selectors
from playbooks.rate_limits import model_use_count
from playbooks.traffic.selectors import learning


@transaction.atomic
def update_start(
    *,
    actor: Actor,
    playbook: Playbook,
    interaction: Interaction,
    key: str = "",
    prompted_by: Prompted = Prompted.FEEDBACK,
    run: Run | None = None,
) -> Update:
    """Queue the update, or give the one that was started under this key.

    If no teacher could read the interaction, it is still kept, and its job has failed saying why.
    """
    actor.require(Ability.PROPOSE, playbook.team_id)
    check_length(key, "key", LONGEST_NAME)
    for name, value in {"key": key, **interaction.model_dump(mode="json")}.items():
        check_storable(value, name)
    if not (interaction.input.strip() or interaction.signals):
        raise Invalid("The example is empty, so there is nothing to learn from.", field="example")
    playbook = playbook_lock(playbook)
    if key and (first := learning.updates(playbook).exclude(key="").filter(key=key).first()):
        return first

    config, settings = program_selectors.program(playbook).config, learning.settings_of(playbook)
    is_unreadable = config.teacher.is_builtin and not interaction.expected
    left = MOST_CALLS if is_unreadable else settings.daily_calls - learning.calls_today(playbook)
    if left < FEWEST_CALLS:
        raise OverBudget(
            f"Updates of playbook {playbook.slug} may make {settings.daily_calls:,} model calls a "
            "day, and too few are left. The count starts again at midnight UTC, or an admin can "
            "raise daily_calls."
        )
    options = JobOptions(
        max_calls=min(left, MOST_CALLS),
        max_reflector_rounds=1,
        max_section_size=settings.max_section_size,
    )
    served = successors_of(cited_bullets(playbook, interaction.bullet_ids))
    ids = tuple(dict.fromkeys(bullet.key for bullet in served.values()))
    job_input = JobInput(
        interaction=interaction.model_copy(update={"bullet_ids": ids}),
        section=AVOIDANCE_SECTION if interaction.signals else "",
    )
    job = job_queue(actor, playbook, UpdateKind(), config, options, job_input)
    if is_unreadable:
        _fail(job, NEEDS_A_TEACHER)
    update = Update.objects.create(
        job=job, playbook=playbook, prompted_by=prompted_by, key=key, run=run, at=job.created_at
    )
    if prompted_by is not Prompted.FAILURE:  # a refusal would take the reported run with it
        model_use_count(actor)
    return update


@transaction.atomic
def update_retry(*, actor: Actor, update: Update) -> Update:
    """Reflect on the same interaction again, with the playbook and the teacher as they are now."""
    actor.require(Ability.EDIT, update.playbook.team_id)
    signatures = update.signatures.order_by(Collate("text", "C"))  # as Python sorts them
    covered = list(signatures.select_for_update(no_key=True).values_list("pk", flat=True))
    if not learning.update_outcomes([update])[update.pk].status.may_retry:
        raise Conflict("This update is under way, or its ops have reached review.")
    if program_selectors.program(update.playbook).config.teacher.is_builtin:
        raise Conflict(NEEDS_A_TEACHER)
    if not Update.objects.filter(pk=update.pk, was_retried=False).update(was_retried=True):
        raise Conflict("This update has been tried again already.")
    again = update_start(
        actor=actor,
        playbook=update.playbook,
        interaction=update.interaction,
        prompted_by=Prompted(update.prompted_by),
        run=update.run,
    )
    Update.objects.filter(pk=again.pk).update(
        example_in=update.example_in, example_position=update.example_position
    )
    Signature.objects.filter(pk__in=covered).update(update=again, retries=0)
    return again


def _fail(job: Job, error: str) -> None:
    job.status, job.error, job.finished_at = JobStatus.FAILED, error, timezone.now()
    job.save(update_fields=["status", "error", "finished_at"])


@transaction.atomic
def learning_set(
    *, actor: Actor, playbook: Playbook, changes: Mapping[str, Any], version: Version | None = None
) -> LearningSettings:
    """Change the learning settings that are given and not None, and return them all."""
    actor.require(Ability.ADMINISTER, playbook.team_id)
    playbook = playbook_lock(playbook)
    before = learning.settings_of(playbook).model_dump()
    require_version(version, version_of(before), "How this playbook learns")
    settings = LearningSettings.parse(before | {k: v for k, v in changes.items() if v is not None})
    if (after := settings.model_dump()) != before:
        LearningPolicy.objects.update_or_create(playbook=playbook, defaults={"data": after})
        subject = f"playbook {playbook.slug}"
        audit_record(
            actor, Action.POLICY_CHANGED, subject, before=before, after=after, playbook=playbook
        )
    return settings
