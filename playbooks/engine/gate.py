"""Whether a change is kept, and the evidence that it is kept on."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from playbooks.domain.evidence import Case, Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.statistics import FEWEST_FIXES, SIGNIFICANCE, sign_test
from playbooks.domain.text import clip, counted
from playbooks.engine.comparison import Pair, PairedComparison, changes_in
from playbooks.engine.results import Result, score, scores, total

CASES_KEPT = 50  # of each kind; the counts always cover all
CASE_CHARS = 2000
LARGE_TRAIN = 500  # examples, among which a lone one that is fixed is more likely mislabelled
EPSILON = 0.01  # unless the job sets its own
WITHIN_NOISE = "Its gain on train is within what this student's noise gives by chance."


@dataclass(frozen=True)
class Thresholds:
    min_gain: Fraction | None  # None: any gain beyond the student's noise
    epsilon: Fraction
    must_gain: bool = True
    significance: float = SIGNIFICANCE  # at which a gain counts as beyond noise
    may_outweigh: bool = False  # whether a larger gain can excuse one loss on validation

    @classmethod
    def of(cls, options: JobOptions) -> "Thresholds":
        gain, epsilon = options.min_held_in_gain, options.epsilon
        # Through str, because the float 0.05 is a little more than one twentieth.
        return cls(
            None if gain is None else Fraction(str(gain)),
            Fraction(str(EPSILON if epsilon is None else epsilon)),
            may_outweigh=epsilon is None,
        )

    @classmethod
    def for_shrinking(cls, options: JobOptions) -> "Thresholds":
        """Return thresholds for a change that adds no words: it may lose `epsilon` on train too."""
        epsilon = cls.of(options).epsilon
        return cls(-epsilon, epsilon, must_gain=False)

    @property
    def needs_gain(self) -> bool:
        return self.min_gain is None or self.min_gain > 0


@dataclass(frozen=True)
class Move:
    """How one distinct input fared. Its repeats and its runs count once, together."""

    before: Result
    after: Result
    change: Fraction
    is_exposed: bool


@dataclass(frozen=True)
class Gate:
    """Judges a change by the examples that it moves. All others count as they are in `base`."""

    base: Sequence[Result]
    train: Collection[int]  # places; the others are validation
    exposed: Collection[str]  # the keys of the inputs that the change's author has seen
    thresholds: Thresholds
    drift: Fraction = Fraction()  # what the job's other changes have added to validation

    def judge(
        self, pairs: Mapping[int, Pair], *, is_beyond_noise: bool = True, refusal: str = ""
    ) -> Evidence:
        """Return the evidence, as rejected or weak. Only `Measurer.graded` can verify it."""
        refusal = refusal or self.refusal(changes_in(pairs))
        if not (refusal or is_beyond_noise) and self.thresholds.needs_gain:
            refusal = WITHIN_NOISE
        moves = moves_in(pairs.values(), self.exposed)
        fixed, broke = unseen_counts(moves)
        inputs = set(self._keys)
        could_not_verify = fixed < FEWEST_FIXES and self.thresholds.must_gain
        before, after = (
            [pairs[place][side] if place in pairs else r for place, r in enumerate(self.base)]
            for side in (0, 1)
        )
        return Evidence(
            verdict=Verdict.REJECTED if refusal else Verdict.WEAK,
            refusal=refusal,
            fixed=fixed,
            broke=broke,
            unchanged=len(inputs.difference(self.exposed)) - fixed - broke,
            p_value=sign_test(fixed, broke),
            shown_fixed=sum(move.is_exposed and move.change > 0 for move in moves),
            shown_broke=sum(move.is_exposed and move.change < 0 for move in moves),
            before=scores(before),
            after=scores(after),
            cases=cases_of(moves),
            examples_needed=self._examples_needed(before) if could_not_verify else None,
            had_to_gain=self.thresholds.must_gain,
        )

    def refusal(self, changes: Mapping[int, Fraction]) -> str:
        """Why a change that moves these places' scores by so much is not kept, or nothing."""
        if refusal := self.refusal_on_train(changes):
            return refusal
        return "" if self._outweighs_its_loss(changes) else self._refusal_for_losses(changes)

    def _outweighs_its_loss(self, changes: Mapping[int, Fraction]) -> bool:
        """Whether the change would pass but for one validation example, and is worth that one.

        A true rule can have an exception, and a label can be wrong. But a gain on train may be
        memorised, so it counts only while the job's changes together raise validation.
        """
        losses = [p for p, change in changes.items() if change < 0 and p not in self.train]
        if not (self.thresholds.may_outweigh and losses):
            return False
        rest = dict(changes)
        worst = min(losses, key=rest.__getitem__)
        loss = -self.validation_change({worst: rest.pop(worst)})
        return (
            self._train_change(changes) > loss
            and self.drift + self.validation_change(changes) > 0
            and not self._refusal_for_losses(rest)
        )

    def _refusal_for_losses(self, changes: Mapping[int, Fraction]) -> str:
        epsilon, shift = self.thresholds.epsilon, self.validation_change(changes)
        for drop, name in ((-shift, "the last step"), (-shift - self.drift, "the job's start")):
            if drop > epsilon:
                return (
                    f"The validation score fell {points(drop)} below {name}; "
                    f"the most allowed is {points(epsilon)}."
                )
        # New words could just memorise what their author saw. Fewer words cannot.
        must_gain = self.thresholds.must_gain
        by_input: dict[str, Fraction] = defaultdict(Fraction)
        for place, change in changes.items():
            if not (must_gain and self._keys[place] in self.exposed):
                by_input[self._keys[place]] += change
        fixed = sum(change > 0 for change in by_input.values())
        if (broke := sum(change < 0 for change in by_input.values())) > fixed:
            noun = "unseen example" if must_gain else "example"
            return f"It broke {counted(broke, noun)} and fixed only {fixed}."
        return ""

    def refusal_on_train(self, changes: Mapping[int, Fraction]) -> str:
        gain, least = self._train_change(changes), self.thresholds.min_gain
        moved = f"{'rose' if gain > 0 else 'fell'} by {points(abs(gain))}"
        said = f"The train score {moved if gain else 'stood still'}"
        if least is None:
            if gain <= 0:
                return f"{said}; it had to rise."
            fixed = sum(change > 0 for place, change in changes.items() if place in self.train)
            if len(self.train) >= LARGE_TRAIN and fixed < 2:
                return f"It fixed only one of {len(self.train):,} train examples; that takes two."
        elif gain < least:
            rule = "it had to rise by" if self.thresholds.must_gain else "the most allowed is"
            return f"{said}; {rule} {points(abs(least))}."
        return ""

    def _train_change(self, changes: Mapping[int, Fraction]) -> Fraction:
        own = (change for place, change in changes.items() if place in self.train)
        return total(own) / max(len(self.train), 1)

    def validation_change(self, changes: Mapping[int, Fraction]) -> Fraction:
        own = (change for place, change in changes.items() if place not in self.train)
        return total(own) / max(len(self.base) - len(self.train), 1)

    @cached_property
    def _keys(self) -> list[str]:
        return [result.example.input_key for result in self.base]

    def _examples_needed(self, before: Sequence[Result]) -> int | None:
        """If too few unseen inputs were left to fix, the size of a dataset that would leave enough.

        It assumes the same rate of failure, and a fifth of the rows held out for the test split.
        """
        failing = {result.example.input_key for result in before if result.mean < 1}
        fixable = len(failing.difference(self.exposed))
        if fixable >= FEWEST_FIXES:
            return None
        wanted = len(failing) - fixable + FEWEST_FIXES
        return math.ceil(len(set(self._keys)) * wanted / max(len(failing), 1) / 0.8 / 10) * 10


