"""The same examples without and with a change, drawn until a move can be told from noise."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from playbooks.domain.bullets import Content
from playbooks.domain.statistics import SIGNIFICANCE, sign_test
from playbooks.engine.results import Result, total

MOST_DRAWS = 6
FEW_EXAMPLES = 6
LUCKIEST = 0.25  # the most often that chance can take an example from wrong to right

Pair = tuple[Result, Result]


@dataclass(frozen=True)
class Moves:
    """The examples whose score a change moves, by their places, and by how much."""

    by_place: Mapping[int, Fraction] = field(default_factory=dict)

    @property
    def net(self) -> Fraction:
        return total(self.by_place.values())

    @property
    def fixed(self) -> list[int]:
        return gains_in(self.by_place)

    @property
    def broken(self) -> list[int]:
        return [place for place, change in self.by_place.items() if change < 0]


@dataclass(eq=False)
class PairedComparison:
    """Draws of examples without and with a change. A move counts if most of its draws show it."""

    before: Content
    after: Content
    places: Sequence[int]
    must_gain_on: Collection[int] = ()  # it draws on until a gain on these is shown, or gone
    significance: float = SIGNIFICANCE
    draws: dict[int, list[Pair]] = field(default_factory=dict)

    def add(self, place: int, before: Result, after: Result) -> None:
        self.draws.setdefault(place, []).append((before, after))

    @property
    def pairs(self) -> dict[int, Pair]:
        """For each example that moved, the first draw that shows its move."""
        return {
            place: draws[signs.index(direction)]
            for place, draws in self.draws.items()
            if (direction := _majority(signs := _signs(draws)))
        }

    @property
    def moves(self) -> Moves:
        return Moves(changes_in(self.pairs))

    @property
    def gains_beyond_noise(self) -> bool:
        """Whether chance could hardly give so many more wins than losses over all draws."""
        signs = list(self._gain_signs())
        wins, losses = (sum(row.count(sign) for row in signs) for sign in (1, -1))
        has_run = any(
            set(row) == {1} and LUCKIEST ** len(row) <= self.significance for row in signs
        )
        if has_run and not losses and len(signs) <= FEW_EXAMPLES:
            return True
        return sign_test(wins, losses) <= self.significance

    def unsettled(self, is_evidence: Callable[[int], bool]) -> list[int]:
        """Return the places to draw again. A gain that is no evidence is drawn only once."""
        if not self.draws:
            return list(self.places)
        signs = list(self._gain_signs())
        is_first = all(len(row) == 1 for row in signs)
        may_gain = is_first or sum(map(_majority, signs)) > 0
        is_open = bool(signs) and may_gain and not self.gains_beyond_noise

        def needs_draw(place: int, row: list[int]) -> bool:
            decides = is_open and place in self.must_gain_on
            if row == [0]:
                return decides and len(signs) <= FEW_EXAMPLES
            if len(row) == 1:
                return decides or row == [-1] or is_evidence(place)
            if len(row) == 2 and row[0] != row[1]:
                return True
            return decides and bool(_majority(row)) and len(row) < MOST_DRAWS

        return [place for place, draws in self.draws.items() if needs_draw(place, _signs(draws))]

    def _gain_signs(self) -> Iterator[list[int]]:
        return (_signs(draws) for place, draws in self.draws.items() if place in self.must_gain_on)


def changes_in(pairs: Mapping[int, Pair]) -> dict[int, Fraction]:
    return {place: now.mean - was.mean for place, (was, now) in pairs.items()}


def gains_in(moves: Mapping[int, Fraction]) -> list[int]:
    return [place for place, change in moves.items() if change > 0]


def _signs(draws: Sequence[Pair]) -> list[int]:
    return [0 if now.mean == was.mean else 1 if now.mean > was.mean else -1 for was, now in draws]


def _majority(signs: Sequence[int]) -> int:
    return next((sign for sign in (1, -1) if signs.count(sign) * 2 > len(signs)), 0)
