"""What has become of accepted ops: whether the head and the labels still serve what they did."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Max, Q

from playbooks.content.selectors import content, withdrawals
from playbooks.domain.bullets import Bullet
from playbooks.domain.roles import Actor
from playbooks.models import BulletVersion, Label, Operation, OpStatus, Playbook, Proposal
from playbooks.review.selectors import operations

DECISIONS_SEARCHED = 50
NO_LONGER_STANDS = "Nothing was undone: that decision has been undone or overridden since."


@dataclass(frozen=True)
class Reach:
    """Where a proposal's accepted changes of text are served."""

    count: int
    overridden: list[Operation]  # those that the head no longer holds as accepted
    labels: list[tuple[Label, int]]  # each with how many of them it serves

    @property
    def in_head(self) -> int:
        return self.count - len(self.overridden)


def reach(playbook: Playbook, ops: Sequence[Operation]) -> Reach | None:
    """Return where the accepted ops are served, or None if none of them made a revision."""
    if not (effects := _effects(playbook, ops)):
        return None
    in_head = _served(playbook, effects, playbook.revision)
    return Reach(
        count=len(effects),
        overridden=[op for op in effects if op not in in_head],
        labels=[
            (label, len(_served(playbook, effects, label.revision)))
            for label in playbook.labels.all()
        ],
    )


def undoable(actor: Actor, proposal: Proposal | None = None) -> list[Operation]:
    """The ops of the actor's last decision that still stands: in this proposal, or in any.

    What a restore, a withdrawal or a later edit has overridden is passed over.
    """
    own = operations.operations(actor).filter(
        decided_by_key=actor.key, proposal__playbook__archived_at=None
    )
    own = own.filter(proposal=proposal) if proposal else own
    decisions = own.values_list("decision_id").annotate(at=Max("decided_at")).order_by("-at")
    for decision_id, _ in decisions.prefetch_related(None)[:DECISIONS_SEARCHED]:
        if ops := still_accepted(actor, decision_id):
            return ops
    return []


def still_accepted(actor: Actor, decision_id: UUID) -> list[Operation]:
    """Those ops of one of the actor's decisions that nothing has overridden since."""
    rows = operations.operations(actor).filter(decided_by_key=actor.key, decision_id=decision_id)
    ops = operations.without_cases(rows)
    lost: set[Operation] = set()
    for playbook in {op.proposal.playbook for op in ops}:
        lost |= _overridden(playbook, [op for op in ops if op.proposal.playbook == playbook])
    return [op for op in ops if op not in lost]


def _overridden(playbook: Playbook, ops: Sequence[Operation]) -> set[Operation]:
    effects = _effects(playbook, ops)
    targets = {op: op.as_value().seen for op in ops if op.status == OpStatus.ACCEPTED}
    seen = [bullet for bullets in targets.values() for bullet in bullets]
    barred = withdrawals.refused(playbook, seen) if seen else {}
    live = content.live_bullets(playbook, [bullet.id for bullet in seen])
    lost = effects.keys() - _served(playbook, effects, playbook.revision)
    for op, bullets in targets.items():
        ids = {bullet.id for bullet in bullets}
        if ids & barred.keys() or (op not in effects and ids - live.keys()):
            lost.add(op)
    return lost


_Effects = dict[Operation, dict[str, Bullet | None]]


def _effects(playbook: Playbook, ops: Sequence[Operation]) -> _Effects:
    """By accepted op: how it left each bullet that it touched. None is for one that it removed."""
    numbers = [op.revision for op in ops if op.revision]
    touched = BulletVersion.objects.filter(
        Q(valid_from__in=numbers) | Q(valid_to__in=numbers), playbook=playbook
    )
    left: dict[int | None, dict[str, Bullet | None]] = defaultdict(dict)
    for version in touched.select_related("bullet", "section"):
        left[version.valid_to].setdefault(version.bullet.key, None)
        left[version.valid_from][version.bullet.key] = version.as_value()
    return {op: left[op.revision] for op in ops if op.revision}


def _served(playbook: Playbook, effects: _Effects, revision: int) -> set[Operation]:
    """The ops whose bullets are served at that revision as those ops left them."""
    keys = {key for left in effects.values() for key in left}
    versions = content.versions_at(playbook, revision, hide_withdrawn=revision != playbook.revision)
    rows = versions.filter(bullet__key__in=keys)
    there = {row.bullet.key: row.as_value() for row in rows.select_related("bullet", "section")}

    def is_there(key: str, left: Bullet | None) -> bool:
        return key in there and left.reads_like(there[key]) if left else key not in there

    return {
        op
        for op, left in effects.items()
        if revision >= (op.revision or 0) and all(is_there(*pair) for pair in left.items())
    }