class UnseenResults:
    """What drawn comparisons show on the inputs that are not exposed.

    Scores come from each example's first draw, and counts from the moves that held.
    """

    def __init__(self, comparisons: Sequence[PairedComparison], exposed: Collection[str]) -> None:
        first = [draws[0] for one in comparisons for draws in one.draws.values()]
        first = [pair for pair in first if pair[0].example.input_key not in exposed]
        self.before, self.after = [was for was, _ in first], [now for _, now in first]
        moves = moves_in((pair for one in comparisons for pair in one.pairs.values()), exposed)
        self.moves = [move for move in moves if not move.is_exposed]
        self.fixed, self.broke = unseen_counts(moves)

    def fields(self) -> dict[str, Any]:
        """Return the fields that a check's result and a proposal's evidence both hold."""
        counts = {"fixed": self.fixed, "broke": self.broke, "cases": cases_of(self.moves)}
        return counts | {"before": score(self.before), "after": score(self.after)}


def unseen_counts(moves: Sequence[Move]) -> tuple[int, int]:
    """How many unseen inputs were fixed, and how many broken."""
    changes = [move.change for move in moves if not move.is_exposed]
    return sum(change > 0 for change in changes), sum(change < 0 for change in changes)


def points(share: Fraction) -> str:
    number = f"{float(share * 100):.3g}"
    return f"{number} point{'' if number == '1' else 's'}"


def moves_in(pairs: Iterable[Pair], exposed: Collection[str]) -> list[Move]:
    by_input: dict[str, list[Pair]] = defaultdict(list)
    for was, now in sorted(pairs, key=lambda pair: pair[0].example.line):
        if was.mean != now.mean:
            by_input[was.example.input_key].append((was, now))
    moves = []
    for key, repeats in by_input.items():
        changes = [now.mean - was.mean for was, now in repeats]
        change = total(changes)
        clearest = changes.index(max(changes) if change > 0 else min(changes))
        moves.append(Move(*repeats[clearest], change, key in exposed))
    return moves


def cases_of(moves: Sequence[Move]) -> tuple[Case, ...]:
    unseen_first = sorted(moves, key=lambda move: move.is_exposed)
    broken = [move for move in unseen_first if move.change < 0][:CASES_KEPT]
    fixed = [move for move in unseen_first if move.change > 0][:CASES_KEPT]
    return tuple(
        Case(
            line=move.before.example.line,
            split=move.before.example.split,
            input=clip(move.before.example.input_text, CASE_CHARS),
            expected=clip(move.before.example.expected, CASE_CHARS),
            before=move.before.answers(CASE_CHARS),
            after=move.after.answers(CASE_CHARS),
            fixed=move.change > 0,
            shown_to_teacher=move.is_exposed,
            key=move.before.example.input_key,
        )
        for move in (*broken, *fixed)
    )


def why_kept(evidence: Evidence) -> str:
    if evidence.left_out:
        lost, won = evidence.fixed + evidence.shown_fixed, evidence.broke + evidence.shown_broke
        least = "at least " if evidence.is_sample else ""
        return (
            f"Without this, {least}{counted(lost, 'example')} {'goes' if lost == 1 else 'go'} "
            f"wrong and {won or 'none'} right; {evidence.fixed or 'none'} of them unseen."
        )
    strength = "more than" if evidence.verdict is Verdict.VERIFIED else "no more than"
    return (
        f"It passed the gate. Among unseen examples it fixed {evidence.fixed} and broke "
        f"{evidence.broke}, which is {strength} chance would explain."
    )
