"""A proposal's evidence as a whole, and whether it still describes the proposal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.evidence import Evidence, FieldScore, ProposalEvidence, Score
from playbooks.domain.jobs import Outcome
from playbooks.domain.text import counted
from playbooks.models import Operation, OpStatus, Proposal, TrialRow
from playbooks.programs import selectors as program_selectors
from playbooks.review.selectors.review import Queue, program_caveats, why_left_out


@dataclass(frozen=True)
class WholeResult:
    evidence: ProposalEvidence
    count: int  # of the ops that were measured
    voided_by: list[str]  # why it no longer applies
    doubts: list[str]  # why it may not

    @property
    def fields(self) -> list[tuple[FieldScore, FieldScore]]:
        """Each field of a JSON answer, before and after."""
        before = {score.name: score for score in self.evidence.before.fields}
        after = self.evidence.after.fields
        return [(before[score.name], score) for score in after if score.name in before]

    @property
    def wholly_right(self) -> list[Score]:
        """The examples with no wrong field, before and after; empty unless answers are JSON."""
        sides = (self.evidence.before, self.evidence.after)
        found = [
            Score(points=s.wholly_right, count=s.count) for s in sides if s.wholly_right is not None
        ]
        return found if len(found) == len(sides) else []


def whole_result(proposal: Proposal, ops: Sequence[Operation]) -> WholeResult | None:
    """Return the proposal's evidence and what voids it, if it has any. `ops` are all of its ops."""
    if (evidence := proposal.evidence) is None:
        return None
    unkept = TrialRow.objects.filter(job=proposal.job_id).exclude(data__outcome=Outcome.KEPT)
    sent_later = set(unkept.values_list("number", flat=True))
    measured = [op for op in ops if op.position not in sent_later]
    outcomes = Counter(filter(None, map(why_left_out, measured)))
    voided_by = [
        f"{count:,} of the {counted(len(measured), 'change')} {_were(count)} {outcome}."
        for outcome, count in sorted(outcomes.items())
    ]
    if added := sum(op.position in sent_later and op.status != OpStatus.REJECTED for op in ops):
        voided_by.append(f"{counted(added, 'change')} that it left out {_were(added)} sent here.")
    accepted = sum(op.status == OpStatus.ACCEPTED for op in measured)
    doubts = []
    if 0 < accepted < len(measured) and not voided_by:
        doubts.append(
            f"It is for all {len(measured):,} changes, with {accepted:,} accepted so far."
        )
    config = program_selectors.program(proposal.playbook).config
    doubts += program_caveats(evidence.assumed, config.scoring_digest)
    if edits := _other_revisions(proposal, ops, evidence.assumed.revision):
        doubts.append(
            f"The playbook has had {counted(edits, 'other change')} since it was measured."
        )
    return WholeResult(evidence, len(measured), voided_by, doubts)


def joint_checks(queue: Queue) -> list[tuple[list[Operation], Evidence]]:
    """The accepted ops, and the waiting ones, where Verify has measured just those as they read."""
    checks = []
    for group in (queue.accepted, queue.pending):
        if len(group) < 2 or any(op.was_edited_since or op.pk in queue.stale for op in group):
            continue
        records = [op.evidence for op in group if op.evidence]
        ids = {op.pk for op in group}
        if len(records) == len(group) and all({*one.assumed.together} == ids for one in records):
            checks.append((group, records[0]))
    return checks


def _other_revisions(proposal: Proposal, ops: Sequence[Operation], measured_on: int) -> int:
    """Count the revisions made by others and not undone, up to the proposal's last decision."""
    own = {op.revision for op in ops if op.revision}
    later = proposal.playbook.revisions.filter(number__gt=measured_on)
    if all(op.status != OpStatus.PENDING for op in ops):
        later = later.filter(number__lte=max(own, default=measured_on))
    undoes = dict(later.values_list("number", "undoes"))
    cancelled = {n for undo, undone in undoes.items() if undone in undoes for n in (undo, undone)}
    return len(undoes.keys() - own - cancelled)


def _were(count: int) -> str:
    return "was" if count == 1 else "were"
