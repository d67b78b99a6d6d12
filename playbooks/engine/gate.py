"""Whether a bullet is kept, and how far its evidence can be trusted."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

from scipy.stats import binomtest

from playbooks.domain.evidence import Answer, Case, Evidence, Verdict
from playbooks.domain.examples import Split
from playbooks.domain.jobs import JobOptions
from playbooks.domain.text import clip
from playbooks.engine.results import Result, mean, of_split, scores

SIGNIFICANCE = 0.05
FEWEST_FIXES = math.ceil(-math.log2(SIGNIFICANCE))  # five fixed and none broken: p = 1/32
CASES_KEPT = 50  # of each kind; the counts always cover all
CASE_CHARS = 2000


@dataclass(frozen=True)
class Thresholds:
    min_gain: Fraction
    epsilon: Fraction

    @classmethod
    def of(cls, options: JobOptions, train_size: int) -> "Thresholds":
        """A fixed gain of 0.05 would refuse every real fix of one class on a large set."""
        gain = options.min_held_in_gain
        default = min(Fraction(1, 20), Fraction(2, train_size))
        # Through str, because the float 0.05 is a little more than one twentieth.
        return cls(default if gain is None else Fraction(str(gain)), Fraction(str(options.epsilon)))


@dataclass(frozen=True)
class _Move:
    """How one distinct input fared. Its repeats and its runs count once, together."""

    before: Result
    after: Result
    change: Fraction
    shown: bool


def judge(
    *,
    start: Sequence[Result],
    before: Sequence[Result],
    after: Sequence[Result],
    shown: Collection[str],
    thresholds: Thresholds,
) -> Evidence:
    """Compare the train and validation results without and with one bullet.

    `start` is the job's baseline; `shown` holds the input keys that the teacher has seen.
    """
    moves = _moves(before, after, shown)
    unseen = [move for move in moves if not move.shown]
    fixed = sum(move.change > 0 for move in unseen)
    broke = sum(move.change < 0 for move in unseen)
    p_value = sign_test(fixed, broke)
    refusal = _refusal(start, before, after, thresholds)
    if not refusal and broke > fixed:
        refusal = f"It broke {broke} unseen examples and fixed only {fixed}."
    grade = Verdict.VERIFIED if p_value <= SIGNIFICANCE else Verdict.WEAK
    return Evidence(
        verdict=Verdict.REJECTED if refusal else grade,
        refusal=refusal,
        fixed=fixed,
        broke=broke,
        unchanged=len(unseen) - fixed - broke,
        p_value=p_value,
        shown_fixed=sum(move.shown and move.change > 0 for move in moves),
        shown_broke=sum(move.shown and move.change < 0 for move in moves),
        before=scores(before),
        after=scores(after),
        cases=_cases(moves),
        examples_needed=_examples_needed(moves) if fixed < FEWEST_FIXES else None,
    )


def sign_test(fixed: int, broke: int) -> float:
    """The chance of doing at least this well if the bullet only flipped coins."""
    if not fixed + broke:
        return 1.0
    return float(binomtest(fixed, fixed + broke, alternative="greater").pvalue)


def _refusal(
    start: Sequence[Result], before: Sequence[Result], after: Sequence[Result], limit: Thresholds
) -> str:
    gain = mean(of_split(after, Split.TRAIN)) - mean(of_split(before, Split.TRAIN))
    if gain < limit.min_gain:
        moved = (
            f"{'rose' if gain > 0 else 'fell'} by {_points(abs(gain))}" if gain else "stood still"
        )
        return f"The train score {moved}; it had to rise by {_points(limit.min_gain)}."
    validation = mean(of_split(after, Split.VALIDATION))
    for reference, name in ((before, "the last step"), (start, "the job's start")):
        drop = mean(of_split(reference, Split.VALIDATION)) - validation
        if drop > limit.epsilon:
            return (
                f"The validation score fell {_points(drop)} below {name}; "
                f"the most allowed is {_points(limit.epsilon)}."
            )
    return ""


def _points(share: Fraction) -> str:
    number = f"{float(share * 100):.3g}"
    return f"{number} point{'' if number == '1' else 's'}"


def _moves(
    before: Sequence[Result], after: Sequence[Result], shown: Collection[str]
) -> list[_Move]:
    pairs: dict[str, list[tuple[Result, Result]]] = defaultdict(list)
    for was, now in zip(before, after, strict=True):
        pairs[was.example.input_key].append((was, now))
    moves = []
    for key, repeats in pairs.items():
        changes = [now.mean - was.mean for was, now in repeats]
        change = sum(changes, Fraction())
        clearest = changes.index(max(changes) if change > 0 else min(changes))
        moves.append(_Move(*repeats[clearest], change, key in shown))
    return moves


def _cases(moves: Sequence[_Move]) -> tuple[Case, ...]:
    unseen_first = sorted(moves, key=lambda move: move.shown)
    broken = [move for move in unseen_first if move.change < 0][:CASES_KEPT]
    fixed = [move for move in unseen_first if move.change > 0][:CASES_KEPT]
    return tuple(
        Case(
            line=move.before.example.line,
            split=move.before.example.split,
            input=clip(move.before.example.input_text, CASE_CHARS),
            expected=clip(move.before.example.expected, CASE_CHARS),
            before=_answers(move.before),
            after=_answers(move.after),
            fixed=move.change > 0,
            shown_to_teacher=move.shown,
        )
        for move in (*broken, *fixed)
    )


def _answers(result: Result) -> tuple[Answer, ...]:
    return tuple(
        Answer(output=clip(output, CASE_CHARS), score=float(score))
        for output, score in zip(result.outputs, result.scores, strict=True)
    )


def _examples_needed(moves: Sequence[_Move]) -> int | None:
    """If too few unseen inputs were left to fix, the size of a dataset that would leave enough.

    It assumes the same rate of failure, and a fifth of the rows set aside for the test split.
    """
    failing = [move for move in moves if move.before.mean < 1]
    fixable = sum(not move.shown for move in failing)
    if fixable >= FEWEST_FIXES:
        return None
    wanted = len(failing) - fixable + FEWEST_FIXES
    rows = len(moves) * wanted / max(len(failing), 1) / 0.8
    return math.ceil(rows / 10) * 10
