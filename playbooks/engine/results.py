"""Scored rollouts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from playbooks.domain.calls import Fault
from playbooks.domain.evidence import Answer, FieldScore, Score, ScoreChange, Scores
from playbooks.domain.examples import Example, Split
from playbooks.domain.statistics import paired_change
from playbooks.domain.text import clip
from playbooks.engine.contracts import Reply
from playbooks.engine.metrics import Grade

FIELDS_LISTED = 40


@dataclass(frozen=True, slots=True)
class Attempt:
    reply: Reply
    grade: Grade


@dataclass(slots=True)
class Result:
    """One example, with each run's reply and grade."""

    example: Example
    attempts: tuple[Attempt, ...]
    passes_at: Fraction = Fraction(7, 10)
    prompt_key: str = ""  # equal for equal prompts, and for their replicates
    bullet_ids: tuple[str, ...] = ()  # that were served
    mean: Fraction = field(init=False)
    failed: bool = field(init=False)

    def __post_init__(self) -> None:
        first, *others = (attempt.grade.score for attempt in self.attempts)
        self.mean = total([first, *others]) / len(self.attempts) if others else first
        self.failed = self.mean < self.passes_at

    @property
    def worst(self) -> Attempt:
        return min(self.attempts, key=lambda attempt: attempt.grade.score)

    @property
    def is_excluded(self) -> bool:
        """Whether the server refused the input, as it would for a teacher too."""
        reply = self.worst.reply
        is_filtered = reply.fault is Fault.REFUSED and not reply.output
        return is_filtered or reply.fault in (Fault.REJECTED, Fault.TOO_LONG)

    def answers(self, longest: int) -> tuple[Answer, ...]:
        return tuple(
            Answer(
                output=clip(attempt.reply.output, longest),
                score=float(attempt.grade.score),
                note=attempt.grade.note,
                failed=attempt.grade.score < self.passes_at,
            )
            for attempt in self.attempts
        )


def total(fractions: Iterable[Fraction]) -> Fraction:
    """Sum fractions faster than `sum`, which reduces one at each of many thousand steps."""
    counts = Counter(map(Fraction.as_integer_ratio, fractions))
    return sum((Fraction(n * top, bottom) for (top, bottom), n in counts.items()), Fraction())


def of_split(results: Sequence[Result], split: Split) -> list[Result]:
    return [result for result in results if result.example.split is split]


def mean(results: Sequence[Result]) -> Fraction:
    return total(result.mean for result in results) / max(len(results), 1)


def score(results: Sequence[Result]) -> Score:
    runs = list(zip(*(result.attempts for result in results), strict=True))
    points = [total([attempt.grade.score for attempt in run]) for run in runs]
    fields, whole = _field_scores(results), None
    if fields:
        whole = sum(attempt.grade.score == 1 for run in runs for attempt in run) / len(runs)
    return Score(
        points=float(total(points) / max(len(runs), 1)),
        count=len(results),
        runs=tuple(map(float, points)),
        fields=fields,
        wholly_right=whole,
        unread=sum(attempt.grade.is_unread for run in runs for attempt in run),
    )


def _field_scores(results: Sequence[Result]) -> tuple[FieldScore, ...]:
    """Score the commonest fields, in the answers' order. A run with no answer has none right."""
    counts: Counter[str] = Counter()
    points: dict[str, float] = defaultdict(float)
    alike = Counter(tuple([a.grade.fields for a in result.attempts]) for result in results)
    for runs, times in alike.items():
        graded = [one for run in runs for one in run]
        for name in dict(graded):
            counts[name] += times
        for name, fault in graded:
            points[name] += 0 if fault else times / len(runs)
    listed = dict(counts.most_common(FIELDS_LISTED))
    return tuple(
        FieldScore(name=name, points=points[name], count=count)
        for name, count in counts.items()
        if name in listed
    )


def scores(results: Sequence[Result]) -> Scores:
    test = of_split(results, Split.TEST)
    return Scores(
        train=score(of_split(results, Split.TRAIN)),
        validation=score(of_split(results, Split.VALIDATION)),
        test=score(test) if test else None,
    )


def change(before: Sequence[Result], after: Sequence[Result]) -> ScoreChange | None:
    """Return the mean change in score, with its interval. Each distinct input counts once."""
    moves: dict[str, list[Fraction]] = defaultdict(list)
    for was, now in zip(before, after, strict=True):
        moves[was.example.input_key].append(now.mean - was.mean)
    return paired_change([float(total(moved) / len(moved)) for moved in moves.values()])
