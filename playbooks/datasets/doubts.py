"""Storing the labels that a job doubted, and a person's decision to correct or keep one."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.datasets.edits import example_edit
from playbooks.datasets.selectors import doubts
from playbooks.datasets.selectors.doubts import Doubt
from playbooks.datasets.store import lock_latest
from playbooks.domain.audit import Action
from playbooks.domain.doubts import QUOTED_CHARS, DoubtStatus, correction
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.jobs import DoubtedLabel
from playbooks.domain.roles import Actor
from playbooks.domain.text import clip
from playbooks.models import ExampleRow, Job, LabelDoubt


def doubts_record(job: Job, doubted: Sequence[DoubtedLabel]) -> None:
    """Store a job's doubted labels, but for those kept before. Call it as the job ends."""
    if not (doubted and job.dataset):
        return
    examples = list(job.dataset.examples.filter(line__in={one.line for one in doubted}))
    rows = [
        LabelDoubt(job=job, example=example, reason=one.reason, suggested=one.suggested)
        for one in doubted
        for example in _meant_by(one, examples)
    ]
    kept = doubts.kept_labels(job.dataset)
    new = [row for row in rows if row.label_key not in kept]
    LabelDoubt.objects.bulk_create(new, ignore_conflicts=True)


@transaction.atomic
def doubt_correct(*, actor: Actor, doubt: Doubt, expected: str | None = None) -> Doubt:
    """Give the example this answer, or without one, the teacher's suggestion."""
    doubt = _lock_open(actor, doubt)
    if expected is None and not doubt.suggested:
        raise Invalid("The teacher suggested no usable answer, so give one.", field="expected")
    given = doubt.suggested if expected is None else expected
    answer = correction(given, doubt.example, doubt.latest.labels)
    _decide(actor, doubt, DoubtStatus.CORRECTED, answer)
    position = doubt.row.example.position
    example_edit(actor=actor, dataset=doubt.latest, position=position, expected=answer)
    _audit(actor, Action.DOUBT_CORRECTED, doubt, answer)
    return doubts.doubt(actor, doubt.row.pk)


@transaction.atomic
def doubt_keep(*, actor: Actor, doubt: Doubt) -> Doubt:
    """Leave the example as it is. No job's doubt of this answer is listed again."""
    doubt = _lock_open(actor, doubt)
    _decide(actor, doubt, DoubtStatus.KEPT)
    _audit(actor, Action.DOUBT_KEPT, doubt, doubt.example.expected)
    return doubts.doubt(actor, doubt.row.pk)


@transaction.atomic
def doubt_reopen(*, actor: Actor, doubt: Doubt) -> None:
    """Undo its decision. Raises Conflict if its example has changed since."""
    latest = lock_latest(actor, doubt.latest)
    doubt = doubts.doubt(actor, doubt.row.pk)
    position, expected = doubt.row.label_key
    if doubt.row.decision == DoubtStatus.CORRECTED:
        if not latest.examples.filter(position=position, expected=doubt.row.corrected_to).exists():
            raise Conflict("Its example has since been changed, so the correction stays.")
        example_edit(actor=actor, dataset=latest, position=position, expected=expected)
    decided = doubts.rows_of(latest).filter(
        example__position=position, decided_at=doubt.row.decided_at
    )
    decided.update(decision="", corrected_to="", decided_by="", decided_at=None)
    _audit(actor, Action.DOUBT_REOPENED, doubt, expected)


def _meant_by(doubted: DoubtedLabel, examples: Sequence[ExampleRow]) -> list[ExampleRow]:
    """Return the examples that a doubt is about: by line, and by text if a line has several."""
    on_line = [example for example in examples if example.line == doubted.line]
    if len(on_line) == 1:
        return on_line
    return [
        example
        for example in on_line
        if clip(example.as_value().input_text, len(doubted.input)) == doubted.input
        and clip(example.expected, len(doubted.expected)) == doubted.expected
    ]


def _lock_open(actor: Actor, doubt: Doubt) -> Doubt:
    """Lock the dataset and return the doubt as it is now. Raises Conflict unless it is open."""
    lock_latest(actor, doubt.latest)
    doubt = doubts.doubt(actor, doubt.row.pk)
    if (decided := doubt.decided) and doubt.status is DoubtStatus.KEPT:
        raise Conflict(f"{decided.decided_by} has already kept this label.")
    if decided:
        answer = clip(decided.corrected_to, QUOTED_CHARS)
        raise Conflict(f"{decided.decided_by} has already corrected this label to “{answer}”.")
    if doubt.change:
        raise Conflict(doubt.change)
    return doubt


def _decide(actor: Actor, doubt: Doubt, decision: DoubtStatus, answer: str = "") -> None:
    """Store the decision on every job's open doubt of this answer."""
    position, expected = doubt.row.label_key
    doubts.rows_of(doubt.latest).filter(
        example__position=position, example__expected=expected, decision=""
    ).update(
        decision=decision, corrected_to=answer, decided_by=actor.name, decided_at=timezone.now()
    )


def _audit(actor: Actor, action: Action, doubt: Doubt, answer: str) -> None:
    before = {"expected": doubt.example.expected} if action is Action.DOUBT_CORRECTED else None
    audit_record(
        actor,
        action,
        f"the doubted label of line {doubt.example.line} of dataset {doubt.latest}",
        before=before,
        after={"expected": answer, "doubt": doubt.row.reason},
        job_id=doubt.row.job_id,
    )
