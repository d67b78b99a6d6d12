"""Which bullets `top_k` serves for a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.rendering import estimate_tokens, render

MIN_RELEVANCE = 0.4
HALF_LIFE = timedelta(days=30)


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


class Ranker:
    """Scores every bullet as relevance * utility^0.5 * recency^0.3, with the clock held still."""

    def __init__(self, content: Content, vectors: NDArray[np.float32], now: datetime) -> None:
        self._content = content
        self._vectors = vectors
        bullets = content.bullets
        # Smoothed, so that one early vote does not bury a bullet.
        self._utility = np.array([(b.helpful + 1) / (b.helpful + b.harmful + 2) for b in bullets])
        ages = [max((now - (b.touched_at or now)) / HALF_LIFE, 0) for b in bullets]
        self._recency = 0.5 ** np.array(ages, dtype=float)
        self._weight = self._utility**0.5 * self._recency**0.3
        self._pinned = np.array([b.pinned for b in bullets], dtype=bool)
        self._place = {b.id: index for index, b in enumerate(bullets)}

    def best(self, query: NDArray[np.float32], serving: Serving) -> list[Ranked]:
        """The pinned bullets and the best k others that fit the budget whole, best first."""
        relevance = np.clip(self._vectors @ query, 0, 1)
        scores = relevance * self._weight

        def ranked(index: int) -> Ranked:
            factors = (scores, relevance, self._utility, self._recency)
            return Ranked(self._content.bullets[index], *(float(f[index]) for f in factors))

        chosen = [ranked(index) for index in np.flatnonzero(self._pinned).tolist()]
        others = np.flatnonzero(~self._pinned & (relevance >= MIN_RELEVANCE))
        for index in others[np.argsort(-scores[others], kind="stable")][: serving.k].tolist():
            wider = [*chosen, ranked(index)]
            budget = serving.max_tokens
            if budget is None or estimate_tokens(self.text(wider)) <= budget:
                chosen = wider
        return sorted(chosen, key=lambda item: -item.score)

    def text(self, chosen: Sequence[Ranked]) -> str:
        """The chosen bullets in the playbook's own order, so equal choices give equal prompts."""
        bullets = sorted((item.bullet for item in chosen), key=lambda b: self._place[b.id])
        used = {bullet.section for bullet in bullets}
        sections = tuple(name for name in self._content.sections if name in used)
        return render(replace(self._content, sections=sections, bullets=tuple(bullets)))
