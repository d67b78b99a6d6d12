"""Which bullets `top_k` serves for a query."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.rendering import bullet_tokens, estimate_tokens, render
from playbooks.domain.vectors import similarities

MIN_RELEVANCE = 0.4
HALF_LIFE = timedelta(days=30)
RECENCY_FLOOR = 0.5  # or an old bullet sinks for good, since one that is not served earns no vote
# What a score takes from a bullet beside its vector. `touched` is in seconds since 1970.
RANKING_FIELDS = [("helpful", "i8"), ("harmful", "i8"), ("touched", "f8"), ("pinned", "?")]


class ServingMode(StrEnum):
    FULL = "full"
    TOP_K = "top_k"


@dataclass(frozen=True)
class Serving:
    mode: ServingMode = ServingMode.FULL
    k: int = 5
    max_tokens: int | None = None


@dataclass(frozen=True)
class Ranked:
    bullet: Bullet
    score: float
    relevance: float
    utility: float
    recency: float
    playbook: str = ""  # its slug, where the bullets may come from several


def relevance_to(query: NDArray[np.float32], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each vector's similarity to the closest of the query's passages, which are its rows."""
    relevance = np.zeros(len(vectors), dtype=np.float32)
    if vectors.size and query.size:
        for passage in np.atleast_2d(query):
            np.maximum(relevance, similarities(vectors, passage), out=relevance)
    return np.minimum(relevance, 1, out=relevance)


def shortlist(
    relevance: NDArray[np.float32],
    fields: NDArray[np.void],
    now: datetime,
    k: int,
    recency_floor: float,
    least: float = MIN_RELEVANCE,
) -> dict[int, tuple[float, float, float, float]]:
    """The rows of the pinned bullets and then of the best k others, with their score and factors.

    The score is relevance * utility^0.5 * recency^0.3. Of equal scores, the earlier row wins.
    """
    rows = np.flatnonzero(fields["pinned"] | (relevance >= least))
    helpful, harmful, touched, pinned = (fields[name][rows] for name, _ in RANKING_FIELDS)
    # Smoothed, so that one early vote does not bury a bullet.
    utility = (helpful + 1) / (helpful + harmful + 2)
    recency = np.exp2(-np.maximum(now.timestamp() - touched, 0) / HALF_LIFE.total_seconds())
    recency = np.maximum(recency, recency_floor)
    scores = relevance[rows] * utility**0.5 * recency**0.3
    others = np.flatnonzero(~pinned)
    if len(others) > k:  # sorting them all would take longer than scoring them
        others = others[scores[others] >= np.partition(scores[others], -k)[-k]]
    best = others[np.argsort(-scores[others], kind="stable")][:k]
    return {
        int(rows[i]): (
            float(scores[i]),
            float(relevance[rows[i]]),
            float(utility[i]),
            float(recency[i]),
        )
        for i in (*np.flatnonzero(pinned), *best)
    }


class Ranker:
    """Scores every bullet of one playbook, with the counts and the clock held still."""

    def __init__(
        self,
        content: Content,
        vectors: NDArray[np.float32],
        now: datetime,
        recency_floor: float = RECENCY_FLOOR,
        least: float = MIN_RELEVANCE,
    ) -> None:
        self._content = content
        self._vectors = vectors
        self._now = now
        self._recency_floor, self._least = recency_floor, least
        bullets = content.bullets
        self._fields = np.array(
            [(b.helpful, b.harmful, (b.touched_at or now).timestamp(), b.pinned) for b in bullets],
            dtype=RANKING_FIELDS,
        )
        self._place = {b.id: index for index, b in enumerate(bullets)}

    def best(self, query: NDArray[np.float32], serving: Serving) -> list[Ranked]:
        """The pinned bullets and the best k others that fit the budget whole, best first."""
        return _choose(self.candidates(query, serving.k), serving, self.text)

    def candidates(self, query: NDArray[np.float32], k: int) -> list[Ranked]:
        relevance = relevance_to(query, self._vectors)
        found = shortlist(relevance, self._fields, self._now, k, self._recency_floor, self._least)
        return [Ranked(self._content.bullets[row], *factors) for row, factors in found.items()]

    def text(self, chosen: Sequence[Ranked]) -> str:
        """The chosen bullets in the playbook's own order, so equal choices give equal prompts."""
        bullets = sorted((item.bullet for item in chosen), key=lambda b: self._place[b.id])
        used = {bullet.section for bullet in bullets}
        sections = tuple(name for name in self._content.sections if name in used)
        return render(replace(self._content, sections=sections, bullets=tuple(bullets)))


class JointRanker:
    """Several playbooks, by their slugs, under one k and one budget."""

    def __init__(self, rankers: Mapping[str, Ranker]) -> None:
        self._rankers = rankers

    def best(self, query: NDArray[np.float32], serving: Serving) -> list[Ranked]:
        candidates = [
            replace(item, playbook=slug)
            for slug, ranker in self._rankers.items()
            for item in ranker.candidates(query, serving.k)
        ]
        return _choose(candidates, serving, self.text)

    def text(self, chosen: Sequence[Ranked]) -> str:
        """A block for each playbook that gave a bullet. A lone one always has its description."""
        blocks = []
        for slug, ranker in self._rankers.items():
            own = [item for item in chosen if item.playbook == slug]
            if own or len(self._rankers) == 1:
                blocks.append(ranker.text(own))
        return "\n\n".join(blocks)


def _choose(
    candidates: Sequence[Ranked], serving: Serving, text: Callable[[Sequence[Ranked]], str]
) -> list[Ranked]:
    pinned = [item for item in candidates if item.bullet.pinned]
    others = _best_first([item for item in candidates if not item.bullet.pinned])[: serving.k]
    if (budget := serving.max_tokens) is None:
        return _best_first([*pinned, *others])

    def size(items: Sequence[Ranked]) -> int:
        return estimate_tokens(text(items))

    # Each is taken if it still fits. Rendering once for each would be slow at a large k.
    counts = range(1, len(others) + 1)
    fitting = bisect_right(counts, budget, key=lambda count: size([*pinned, *others[:count]]))
    chosen = [*pinned, *others[:fitting]]
    room = budget - size(chosen) + 1  # as both estimates round up
    for item in others[fitting + 1 :]:
        if bullet_tokens(item.bullet) <= room and (wider := size([*chosen, item])) <= budget:
            chosen.append(item)
            room = budget - wider + 1
    return _best_first(chosen)


def _best_first(items: Sequence[Ranked]) -> list[Ranked]:
    return sorted(items, key=lambda item: -item.score)
