"""Delta ops, and the one function that turns an op into changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from playbooks.domain.bullets import Bullet, Content, Source
from playbooks.domain.errors import Conflict, Invalid


class OpType(StrEnum):
    ADD = "ADD"
    UPDATE = "UPDATE"
    REMOVE = "REMOVE"
    MERGE = "MERGE"
    BOOST = "BOOST"
    DEMOTE = "DEMOTE"

    @property
    def writes_text(self) -> bool:
        return self in (OpType.ADD, OpType.UPDATE, OpType.MERGE)

    def redone_on(self, bullets_left: int) -> "OpType | None":
        """What a stale op of this type can still be, now that so many of its bullets are live."""
        if self not in (OpType.UPDATE, OpType.MERGE):
            return self if bullets_left else None
        return (OpType.ADD, OpType.UPDATE, OpType.MERGE)[min(bullets_left, 2)]


@dataclass(frozen=True)
class Op:
    """`seen` holds the bullets that the op is about, as its author saw them.

    An empty `section` or `content`, and a None, keep what the first of them has.
    """

    type: OpType
    seen: tuple[Bullet, ...] = ()
    section: str = ""
    content: str = ""
    pinned: bool | None = None
    tags: tuple[str, ...] | None = None
    source: Source = Source.MANUAL

    def __post_init__(self) -> None:
        count = len({bullet.id for bullet in self.seen})
        if count != len(self.seen):
            raise Invalid(f"This {self.type} names one bullet twice.")
        if self.type is OpType.ADD:
            if count:
                raise Invalid("An ADD names no bullet: the new one gets an id of its own.")
            if not self.section or not self.content:
                raise Invalid("An ADD needs a section and content.")
        elif self.type is OpType.MERGE:
            if count < 2:
                raise Invalid("A MERGE names two or more bullets.")
        elif count != 1:
            raise Invalid(f"{self.type} takes exactly one bullet id; this one has {count}.")


@dataclass(frozen=True)
class CountChange:
    """A signed change to one bullet's counts."""

    bullet_id: str
    helpful: int = 0
    harmful: int = 0


@dataclass(frozen=True)
class Changes:
    put: tuple[Bullet, ...] = ()
    drop: tuple[str, ...] = ()
    tallies: tuple[CountChange, ...] = ()
    merged: Mapping[str, str] = field(default_factory=dict)  # dropped id to successor's id
    sections: tuple[str, ...] | None = None  # all of them in order, if that changes
    renamed: Mapping[str, str] = field(default_factory=dict)  # a section's old name to its new
    description: str | None = None
    instruction: str | None = None

    @property
    def changes_text(self) -> bool:
        reshaped = (self.sections, self.description, self.instruction) != (None, None, None)
        return bool(self.put or self.drop or self.renamed) or reshaped

    @classmethod
    def together(cls, parts: Sequence["Changes"]) -> "Changes":
        """The changes of ops that share no bullet."""
        return cls(
            put=tuple(bullet for part in parts for bullet in part.put),
            drop=tuple(key for part in parts for key in part.drop),
            tallies=tuple(tally for part in parts for tally in part.tallies),
            merged={key: into for part in parts for key, into in part.merged.items()},
        )


def outdated(op: Op, live: Mapping[str, Bullet]) -> list[Bullet]:
    """The bullets that were edited or removed since the op's author saw them."""
    return [seen for seen in op.seen if seen.id not in live or not live[seen.id].reads_like(seen)]


def apply(op: Op, live: Mapping[str, Bullet], new_id: Callable[[str], str]) -> Changes:
    """What the op does. `live` need hold only the bullets that the op names."""
    if stale := outdated(op, live):
        outcome = "edited" if stale[0].id in live else "removed"
        raise Conflict(
            f"This op is stale: bullet {stale[0].id} was {outcome} after it was written."
        )
    targets = [live[seen.id] for seen in op.seen]
    match op.type:
        case OpType.ADD:
            added = Bullet(new_id(op.content), op.section, op.content, op.source)
            return Changes(put=(_rewritten(added, op),))
        case OpType.UPDATE:
            edited = _rewritten(targets[0], op)
            return Changes() if edited.reads_like(targets[0]) else Changes(put=(edited,))
        case OpType.REMOVE:
            return Changes(drop=(targets[0].id,))
        case OpType.MERGE:
            return _merge(targets, op, new_id)
        case OpType.BOOST:
            return Changes(tallies=(CountChange(targets[0].id, helpful=1),))
        case OpType.DEMOTE:
            return Changes(tallies=(CountChange(targets[0].id, harmful=1),))


def _rewritten(bullet: Bullet, op: Op) -> Bullet:
    section = op.section or bullet.section
    return replace(
        bullet,
        section=section,
        content=op.content or bullet.content,
        pinned=bullet.pinned if op.pinned is None else op.pinned,
        tags=bullet.tags if op.tags is None else op.tags,
        position=bullet.position if section == bullet.section else None,
    )


def _merge(sources: list[Bullet], op: Op, new_id: Callable[[str], str]) -> Changes:
    first = _rewritten(sources[0], op)
    merged = Bullet(
        id=new_id(first.content),
        section=first.section,
        content=first.content,
        source=op.source,
        tags=tuple(dict.fromkeys(tag for source in sources for tag in source.tags)),
        pinned=any(source.pinned for source in sources),
        position=first.position,
    )
    # The sources keep their own counts, since a label may still serve them.
    received = CountChange(
        merged.id,
        helpful=sum(source.helpful for source in sources),
        harmful=sum(source.harmful for source in sources),
    )
    return Changes(
        put=(merged,),
        drop=tuple(source.id for source in sources),
        tallies=(received,),
        merged={source.id: merged.id for source in sources},
    )


def with_changes(content: Content, changes: Changes) -> Content:
    """A private copy, with each bullet where accepting its op would put it."""
    put = {bullet.id: bullet for bullet in changes.put}
    tallies = {tally.bullet_id: tally for tally in changes.tallies}
    firsts = {into: key for key, into in reversed(list(changes.merged.items()))}
    takes_place_of = {firsts.get(key, key): key for key in put}
    bullets = []
    for bullet in content.bullets:
        successor = put.get(takes_place_of.get(bullet.id, ""))
        if successor and successor.section == bullet.section:
            bullets.append(replace(put.pop(successor.id), touched_at=None))
        elif not successor and bullet.id not in changes.drop:
            bullets.append(bullet)
    bullets += [replace(bullet, touched_at=None) for bullet in put.values()]
    return replace(
        content,
        sections=tuple(dict.fromkeys((*content.sections, *(b.section for b in put.values())))),
        bullets=tuple(_tallied(bullet, tallies.get(bullet.id)) for bullet in bullets),
    )


def _tallied(bullet: Bullet, tally: CountChange | None) -> Bullet:
    if tally is None:
        return bullet
    return replace(
        bullet,
        helpful=bullet.helpful + tally.helpful,
        harmful=bullet.harmful + tally.harmful,
        touched_at=None if tally.helpful > 0 else bullet.touched_at,
    )
