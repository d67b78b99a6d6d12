"""Delta ops, and the one function that turns an op into changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Op:
    """`seen` holds the bullets that the op is about, as its author saw them.

    An empty `section` or `content`, and a `pinned` of None, keep what the first of them has.
    """

    type: OpType
    seen: tuple[Bullet, ...] = ()
    section: str = ""
    content: str = ""
    pinned: bool | None = None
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
class Tally:
    """A signed change to one bullet's counts."""

    bullet_id: str
    helpful: int = 0
    harmful: int = 0


@dataclass(frozen=True)
class Changes:
    put: tuple[Bullet, ...] = ()
    drop: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()
    successor: str | None = None  # the bullet that the dropped ones were merged into

    @property
    def changes_text(self) -> bool:
        return bool(self.put or self.drop)


def outdated(op: Op, live: Mapping[str, Bullet]) -> list[Bullet]:
    """The bullets that were edited or removed since the op's author saw them."""
    return [seen for seen in op.seen if seen.id not in live or not live[seen.id].reads_like(seen)]


def apply(op: Op, live: Mapping[str, Bullet], new_id: Callable[[str], str]) -> Changes:
    """What the op does. `live` need hold only the bullets that the op names."""
    if stale := outdated(op, live):
        fate = "edited" if stale[0].id in live else "removed"
        raise Conflict(f"This op is stale: bullet {stale[0].id} was {fate} after it was written.")
    targets = [live[seen.id] for seen in op.seen]
    match op.type:
        case OpType.ADD:
            added = Bullet(
                new_id(op.content), op.section, op.content, op.source, pinned=bool(op.pinned)
            )
            return Changes(put=(added,))
        case OpType.UPDATE:
            edited = _rewritten(targets[0], op)
            return Changes() if edited.reads_like(targets[0]) else Changes(put=(edited,))
        case OpType.REMOVE:
            return Changes(drop=(targets[0].id,))
        case OpType.MERGE:
            return _merge(targets, op, new_id)
        case OpType.BOOST:
            return Changes(tallies=(Tally(targets[0].id, helpful=1),))
        case OpType.DEMOTE:
            return Changes(tallies=(Tally(targets[0].id, harmful=1),))


def _rewritten(bullet: Bullet, op: Op) -> Bullet:
    section = op.section or bullet.section
    return replace(
        bullet,
        section=section,
        content=op.content or bullet.content,
        pinned=bullet.pinned if op.pinned is None else op.pinned,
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
    given = [Tally(source.id, -source.helpful, -source.harmful) for source in sources]
    received = Tally(
        merged.id,
        helpful=sum(source.helpful for source in sources),
        harmful=sum(source.harmful for source in sources),
    )
    return Changes(
        put=(merged,),
        drop=tuple(source.id for source in sources),
        tallies=(*given, received),
        successor=merged.id,
    )


def with_added(content: Content, bullet: Bullet) -> Content:
    """A private copy with the bullet where accepting its ADD would put it."""
    sections = tuple(dict.fromkeys((*content.sections, bullet.section)))
    return replace(content, sections=sections, bullets=(*content.bullets, bullet))
