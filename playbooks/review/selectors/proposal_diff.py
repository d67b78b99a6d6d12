"""A proposal's ops as one diff of its playbook."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Count

from playbooks.content.selectors import content
from playbooks.content.selectors.withdrawals import banned_texts
from playbooks.domain.bullets import Bullet, fingerprint
from playbooks.domain.ops import Op, OpType
from playbooks.domain.roles import Actor
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import Comment, Operation, Playbook
from playbooks.review.selectors import operations
from playbooks.review.selectors.review import Queue, side_effects

FOLDED_IN_PAGE = 300  # with more unchanged bullets than this, a fold is a link to its section


@dataclass(frozen=True)
class DiffChange:
    op: Operation
    place: int  # in the queue
    targets: tuple[Bullet, ...]
    spans: list[Span]
    notes: list[str]
    obstacle: str  # why Accept all would fail at this op
    comments: int


@dataclass(frozen=True)
class Unchanged:
    """A run of bullets that stay. Those next to a change are shown, and the rest are folded."""

    first: str
    folded: list[str]
    last: str


@dataclass(frozen=True)
class DiffSection:
    name: str
    is_new: bool
    rows: list[DiffChange | Unchanged]


@dataclass(frozen=True)
class ProposalDiff:
    sections: list[DiffSection]
    other_sections: int
    blocked: list[DiffChange]
    is_own: bool  # and the policy wants someone else to accept it
    opens_folds: bool


def proposal_diff(actor: Actor, playbook: Playbook, queue: Queue) -> ProposalDiff:
    """The accepted and waiting ops, each where it stands among the head's bullets."""
    values = {op: op.as_value() for op in queue.kept}
    obstacles = _obstacles(playbook, {op: values[op] for op in queue.pending}, queue.stale)
    comments = Comment.objects.filter(operation__in=list(values)).order_by()
    comment_counts = dict(comments.values_list("operation").annotate(Count("pk")))
    changes = [
        DiffChange(
            op=op,
            place=place,
            targets=values[op].seen,
            spans=_spans(values[op]),
            notes=side_effects(values[op]),
            obstacle=obstacles.get(op, ""),
            comments=comment_counts.get(op.pk, 0),
        )
        for place, op in enumerate(queue.ops, 1)
        if op in values
    ]
    existing = content.section_names(playbook)
    placed = _placed(playbook, changes)
    names = dict.fromkeys(name for name in (*existing, *placed) if name in placed)
    return ProposalDiff(
        sections=[DiffSection(n, n not in existing, list(_rows(placed[n]))) for n in names],
        other_sections=len({*existing} - names.keys()),
        blocked=[change for change in changes if change.obstacle],
        is_own=any(playbook.bars(actor, op.author_key) for op in queue.pending),
        opens_folds=sum(map(len, placed.values())) - len(changes) <= FOLDED_IN_PAGE,
    )


def _spans(op: Op) -> list[Span]:
    if op.type in (OpType.BOOST, OpType.DEMOTE):
        return [Span("same", op.seen[0].content)]
    before = op.seen[0].content if op.type in (OpType.UPDATE, OpType.REMOVE) else ""
    return word_diff(before, op.content)


def _placed(playbook: Playbook, changes: Sequence[DiffChange]) -> dict[str, list[DiffChange | str]]:
    """By section with a change: its changes and the texts of its other bullets, in order."""
    entries: dict[str, list[tuple[float, DiffChange | str]]] = {c.op.section: [] for c in changes}
    names = content.sections_at(playbook, playbook.revision)
    live = content.live_versions(playbook).filter(
        section__in=[pk for pk, name in names.items() if name in entries]
    )
    made = {change.op.made_id for change in changes if change.op.revision}
    covered = made | {t.version.bullet_id for change in changes for t in change.op.targets.all()}
    positions: dict[int | None, int] = {}
    for pk, section_id, position, text in live.values_list(
        "bullet_id", "section_id", "position", "content"
    ):
        if pk in covered:
            positions[pk] = position
        else:
            entries[names[section_id]].append((position, text))
    for change in changes:
        entries[change.op.section].append((_position(change, positions), change))
    return {
        name: [entry for _, entry in sorted(found, key=lambda pair: pair[0])]
        for name, found in entries.items()
    }


def _position(change: DiffChange, live: Mapping[int | None, int]) -> float:
    """Where the op's bullet is, or would go. A new or moved one goes to its section's end."""
    op = change.op
    first = op.targets.all()[0].version if change.targets else None
    if op.revision and (now := live.get(op.made_id or (first.bullet_id if first else None))):
        return now
    if first and change.targets[0].section == op.section:
        return live.get(first.bullet_id, first.position)
    return math.inf


def _rows(entries: Sequence[DiffChange | str]) -> Iterator[DiffChange | Unchanged]:
    runs = [list(run) for _, run in groupby(entries, key=type)]
    for index, run in enumerate(runs):
        yield from (entry for entry in run if isinstance(entry, DiffChange))
        if texts := [entry for entry in run if isinstance(entry, str)]:
            first = texts.pop(0) if index else ""
            last = texts.pop() if texts and index + 1 < len(runs) else ""
            yield Unchanged(first, texts, last)


def _obstacles(
    playbook: Playbook, waiting: Mapping[Operation, Op], stale: set[int]
) -> dict[Operation, str]:
    """Why any of the ops would be refused, if all were accepted in order."""
    text_keys = {op: fingerprint(value.content) for op, value in waiting.items() if value.content}
    equal = content.live_versions(playbook).filter(fingerprint__in=text_keys.values())
    said_by = defaultdict(list)
    for text_key, key in equal.values_list("fingerprint", "bullet__key"):
        said_by[text_key].append(key)
    withdrawn = banned_texts(playbook, text_keys.values())
    rewritten: set[str] = set()
    written: set[str] = set()
    found = {}
    for op, value in waiting.items():
        ids = {bullet.id for bullet in value.seen}
        keeps_text = value.type is OpType.UPDATE and value.content == value.seen[0].content
        text_key = "" if keeps_text else text_keys.get(op, "")
        if op.pk in stale:
            found[op] = "Stale: its bullet was edited or removed after this was written."
        elif shared := ids & rewritten:
            found[op] = f"An earlier change of this proposal is about bullet {min(shared)} too."
        elif text_key in written:
            found[op] = "An earlier change of this proposal says the same."
        elif twins := {*said_by[text_key]} - ids - rewritten:
            found[op] = operations.DUPLICATE.format(min(twins))
        elif text_key in withdrawn:
            found[op] = operations.WITHDRAWN.format(withdrawn[text_key])
        elif value.type not in (OpType.BOOST, OpType.DEMOTE):
            rewritten |= ids
            if op in text_keys:
                written.add(text_keys[op])
    return found
