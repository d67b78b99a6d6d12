"""The ops that a tidy job can propose, and which bullets are near twins."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from playbooks.domain.answers import label_finder
from playbooks.domain.bullets import Bullet
from playbooks.domain.effects import idle_ids, is_voted_down
from playbooks.domain.job_options import JobOptions
from playbooks.domain.neighbours import paraphrase_groups
from playbooks.domain.ops import Op, OpType
from playbooks.domain.text import fold, without_quotations
from playbooks.engine.contracts import Embedder
from playbooks.engine.draft import Proposed
from playbooks.engine.teacher import PlaybookSnapshot

_IDENTIFIER = re.compile(r"\w+(?:_\w+)+")


@dataclass(frozen=True)
class TidyInput:
    """What a tidy job knows before it runs anything."""

    snapshot: PlaybookSnapshot
    excluded_ids: Collection[str]  # bullets whose removal or merging a reviewer has refused
    now: datetime
    options: JobOptions

    @property
    def open_bullets(self) -> list[Bullet]:
        """The bullets that an op may touch, suspects first."""
        excluded_ids = set(self.excluded_ids)
        bullets = [
            b for b in self.snapshot.content.bullets if not (b.pinned or b.id in excluded_ids)
        ]
        return suspects_first(bullets)

    def vote_reasons(self) -> dict[str, str]:
        """By bullet: what its votes say against it."""
        days, bullets = self.options.idle_days, self.snapshot.content.bullets
        idle = f"It has had no helpful vote or edit for {days:,} days, while other bullets have."
        return dict.fromkeys(idle_ids(bullets, self.now, days), idle) | {
            b.id: f"Its votes are {b.helpful:,} helpful to {b.harmful:,} harmful."
            for b in bullets
            if is_voted_down(b)
        }


def removal(bullet: Bullet, reason: str, caution: str = "") -> Proposed:
    return Proposed(Op(OpType.REMOVE, (bullet,)), reason, caution)


def merge_of(twins: Sequence[Bullet], caution: str = "") -> Proposed:
    """Return a MERGE that keeps the first one's words, since people have reviewed them."""
    kept = twins[0]
    reason = f"These {len(twins)} bullets say nearly the same. The words of {kept.id} are kept."
    return Proposed(Op(OpType.MERGE, tuple(twins), kept.section, kept.content), reason, caution)


def twin_groups(
    bullets: Sequence[Bullet], embedder: Embedder, labels: tuple[str, ...] = ()
) -> list[list[Bullet]]:
    """Group the paraphrases, in order. Two that name other labels or tools are no twins."""
    label_of, pattern = label_finder(labels)
    alike: dict[frozenset[str], list[Bullet]] = defaultdict(list)
    for bullet in bullets:
        text = fold(without_quotations(bullet.content))
        named = [label_of[fold(name)] for name in pattern.findall(text)]
        alike[frozenset(map(fold, (*named, *_IDENTIFIER.findall(text))))].append(bullet)
    groups = []
    for similar in (similar for similar in alike.values() if len(similar) > 1):
        texts = [bullet.content for bullet in similar]
        found = paraphrase_groups(texts, embedder.embed(texts))
        groups += [[similar[index] for index in group] for group in found if len(group) > 1]
    return groups


def best_voted_first(bullets: Sequence[Bullet]) -> list[Bullet]:
    return sorted(bullets, key=lambda b: (b.harmful - b.helpful, -len(b.content)))


def suspects_first(bullets: Sequence[Bullet]) -> list[Bullet]:
    """Order the bullets worst voted first, and then longest first."""
    return sorted(bullets, key=lambda bullet: (bullet.utility, -len(bullet.content)))
