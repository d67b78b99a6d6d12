"""Which train examples a bullet is about, and so where leaving it out would show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playbooks.domain.bullets import Bullet
from playbooks.domain.examples import Split
from playbooks.domain.text import fold, quotations
from playbooks.domain.vectors import similarities
from playbooks.engine.contracts import Embedder
from playbooks.engine.draws import Results

# Among Banking77's card messages, bullets on a card intent reach 0.55, and nine in ten of those
# on its other intents do not. At serving's 0.4, half of those others would count as exercised.
ABOUT = 0.55
FEWEST = 2  # distinct inputs that a bullet must be about
POOL = 5000
SMALLEST_SAMPLE, LARGEST_SAMPLE = 4, 40


@dataclass(frozen=True)
class Sample:
    """The examples to test one bullet on, by their places in the job's results."""

    nearest: tuple[int, ...]  # chosen without regard to their scores, so fit to estimate from
    failing: tuple[int, ...]  # the nearest that a harmful bullet could have spoilt
    is_exercised: bool

    @property
    def places(self) -> list[int]:
        return list(dict.fromkeys((*self.nearest, *self.failing)))


class Coverage:
    def __init__(
        self, bullets: Sequence[Bullet], results: Results, embedder: Embedder, call_limit: float
    ) -> None:
        distinct = {
            result.example.input_key: place
            for place, result in results.items()
            if result.example.split is Split.TRAIN
        }
        self.pool = [distinct[key] for key in sorted(distinct)[:POOL]]
        texts = [results[place].example.input_text for place in self.pool]
        self._inputs, self._folded = embedder.embed(texts), [fold(text) for text in texts]
        vectors = embedder.embed([bullet.content for bullet in bullets])
        self._vectors = {bullet.id: vector for bullet, vector in zip(bullets, vectors, strict=True)}
        # A tenth of the examples, or as many more as half the limit buys for every bullet.
        size = max(len(self.pool) // 10, call_limit / 2 / max(len(bullets), 1), SMALLEST_SAMPLE)
        self._size = int(min(size, LARGEST_SAMPLE))
        shared: dict[tuple[str, ...], frozenset[str]] = {}
        self._served = [
            shared.get(ids) or shared.setdefault(ids, frozenset(ids))
            for ids in (results[place].bullet_ids for place in self.pool)
        ]

    def sample(self, bullet: Bullet, results: Results) -> Sample:
        """Choose examples that were served the bullet: those that it quotes, then the closest."""
        closeness = similarities(self._inputs, self._vectors[bullet.id])
        for cue in filter(None, map(fold, quotations(bullet.content))):
            closeness[[cue in text for text in self._folded]] = 1
        order = np.argsort(-closeness, kind="stable").tolist()
        rows = [row for row in order if bullet.id in self._served[row]]
        places = [self.pool[row] for row in rows]
        failing = [place for place in places if results[place].mean < 1]
        return Sample(
            nearest=tuple(places[: self._size]),
            failing=tuple(failing[: self._size // 2]),
            is_exercised=len(rows) >= FEWEST and bool(closeness[rows[FEWEST - 1]] >= ABOUT),
        )
