"""Finding which of several ops is behind each example that moved."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from playbooks.domain.bullets import Content
from playbooks.engine.comparison import Pair
from playbooks.engine.draws import Sampler
from playbooks.engine.metrics import token_f1
from playbooks.engine.results import Result

LESSER_SHARE = Fraction(1, 4)  # of the larger half's move, below which a half is not followed


@dataclass(frozen=True)
class _OpRange:
    """An example's results after the first `low` ops, and after the first `high`."""

    place: int
    low: int
    high: int
    before: Result
    after: Result

    @property
    def middle(self) -> int:
        return (self.low + self.high) // 2

    @property
    def change(self) -> Fraction:
        return self.after.mean - self.before.mean

    def halves(self, halfway: Result) -> list["_OpRange"]:
        """Return the halves that move its score, or else the one that changes its answer most."""
        both = [
            _OpRange(self.place, self.low, self.middle, self.before, halfway),
            _OpRange(self.place, self.middle, self.high, halfway, self.after),
        ]
        if largest := max(abs(half.change) for half in both):
            return [half for half in both if abs(half.change) >= largest * LESSER_SHARE]
        return [min(both, key=lambda half: _likeness(half.before, half.after))]


def attribute(
    sampler: Sampler,
    after_first: Callable[[int], Content],
    ops: int,
    pairs: Mapping[int, Pair],
    *,
    step: str,
    call_limit: float = math.inf,
) -> dict[int, dict[int, Pair]]:
    """By each op's index, the examples that change when it joins the ops before it, and how.

    `pairs` holds results without any of the ops and with all, and is worked through in order while
    `call_limit` lasts. It bisects, so an example costs about log2(ops) runs, and of two ops that
    cover for each other, the first gets the credit. Noise can mislead it: this only chooses what
    to look at.
    """
    found: dict[int, dict[int, Pair]] = defaultdict(dict)
    waiting = [_OpRange(place, 0, ops, *pair) for place, pair in pairs.items()] if ops else []
    until, depth = sampler.asked + call_limit, math.log2(max(ops, 1))
    while waiting:
        # An example can lead to several ops, so only half of what is left is planned for.
        room = (until - sampler.asked) / (2 * depth) if depth else math.inf
        if (size := int(min(room, len(waiting)))) < 1:
            break
        spans, waiting = waiting[:size], waiting[size:]
        while spans:
            by_middle: dict[int, list[_OpRange]] = defaultdict(list)
            for span in spans:
                if span.high - span.low == 1:
                    found[span.low][span.place] = span.before, span.after
                else:
                    by_middle[span.middle].append(span)
            batches = [(after_first(n), [s.place for s in some]) for n, some in by_middle.items()]
            drawn = sampler.draw(batches, step)
            spans = [
                half
                for some, halfway in zip(by_middle.values(), drawn, strict=True)
                for span in some
                for half in span.halves(halfway[span.place])
            ]
    return dict(sorted(found.items()))


def answers_differ(one: Result, other: Result) -> bool:
    """Whether they give other answers, and not merely the same one with other words around it."""
    if one.worst.grade.label and other.worst.grade.label:
        return one.worst.grade.label != other.worst.grade.label
    return one.worst.reply.output != other.worst.reply.output


def _likeness(one: Result, other: Result) -> Fraction:
    if not answers_differ(one, other):
        return Fraction(2)
    return token_f1(one.worst.reply.output, other.worst.reply.output).score
