"""Running a few examples with bullets left out, and telling an effect from noise."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.bullets import Content
from playbooks.engine.comparison import Moves, changes_in
from playbooks.engine.draws import Results, Sampler
from playbooks.engine.measuring import moved

REPLICATES = 2


@dataclass(frozen=True)
class Ablation:
    """Compares changed playbooks with `content`, whose results are `results`."""

    sampler: Sampler
    content: Content
    results: Results

    def run(self, changed: Content, places: Sequence[int], step: str) -> Results:
        return self.sampler.rerun(changed, {place: self.results[place] for place in places}, step)

    def moves(self, changed: Content, places: Sequence[int], step: str) -> Moves:
        return self.repeated(changed, self.run(changed, places, step))

    def repeated(self, changed: Content, after: Results) -> Moves:
        """Return the moves that two new draws repeat, so that noise is not taken for an effect."""
        pairs = moved(self.results, after)
        first = changes_in(pairs)
        for _ in range(REPLICATES):
            again = changes_in(self.sampler.redraw(self.content, changed, pairs, ""))
            pairs = {
                place: pair for place, pair in pairs.items() if again[place] * first[place] > 0
            }
        return Moves(changes_in(pairs))
