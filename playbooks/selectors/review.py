"""Everything that the review screen shows about a proposal and one of its ops."""

from dataclasses import dataclass

from playbooks.domain.bullets import Bullet
from playbooks.domain.evidence import Evidence
from playbooks.domain.ops import Op, OpType, outdated
from playbooks.domain.rendering import estimate_tokens
from playbooks.domain.roles import Actor
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import BulletVersion, Operation, OpStatus, Playbook, Proposal
from playbooks.selectors import content, operations, playbooks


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
    def decided(self) -> int:
        return len(self.ops) - len(self.pending)

    @property
    def revision(self) -> int | None:
        """The latest that an accepted op made."""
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
    duplicate_of: str | None
    caveats: list[str]

    @property
    def tokens_saved(self) -> int:
        return -self.tokens

    @property
    def can_accept(self) -> bool:
        return self.op.status == OpStatus.PENDING and not self.drifts and not self.duplicate_of

    @property
    def can_edit(self) -> bool:
        is_open = self.op.status == OpStatus.PENDING and not self.drifts
        return is_open and OpType(self.op.type).writes_text


def queue(actor: Actor, proposal: Proposal) -> Queue:
    ops = list(operations.operations(actor).filter(proposal=proposal).defer("evidence_data"))
    return Queue(ops, operations.stale_ids(proposal.playbook, ops))


def card(op: Operation, queue: Queue) -> Card:
    playbook, value = op.proposal.playbook, op.as_value()
    index = [other.pk for other in queue.ops].index(op.pk)
    is_pending = op.status == OpStatus.PENDING
    ids = [seen.id for seen in value.seen]
    writes = is_pending and value.type.writes_text
    return Card(
        op=op,
        place=index + 1,
        previous=queue.ops[index - 1] if index else None,
        next=queue.ops[index + 1] if index + 1 < len(queue.ops) else None,
        targets=value.seen,
        diff=_diff(op, value),
        tokens=_token_change(op, value),
        drifts=_drifts(playbook, value) if is_pending else [],
        duplicate_of=content.duplicate_of(playbook, op.content, ignoring=ids) if writes else None,
        caveats=caveats(op.evidence, playbook, queue) if op.evidence and op.evidence.after else [],
    )


def caveats(evidence: Evidence, playbook: Playbook, queue: Queue) -> list[str]:
    """The ways in which things are no longer as they were when the evidence was measured."""
    found = []
    by_position = {op.position: (place, op) for place, op in enumerate(queue.ops, 1)}
    for position in evidence.assumed.earlier:
        if position not in by_position:
            found.append(
                f"It was measured on top of the job's bullet {position}, which is not here."
            )
            continue
        place, earlier = by_position[position]
        if earlier.status == OpStatus.REJECTED or earlier.edited_content:
            fate = "edited" if earlier.edited_content else "rejected"
            found.append(f"It was measured on top of number {place} here, which was {fate}.")
    if playbooks.program(playbook).setup.scoring_digest != evidence.assumed.setup:
        found.append("The program's student, instruction, metric or serving has changed since.")
    return found


def _diff(op: Operation, value: Op) -> list[Span]:
    if op.edited_content and value.type is not OpType.UPDATE:
        return word_diff(op.content, op.edited_content)
    before = value.seen[0].content if value.type in (OpType.UPDATE, OpType.REMOVE) else ""
    return word_diff(before, op.final_content)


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
