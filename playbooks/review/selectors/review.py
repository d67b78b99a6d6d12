"""Everything that the review screen shows about a proposal and one of its ops."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.content.selectors import content
from playbooks.domain.bullets import Bullet
from playbooks.domain.comparison import Difference
from playbooks.domain.evidence import Assumptions
from playbooks.domain.ops import Op, OpType, apply, outdated
from playbooks.domain.programs import CLIENT
from playbooks.domain.rendering import estimate_tokens
from playbooks.domain.roles import Actor
from playbooks.domain.text import clip, counted
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import BulletVersion, Operation, OpStatus, Playbook, Proposal
from playbooks.programs import selectors as program_selectors
from playbooks.review.selectors import operations


@dataclass(frozen=True)
class Queue:
    """All of a proposal's ops, decided or not, so that the total never shrinks."""

    ops: list[Operation]
    stale: set[int]

    def with_status(self, status: OpStatus) -> list[Operation]:
        return [op for op in self.ops if op.status == status]

    @property
    def pending(self) -> list[Operation]:
        return self.with_status(OpStatus.PENDING)

    @property
    def accepted(self) -> list[Operation]:
        return self.with_status(OpStatus.ACCEPTED)

    @property
    def rejected(self) -> list[Operation]:
        return self.with_status(OpStatus.REJECTED)

    @property
    def kept(self) -> list[Operation]:
        """Those that are accepted, or still may be."""
        return [op for op in self.ops if op.status != OpStatus.REJECTED]

    @property
    def first(self) -> Operation:
        """Return the op to review first: the first pending one, if there is any."""
        return (self.pending or self.ops)[0]

    @property
    def decided(self) -> int:
        return len(self.ops) - len(self.pending)

    @property
    def revision(self) -> int | None:
        """Return the latest revision that an accepted op made."""
        return max((op.revision for op in self.ops if op.revision), default=None)


@dataclass(frozen=True)
class Drift:
    """A bullet that changed after the op was written. `diff` is empty if it is gone."""

    seen: Bullet
    now: Bullet | None
    revision: int | None
    diff: list[Span]


@dataclass(frozen=True)
class Card:
    op: Operation
    place: int
    previous: Operation | None
    next: Operation | None
    targets: tuple[Bullet, ...]
    diff: list[Span]
    tokens: int  # what accepting adds to the prompt; negative if it saves
    drifts: list[Drift]
    repeats: str
    is_own: bool  # and the policy wants someone else to accept it
    notes: list[str]  # what it changes besides the text
    caveats: list[str]

    @property
    def tokens_saved(self) -> int:
        return -self.tokens

    @property
    def merged(self) -> list[tuple[Bullet, list[Span]]]:
        """A merge's sources. If it keeps the words of one, only what the others lose is struck."""
        kept = self.op.final_content
        if all(source.content != kept for source in self.targets):
            return [(source, [Span("del", source.content)]) for source in self.targets]
        return [
            (source, [span for span in word_diff(source.content, kept) if span.kind != "ins"])
            for source in self.targets
        ]

    @property
    def can_accept(self) -> bool:
        is_open = self.op.status == OpStatus.PENDING
        return is_open and not (self.drifts or self.repeats or self.is_own)

    @property
    def can_edit(self) -> bool:
        is_open = self.op.status == OpStatus.PENDING and not self.drifts and not self.is_own
        return is_open and OpType(self.op.type).writes_text

    @property
    def redo_text(self) -> str:
        """Return the text to redo it with: the bullet's new text, if the op left the text alone."""
        drift = self.drifts[0]
        return (
            drift.now.content
            if drift.now and drift.seen.content == self.op.final_content
            else self.op.final_content
        )

    @property
    def redo_as(self) -> OpType | None:
        gone = sum(drift.now is None for drift in self.drifts)
        return OpType(self.op.type).redone_on(len(self.targets) - gone) if self.drifts else None


def queue(actor: Actor, proposal: Proposal) -> Queue:
    rows = operations.operations(actor).filter(proposal=proposal).select_related(None)
    ops = operations.without_cases(rows.defer(None))  # the rail needs nothing that they join
    return Queue(ops, operations.stale_ids(proposal.playbook, ops))


def card(actor: Actor, op: Operation, queue: Queue) -> Card:
    playbook, value = op.proposal.playbook, op.as_value()
    index = [other.pk for other in queue.ops].index(op.pk)
    is_pending = op.status == OpStatus.PENDING
    return Card(
        op=op,
        place=index + 1,
        previous=queue.ops[index - 1] if index else None,
        next=queue.ops[index + 1] if index + 1 < len(queue.ops) else None,
        targets=value.seen,
        diff=_diff(op, value),
        tokens=_token_change(op, value),
        drifts=_drifts(playbook, value) if is_pending else [],
        repeats=operations.repeats(playbook, value) if is_pending else "",
        is_own=is_pending and playbook.bars(actor, op.author_key),
        notes=side_effects(value),
        caveats=caveats(playbook, [op]).get(op.pk, []),
    )


