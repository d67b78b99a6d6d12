"""How two contents differ, and the fewest changes that turn one into the other."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from playbooks.domain.bullets import POSITION_STEP, Bullet, Content
from playbooks.domain.ops import Changes, Op, OpType
from playbooks.domain.versions import version_of
from playbooks.domain.word_diff import Span, word_diff


@dataclass(frozen=True)
class Difference:
    """One bullet on both sides. It was added if `before` is None, and removed if `after` is."""

    before: Bullet | None
    after: Bullet | None

    @property
    def bullet(self) -> Bullet:
        found = self.after or self.before
        assert found is not None
        return found

    @property
    def type(self) -> OpType:
        if self.before is None:
            return OpType.ADD
        return OpType.REMOVE if self.after is None else OpType.UPDATE

    @property
    def spans(self) -> list[Span]:
        return word_diff(*(side.content if side else "" for side in (self.before, self.after)))

    @property
    def notes(self) -> list[str]:
        """What changed besides the text."""
        was, now = self.before, self.after
        if was is None or now is None:
            return []
        notes = {
            f"moved from {was.section}": was.section != now.section,
            "pinned" if now.pinned else "unpinned": was.pinned != now.pinned,
            f"tags: {', '.join(now.tags) or 'none'}": was.tags != now.tags,
        }
        return [note for note, holds in notes.items() if holds]

    def as_op(self) -> Op:
        seen = (self.before,) if self.before else ()
        if (now := self.after) is None:
            return Op(self.type, seen)
        return Op(self.type, seen, now.section, now.content, now.pinned, now.tags, now.source)


@dataclass(frozen=True)
class Comparison:
    bullets: list[Difference]
    description: list[Span]  # empty unless it changed
    layout: list[str]  # sections that came or went, and changes of order
    instruction: list[Span]  # empty unless it changed

    def __bool__(self) -> bool:
        return bool(self.bullets or self.description or self.layout or self.instruction)

    @property
    def version(self) -> str:
        """A digest of all that a preview shows of it. Votes are no part of that."""
        sides = [
            side and (side.section, side.content, side.tags, side.pinned)
            for difference in self.bullets
            for side in (difference.before, difference.after)
        ]
        texts = [[(s.kind, s.text) for s in part] for part in (self.description, self.instruction)]
        return version_of([sides, texts, self.layout])

    @property
    def counts(self) -> dict[str, int]:
        kinds = {"added": OpType.ADD, "updated": OpType.UPDATE, "removed": OpType.REMOVE}
        return {name: sum(d.type is kind for d in self.bullets) for name, kind in kinds.items()}


def compare(before: Content, after: Content) -> Comparison:
    was, now = before.by_id(), after.by_id()
    differences = [
        Difference(was.get(key), now.get(key))
        for key in now | was
        if not (key in was and key in now and was[key].reads_like(now[key]))
    ]
    described = before.description != after.description
    instruction = _new_instruction(before, after)
    return Comparison(
        bullets=differences,
        description=word_diff(before.description, after.description) if described else [],
        layout=_layout_changes(before, after),
        instruction=[] if instruction is None else word_diff(before.instruction or "", instruction),
    )


def _new_instruction(before: Content, after: Content) -> str | None:
    return None if after.instruction == (before.instruction or "") else after.instruction


def _layout_changes(before: Content, after: Content) -> list[str]:
    old, new = before.by_section(), after.by_section()
    changes = [f"Section {name} is added." for name in new if name not in old]
    changes += [f"Section {name} is removed." for name in old if name not in new]
    if reordered(before.sections, after.sections):
        changes.append("The sections change their order.")
    for name, bullets in new.items():
        if reordered([b.id for b in old.get(name, ())], [b.id for b in bullets]):
            changes.append(f"The bullets of {name} change their order.")
    return changes


def reordered(before: Sequence[str], after: Sequence[str]) -> bool:
    shared = set(before) & set(after)
    return [key for key in before if key in shared] != [key for key in after if key in shared]


def changes_between(current: Content, target: Content) -> Changes:
    """Return the changes from one to the other. Bullets keep their positions where they can."""
    live, wanted = current.by_id(), target.by_id()
    put = []
    for name, bullets in target.by_section().items():
        held = [live.get(b.id) for b in bullets]
        positions = arrange([b.position if b and b.section == name else None for b in held])
        for bullet, was, position in zip(bullets, held, positions, strict=True):
            if was is None or was.position != position or not was.reads_like(bullet):
                put.append(replace(bullet, position=position))
    return Changes(
        put=tuple(put),
        drop=tuple(key for key in live if key not in wanted),
        sections=None if target.sections == current.sections else target.sections,
        description=None if target.description == current.description else target.description,
        instruction=_new_instruction(current, target),
    )


def arrange(held: Sequence[int | None]) -> list[int]:
    """Rising positions for items in this order, keeping as many as can be of those they hold."""
    anchors = _longest_rise(held)
    positions: list[int] = []
    for index, end in [*anchors, (len(held), None)]:
        gap = index - len(positions)
        if end is None:
            start, step = positions[-1] if positions else 0, POSITION_STEP
        elif positions:
            start, step = positions[-1], (end - positions[-1]) // (gap + 1)
        else:
            start, step = end - (gap + 1) * POSITION_STEP, POSITION_STEP
        if not step:  # no room is left between two neighbours
            return [POSITION_STEP * place for place in range(1, len(held) + 1)]
        positions += [start + step * place for place in range(1, gap + 1)]
        positions += [] if end is None else [end]
    return positions


def _longest_rise(held: Sequence[int | None]) -> list[tuple[int, int]]:
    """The longest strictly rising subsequence, as (index, value), by patience sorting."""
    tails: list[tuple[int, int]] = []
    previous: dict[int, tuple[int, int] | None] = {}
    for index, value in enumerate(held):
        if value is not None:
            pile = bisect.bisect_left(tails, value, key=lambda tail: tail[1])
            previous[index] = tails[pile - 1] if pile else None
            tails[pile : pile + 1] = [(index, value)]
    rise, link = [], tails[-1] if tails else None
    while link:
        rise.append(link)
        link = previous[link[0]]
    return rise[::-1]


def interleaved(held: Sequence[str], listed: Sequence[str]) -> list[str]:
    """`listed` in its own order, with each item that only `held` has still behind its neighbour."""
    is_listed = set(listed)
    followers: dict[str | None, list[str]] = defaultdict(list)
    leader = None
    for item in held:
        if item in is_listed:
            leader = item
        else:
            followers[leader].append(item)
    return followers[None] + [each for item in listed for each in (item, *followers[item])]
