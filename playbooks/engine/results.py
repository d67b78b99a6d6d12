"""Scored rollouts. Scores are exact fractions, so rounding never decides a case."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from playbooks.domain.evidence import Score, Scores
from playbooks.domain.examples import Example, Split
from playbooks.engine.metrics import FAILS_BELOW


@dataclass(frozen=True)
class Result:
    """One example, with the output and score of each run."""

    example: Example
    outputs: tuple[str, ...]
    scores: tuple[Fraction, ...]

    @cached_property
    def mean(self) -> Fraction:
        return sum(self.scores, Fraction()) / len(self.scores)

    @property
    def failed(self) -> bool:
        return self.mean < FAILS_BELOW

    @property
    def worst_output(self) -> str:
        return self.outputs[self.scores.index(min(self.scores))]


def of_split(results: Sequence[Result], split: Split) -> list[Result]:
    return [result for result in results if result.example.split is split]


def mean(results: Sequence[Result]) -> Fraction:
    return sum((result.mean for result in results), Fraction()) / max(len(results), 1)


def score(results: Sequence[Result]) -> Score:
    runs = zip(*(result.scores for result in results), strict=True)
    return Score(
        points=float(mean(results) * len(results)),
        count=len(results),
        runs=tuple(float(sum(run)) for run in runs),
    )


def scores(results: Sequence[Result]) -> Scores:
    test = of_split(results, Split.TEST)
    return Scores(
        train=score(of_split(results, Split.TRAIN)),
        validation=score(of_split(results, Split.VALIDATION)),
        test=score(test) if test else None,
    )