def caveats(playbook: Playbook, ops: Sequence[Operation]) -> dict[int, list[str]]:
    """By op: the ways in which things are no longer as they were when it was measured."""
    measured = {
        op: op.evidence.assumed
        for op in ops
        if op.evidence and (op.evidence.after or op.evidence.left_out)
    }
    if not measured:
        return {}
    rows = Operation.objects.filter(proposal__in={op.proposal_id for op in measured})
    siblings = {(op.proposal_id, op.position): op for op in rows.defer("evidence_data", "exposed")}
    together = {pk for assumed in measured.values() for pk in assumed.together}
    companions = Operation.objects.defer("evidence_data").in_bulk(together)
    config = program_selectors.program(playbook).config
    found: dict[int, list[str]] = {}
    for op, assumed in measured.items():
        notes = found[op.pk] = []
        for position in (*assumed.earlier, *sorted({*assumed.alongside} - {op.position})):
            how = "on top of" if position < op.position else "together with"
            earlier = siblings.get((op.proposal_id, position))
            if earlier is None:
                notes.append(f"It was measured {how} a change that was not sent to review.")
            elif earlier.status == OpStatus.REJECTED or earlier.edited_content:
                outcome = "edited" if earlier.edited_content else "rejected"
                what = f"“{clip(earlier.content, 50)}”" if earlier.content else "a removal"
                notes.append(
                    f"It was measured {how} change {earlier.pk} ({what}), which was {outcome}."
                )
        beside = [siblings.get((op.proposal_id, at)) for at in assumed.beside if at != op.position]
        if note := _beside_note(beside):
            notes.append(note)
        for other in (companions[pk] for pk in assumed.together if pk != op.pk):
            if other.status == OpStatus.REJECTED or other.was_edited_since:
                outcome = "edited" if other.was_edited_since else "rejected"
                notes.append(
                    f"It was measured together with change {other.pk}, which was {outcome}."
                )
        notes += program_caveats(assumed, config.scoring_digest)
    return found


def program_caveats(assumed: Assumptions, scoring_digest: str) -> list[str]:
    """Return why the evidence may not hold for the program as it is now."""
    if assumed.student.startswith(CLIENT):
        return ["It comes from a client's own process, which the server cannot check."]
    if scoring_digest != assumed.setup:
        return ["The program's student, instruction, metric or serving is not as it was measured."]
    return []


def _beside_note(beside: Sequence[Operation | None]) -> str:
    """One sentence on the ops that stayed in while another was measured, and have not since."""
    outcomes = {op: outcome for op in beside if op and (outcome := why_left_out(op))}
    unsent = beside.count(None)
    if len(outcomes) == 1 and not unsent:
        ((op, outcome),) = outcomes.items()
        what = f"“{clip(op.content, 50)}”" if op.content else "a removal"
        return f"It was measured beside change {op.pk} ({what}), which was {outcome}."
    if not (count := len(outcomes) + unsent):
        return ""
    how = set(outcomes.values())
    if unsent:
        how.add("not sent to review")
    were = "was" if count == 1 else "were"
    others = counted(count, "change")
    return f"It was measured beside {others} that {were} {' or '.join(sorted(how))}."


def why_left_out(op: Operation) -> str:
    """How a job's op has left what the job measured: rejected, edited, redone, or not at all."""
    if op.status == OpStatus.REJECTED:
        return "rejected"
    if op.edited_content:
        return "edited"
    return "redone" if op.was_redone else ""


def _diff(op: Operation, value: Op) -> list[Span]:
    if op.edited_content and value.type is not OpType.UPDATE:
        return word_diff(op.content, op.edited_content)
    before = value.seen[0].content if value.type in (OpType.UPDATE, OpType.REMOVE) else ""
    return word_diff(before, op.final_content)


def side_effects(op: Op) -> list[str]:
    """What the op changes besides the text."""
    put = apply(op, {seen.id: seen for seen in op.seen}, str).put
    if op.type is OpType.UPDATE:
        return [note for now in put for note in Difference(op.seen[0], now).notes]
    if not put:
        return []
    tags = [f"tags: {', '.join(put[0].tags)}"] if put[0].tags else []
    return ["pinned", *tags] if put[0].pinned else tags


def _token_change(op: Operation, value: Op) -> int:
    if value.type in (OpType.BOOST, OpType.DEMOTE):
        return 0
    return estimate_tokens(op.final_content) - sum(estimate_tokens(b.content) for b in value.seen)


def _drifts(playbook: Playbook, value: Op) -> list[Drift]:
    live = content.live_bullets(playbook, [seen.id for seen in value.seen])
    drifts = []
    for seen in outdated(value, live):
        now = live.get(seen.id)
        versions = BulletVersion.objects.filter(bullet__playbook=playbook, bullet__key=seen.id)
        latest = versions.latest("number")
        diff = word_diff(seen.content, now.content) if now else []
        drifts.append(Drift(seen, now, latest.valid_to or latest.valid_from, diff))
    return drifts
