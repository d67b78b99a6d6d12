"""The one owner of measuring: a job's draws, the examples it has exposed, and its error budget."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from playbooks.domain.bullets import Content
from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.examples import Example, Split
from playbooks.domain.statistics import discovery_level
from playbooks.domain.text import counted
from playbooks.engine.comparison import Pair, PairedComparison
from playbooks.engine.draws import Results, Sampler
from playbooks.engine.gate import Gate, Thresholds
from playbooks.engine.results import Result
from playbooks.engine.rollouts import Rollouts

SMALLEST_BATCH = 16
BATCHES = 8
PROBED, MOST_DIFFERING = 32, 6  # borrowed answers that are drawn again, and those that may differ


@dataclass(frozen=True)
class GateResult:
    """A change that has been through the gate."""

    evidence: Evidence
    results: Results  # with the change
    validation_change: Fraction

    @property
    def passed(self) -> bool:
        return self.evidence.verdict is not Verdict.REJECTED


class Measurer:
    """Measures changes. An example's "place" is its index in `examples`, where test comes last.

    The draws that choose what to look at are never evidence. That is drawn anew on both sides,
    unless the student has been seen to be steady.
    """

    def __init__(
        self,
        rollouts: Rollouts,
        examples: Sequence[Example],
        *,
        limit: float = math.inf,
        is_pooled: bool = False,
    ) -> None:
        self.rollouts = rollouts
        self.examples = sorted(examples, key=lambda example: example.split is Split.TEST)
        self.sampler = Sampler(rollouts, self.examples, limit)
        self.gated = range(sum(example.split is not Split.TEST for example in examples))
        self.test = range(len(self.gated), len(examples))
        self.train, self.validation = frozenset(self.gated), list[int]()
        if not is_pooled:
            self.hold_validation_out()
        self.exposed: set[str] = set()  # the keys of the inputs that an op's author has seen
        self.comparisons = 0  # that share the job's false discoveries
        self._reported: set[str] = set()
        self._p_values: list[float] = []
        self._drift = Fraction()

    def hold_validation_out(self) -> None:
        """Keep the dataset's own splits. Pooled examples that were exposed stay so."""
        self.train = frozenset(p for p in self.gated if self.examples[p].split is Split.TRAIN)
        self.validation = [place for place in self.gated if place not in self.train]

    def baseline(self, content: Content, step: str, *, may_borrow: bool = False) -> Results:
        """Score train and validation. Borrowed answers are used only if a sample still holds."""
        results = self.sampler.baseline(content, self.gated, step, may_borrow=may_borrow)
        borrowed = [p for p, result in results.items() if result.worst.reply.is_borrowed]
        if not borrowed or self.rollouts.student.is_pinned:
            return results
        replicate, probed = self.sampler.new_replicate(), self.shuffled(borrowed)[:PROBED]
        (now,) = self.sampler.draw([(content, probed)], step, replicate)
        differing = sum(now[place].mean != results[place].mean for place in probed)
        if differing * PROBED > MOST_DIFFERING * len(probed):
            now |= self.sampler.draw([(content, borrowed)], step, replicate)[0]
        return results | now

    def shuffled(self, places: Collection[int]) -> list[int]:
        """Order places by their inputs' hashes: unlike the file, and the same every time."""
        return sorted(places, key=lambda place: self.examples[place].input_key)

    def is_unseen(self, place: int) -> bool:
        return self.examples[place].input_key not in self.exposed

    def newly_exposed(self) -> tuple[str, ...]:
        """Return the keys of the inputs that were exposed since the last call."""
        keys = self.exposed - self._reported
        self._reported |= keys
        return tuple(sorted(keys))

    def gate(
        self, base: Results, thresholds: Thresholds, exposed: Collection[str] | None = None
    ) -> Gate:
        exposed = self.exposed if exposed is None else exposed
        return Gate([base[p] for p in self.gated], self.train, exposed, thresholds, self._drift)

    def judge(self, gate: Gate, comparison: PairedComparison) -> Evidence:
        """Put a confirmed comparison through the gate, and charge it to the error budget."""
        is_sure = self.sampler.is_steady or comparison.gains_beyond_noise
        evidence = gate.judge(comparison.pairs, is_beyond_noise=is_sure)
        if evidence.verdict is not Verdict.REJECTED and evidence.p_value is not None:
            self._p_values.append(evidence.p_value)
        return evidence

    def graded(self, evidence: Evidence, at_least: int = 0) -> Evidence:
        """Weak evidence becomes verified if it stands out among all of the job's comparisons.

        Before the job's end, `at_least` is the most comparisons that it may come to make.
        """
        comparisons = max(self.comparisons, at_least, 1)
        level, p_value = discovery_level(self._p_values, comparisons), evidence.p_value
        is_verified = evidence.verdict is Verdict.WEAK and p_value is not None and p_value <= level
        verdict = Verdict.VERIFIED if is_verified else evidence.verdict
        return evidence.model_copy(update={"verdict": verdict, "comparisons": comparisons})

    def check(
        self, gate: Gate, content: Content, candidate: Content, *, step: str, stop_early: bool
    ) -> GateResult:
        """Run train and validation with one change, confirm what moved, and apply the gate."""
        sampler, base = self.sampler, dict(enumerate(gate.base))
        replicate, tried = sampler.new_replicate(), Results()
        tasks = sampler.changed(candidate, base)
        for batch in self._batches(tasks, base) if stop_early else [list(tasks)]:
            if stop_early and (refusal := self._early_refusal(gate, tasks, tried)):
                unrun = len(tasks) - len(tried)
                self.rollouts.budget.skipped += unrun * self.rollouts.runs
                refusal += f" That is at best: {counted(unrun, 'example')} did not need running."
                evidence = gate.judge(moved(base, tried), refusal=refusal)
                self.comparisons += 1
                return GateResult(evidence.model_copy(update={"unrun": unrun}), base, Fraction())
            tried |= sampler.score({place: tasks[place] for place in batch}, step)
        pairs = dict(sorted(moved(base, tried).items()))
        must_gain_on = self.train if gate.thresholds.needs_gain else ()
        comparison = PairedComparison(
            content, candidate, list(pairs), must_gain_on, gate.thresholds.significance
        )
        if sampler.is_steady:
            comparison.draws = {place: [pair] for place, pair in pairs.items()}
        sampler.confirm([comparison], step, replicate=replicate)
        self.comparisons += 1
        latest = {place: draws[-1][1] for place, draws in comparison.draws.items()}
        shown = {place: now for place, (_, now) in comparison.pairs.items()}
        shift = gate.validation_change(comparison.moves.by_place)
        return GateResult(self.judge(gate, comparison), base | tried | latest | shown, shift)

    def compare(self, before: Content, after: Content) -> PairedComparison:
        """Score every example on both sides, and draw those that moved again, on both sides."""
        sampler, places = self.sampler, range(len(self.examples))
        self.rollouts.progress.enter(0, 3)
        was = sampler.baseline(before, places, "Scoring what is live")
        self.rollouts.progress.enter(1, 3)
        now = dict(was)
        if differing := list(sampler.changed(after, was)):
            now |= sampler.baseline(after, differing, "Scoring the candidate")
        self.rollouts.progress.enter(2, 3)
        comparison = PairedComparison(before, after, places)
        for place in places:
            comparison.add(place, was[place], now[place])
        sampler.confirm([comparison], "Asking again where the answers differ")
        return comparison

    def adopt(self, check: GateResult) -> Results:
        """Note that later changes go on top of this one, and return its results."""
        self._drift += check.validation_change
        return check.results

    def _early_refusal(self, gate: Gate, places: Collection[int], tried: Results) -> str:
        """The gate's refusal, if even perfect scores on the unrun examples could not pass it.

        A loss may be noise until it is confirmed, so only a steady student's losses count here.
        """
        base = gate.base
        best = {p: (tried[p].mean if p in tried else 1) - base[p].mean for p in places}
        if self.sampler.is_steady:
            return gate.refusal(best)
        return gate.refusal_on_train({p: change for p, change in best.items() if change > 0})

    def _batches(self, places: Collection[int], base: Results) -> Iterator[list[int]]:
        """Batch the places: possible gains on train, then validation, then the rest of train."""
        gainers = [p for p in places if p in self.train and base[p].mean < 1]
        others = self.shuffled(set(places).difference(gainers))
        others.sort(key=lambda place: (place in self.train, base[place].mean))
        size = max(SMALLEST_BATCH, len(others) // BATCHES)
        rest = (others[start : start + size] for start in range(0, len(others), size))
        return filter(None, (gainers, *rest))


def moved(before: Mapping[int, Result], after: Mapping[int, Result]) -> dict[int, Pair]:
    """Return the pairs of the examples in `after` whose score has changed."""
    return {p: (before[p], now) for p, now in after.items() if now.mean != before[p].mean}
