"""Everything that waits for review in a team."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    FloatField,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
    When,
)
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, NullIf

from playbooks.db import one
from playbooks.domain import word_search
from playbooks.domain.bullets import Bullet
from playbooks.domain.evidence import Verdict
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Actor
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import Operation, OperationTarget, OpStatus, StagedImport
from playbooks.review.selectors import operations
from playbooks.review.selectors.review import side_effects

MOST = 500  # the strongest; the rest come into view as these are decided
_STRENGTH = (Verdict.VERIFIED, Verdict.WEAK, Verdict.UNVERIFIED, Verdict.REJECTED)


@dataclass(frozen=True)
class InboxFilters:
    playbook: str = ""
    type: str = ""
    verdict: str = ""
    q: str = ""


@dataclass(frozen=True)
class InboxRow:
    op: Operation
    spans: list[Span]
    targets: tuple[Bullet, ...]
    notes: list[str]  # what it changes besides the text


def waiting(actor: Actor, filters: InboxFilters) -> QuerySet[Operation]:
    """Return the pending ops, strongest current evidence first, each with a `comment_count`."""
    conditions = {
        "proposal__playbook__slug": filters.playbook,
        "type": filters.type,
        "current_verdict": filters.verdict,
    }
    verdict = Case(
        When(edited_content=F("measured_edit"), then="verdict"),
        default=Value(Verdict.UNVERIFIED.value),
    )
    words = Coalesce(NullIf("edited_content", Value("")), "content", output_field=TextField())
    ranks = (When(current_verdict=one, then=rank) for rank, one in enumerate(_STRENGTH))
    return (
        operations.operations(actor)
        .filter(status=OpStatus.PENDING, proposal__playbook__archived_at=None)
        .alias(current_verdict=verdict, words=words)
        .filter(**{name: value for name, value in conditions.items() if value})
        .filter(_mentions(filters.q))
        .annotate(comment_count=Count("comments"))
        .alias(
            strength=Case(*ranks),
            p_value=Cast(KT("evidence_data__p_value"), FloatField()),
        )
        .order_by("strength", F("p_value").asc(nulls_last=True), "pk")
    )


def _mentions(text: str) -> Q:
    """Matches the op's own words, and those of the bullets that it is about."""
    found = Q()
    for pattern in map(word_search.pattern, word_search.terms(text)):
        targets = OperationTarget.objects.filter(
            operation=OuterRef("pk"), version__content__iregex=pattern
        )
        found &= Q(words__iregex=pattern) | Q(Exists(targets))
    return found


def row(op: Operation) -> InboxRow:
    value = op.as_value()
    is_edit = value.type is OpType.UPDATE
    text = value.content or value.seen[0].content
    spans = word_diff(value.seen[0].content, text) if is_edit else [Span("same", text)]
    return InboxRow(op, spans, value.seen, side_effects(value))


def by_playbook(ops: list[Operation]) -> list[list[Operation]]:
    grouped = defaultdict(list)
    for op in ops:
        grouped[op.proposal.playbook_id].append(op)
    return list(grouped.values())


def imports_waiting(actor: Actor) -> QuerySet[StagedImport]:
    rows = StagedImport.objects.filter(team_id=actor.team_id, waiting=True)
    return rows.select_related("playbook").defer("data").order_by("created_at")


def staged_import(actor: Actor, import_id: UUID) -> StagedImport:
    rows = StagedImport.objects.filter(team_id=actor.team_id, pk=import_id)
    return one(rows, "such import any more. It was applied or rejected, or waited for over a day")
