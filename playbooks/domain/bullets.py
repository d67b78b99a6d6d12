"""A playbook's content at one revision."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from operator import attrgetter

from playbooks.domain.text import fold

# Positions are sparse, so that placing a bullet between two others rewrites neither.
POSITION_STEP = 1024
_EDITABLE = attrgetter("content", "section", "tags", "pinned")


class Source(StrEnum):
    SEED = "seed"
    LEARNED = "learned"
    MANUAL = "manual"
    REFLECTOR = "reflector"


@dataclass(frozen=True)
class Bullet:
    id: str
    section: str
    content: str
    source: Source = Source.MANUAL
    tags: tuple[str, ...] = ()
    pinned: bool = False
    helpful: int = 0
    harmful: int = 0
    version: int = 1
    position: int | None = None  # None: at the end of its section
    touched_at: datetime | None = None  # the last edit or helpful vote; None: just now

    @property
    def utility(self) -> float:
        votes = self.helpful + self.harmful
        return self.helpful / votes if votes else 0.5

    def reads_like(self, other: "Bullet") -> bool:
        """True if no edit separates the two. Votes are not edits."""
        return _EDITABLE(self) == _EDITABLE(other)


@dataclass(frozen=True)
class Content:
    description: str = ""
    sections: tuple[str, ...] = ()
    bullets: tuple[Bullet, ...] = ()
    instruction: str | None = None  # None: not stated, as by most files, so the one in use stays

    def __post_init__(self) -> None:
        """Put the bullets in the prompt's order, which also settles ties in a ranking."""
        ordered = tuple(itertools.chain.from_iterable(self.by_section().values()))
        object.__setattr__(self, "bullets", ordered)

    def by_id(self) -> dict[str, Bullet]:
        return {bullet.id: bullet for bullet in self.bullets}

    def without(self, bullets: Iterable[Bullet]) -> "Content":
        gone = {bullet.id for bullet in bullets}
        left = tuple(bullet for bullet in self.bullets if bullet.id not in gone)
        return replace(self, bullets=left)

    def only(self, section: str) -> "Content":
        bullets = tuple(bullet for bullet in self.bullets if bullet.section == section)
        return replace(self, sections=(section,), bullets=bullets)

    def with_sections_renamed(self, renamed: Mapping[str, str]) -> "Content":
        """Return it with these sections renamed. Two that get one name become one."""
        names = dict.fromkeys(renamed.get(name, name) for name in self.sections)
        bullets = (
            replace(b, section=renamed[b.section]) if b.section in renamed else b
            for b in self.bullets
        )
        return replace(self, sections=tuple(names), bullets=tuple(bullets))

    def by_section(self) -> dict[str, list[Bullet]]:
        """Every section in order, the empty ones too."""
        grouped: dict[str, list[Bullet]] = {name: [] for name in self.sections}
        for bullet in self.bullets:
            grouped[bullet.section].append(bullet)
        return grouped


def fingerprint(content: str) -> str:
    """Return a digest that ignores case, spacing and the closing stop."""
    return hashlib.sha256(fold(content).rstrip(".!。！ ").encode()).hexdigest()


def new_bullet_id(
    playbook: str, content: str, is_taken: Callable[[str], bool], first_turn: int = 0
) -> str:
    """The id that this text gets on joining this playbook.

    It can be known before the bullet is accepted, so a job verifies the very prompt that will be
    served. A text that was accepted before finds its first id taken and gets the next one.
    """
    digest = fingerprint(content)
    seeds = (f"{playbook}\n{digest}\n{turn}" for turn in itertools.count(first_turn))
    ids = ("b-" + hashlib.sha256(seed.encode()).hexdigest()[:8] for seed in seeds)
    return next(candidate for candidate in ids if not is_taken(candidate))
