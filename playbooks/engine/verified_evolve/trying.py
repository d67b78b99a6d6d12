"""Trying a round's ops together, keeping those that fix something, and checking them for harm."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from playbooks.engine.attribution import answers_differ
from playbooks.engine.comparison import Pair, PairedComparison, gains_in
from playbooks.engine.draws import Results
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import Result, total
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.tracing import Tracer

HARM_CHECKS = 3  # one harmful op can hide another
BEYOND_ITS_GAINS = 2  # examples that an op may break, which are drawn again
FEWEST_UNFIXED = 12  # traced, of the examples that went from one wrong answer to another


class RoundTrial:
    """One round's ops on top of the proposal so far, on the examples that `before` holds.

    Nothing here is evidence. It chooses the ops to confirm, and the examples to confirm them on.
    """

    def __init__(
        self,
        measurer: Measurer,
        base: DraftProposal,
        before: Results,
        candidates: Sequence[Candidate],
        *,
        doubted: Collection[int],
        step: str,
    ) -> None:
        self._measurer, self._sampler, self._step = measurer, measurer.sampler, step
        self._base, self._before, self._doubted = base, before, doubted
        self.results = dict(before)  # under `proposal`, once `run_all` has been called
        self.harmful: dict[int, PairedComparison] = {}  # by number; these were rolled back
        self.idle: list[Candidate] = []  # left out, as no train example was seen to need them
        self._tracer = Tracer(measurer, base, candidates)
        self.traced = self._tracer.traced
        self._fixed: set[int] = set()  # by the round's ops all together
        self._suspects: dict[int, Pair] = {}

    @property
    def proposal(self) -> DraftProposal:
        return self._tracer.proposal

    @property
    def misses_idle_ops(self) -> bool:
        """Whether train examples fail that were right before, or with all of the round's ops."""
        right = self._fixed | {p for p, result in self._before.items() if not result.failed}
        return any(self.results[p].failed for p in right & self._measurer.train)

    def keep_what_helps(self, call_limit: float) -> bool:
        """Run the failing examples, and keep only the ops behind a gain. False if there is none."""
        places = [place for place, result in self._before.items() if result.mean < 1]
        self._run(places)
        gains = self._gains()
        if self._base.candidates:  # most of what still fails after a round is noise
            gains = {p: gains[p] for p, pair in self._redraw(gains).items() if _is_gain(*pair)}
        self._fixed = {place for place in gains if not self.results[place].failed}
        self._tracer.try_quoted({p: r for p, r in self._before.items() if p not in self._doubted})
        self._tracer.trace_gains(gains, call_limit)
        self.idle = [one for one in self._tracer.candidates if not self._helps(one)]
        self._tracer.leave_out(self.idle)
        return bool(self._tracer.candidates)

    def run_all(self) -> int:
        """Run every example, and count those that have gone wrong, or wrong in a new way.

        Such a suspect must show in a new draw too.
        """
        self._run(self._before)
        self._suspects = {}
        suspects = {place: pair for place, pair in self._pairs().items() if _is_suspect(*pair)}
        unsure = self._sample_of(suspects) | {p: suspects[p] for p in suspects if p in self._fixed}
        for place, pair in self._redraw(unsure).items():
            if _is_suspect(*pair):
                self._suspects[place] = suspects[place]
            else:
                self.results[place] = pair[1]
        return len(self._suspects)

    def trace_gains(self, call_limit: float) -> None:
        """Trace the gains that only show now that other ops are out."""
        # After the first round, what is left to trace is mostly noise.
        self._tracer.trace_gains(self._gains(), 0 if self._base.candidates else call_limit)

    def roll_back_harm(self, call_limit: float) -> None:
        """Take out the ops that, in new draws, lose as much as they were seen to gain."""
        until = self._sampler.asked + call_limit
        for _ in range(HARM_CHECKS):
            blamed = self._tracer.trace_losses(self._suspects, until - self._sampler.asked)
            if not (harmful := self._confirmed_harm(blamed)):
                return
            self.harmful |= harmful
            self._tracer.leave_out([c for c in self._tracer.candidates if c.number in harmful])
            self._run(sorted({*self._suspects, *(p for n in harmful for p in self.traced[n])}))
            pairs = self._pairs()
            self._suspects = {p: pairs[p] for p in self._suspects if _is_suspect(*pairs[p])}

    def _confirmed_harm(self, blamed: Mapping[int, list[int]]) -> dict[int, PairedComparison]:
        comparisons = {}
        for candidate in self._tracer.candidates:
            if places := blamed.get(candidate.number):
                most = len(gains_in(self.traced[candidate.number])) + BEYOND_ITS_GAINS
                without = self._tracer.without(candidate).content
                comparison = PairedComparison(without, self.proposal.content, places[:most])
                comparisons[candidate.number] = comparison
        self._sampler.confirm(list(comparisons.values()), "Checking changes that may do harm")
        harmful = {}
        for number, comparison in comparisons.items():
            gains = {place: self.traced[number][place] for place in gains_in(self.traced[number])}
            self.traced[number] = {**gains, **comparison.moves.by_place}
            if comparison.moves.broken and total(self.traced[number].values()) <= 0:
                harmful[number] = comparison
        return harmful

    def _helps(self, candidate: Candidate) -> bool:
        """Whether the op fixes a train example, as even a revision of the draft's own must."""
        return not self._measurer.train.isdisjoint(gains_in(self.traced[candidate.number]))

    def _run(self, places: Iterable[int]) -> None:
        known = {place: self.results[place] for place in places}
        self.results |= self._sampler.rerun(self.proposal.content, known, self._step)

    def _gains(self) -> dict[int, Pair]:
        return {place: pair for place, pair in self._pairs().items() if _is_gain(*pair)}

    def _pairs(self) -> dict[int, Pair]:
        places = (place for place in self._before if place not in self._doubted)
        return {place: (self._before[place], self.results[place]) for place in places}

    def _redraw(self, pairs: dict[int, Pair]) -> dict[int, Pair]:
        """Draw these pairs again. The side before the round is kept where it scored higher."""
        if self._sampler.is_steady or not pairs:
            return pairs
        doubtful = [place for place, (was, now) in pairs.items() if now.mean >= was.mean]
        sides = [(self._base.content, doubtful), (self.proposal.content, pairs)]
        was, now = self._sampler.draw(sides, self._step, self._sampler.new_replicate())
        return {place: (was.get(place, pairs[place][0]), now[place]) for place in pairs}

    def _sample_of(self, suspects: dict[int, Pair]) -> dict[int, Pair]:
        """Return all that were broken, and some that only changed, as prose does every time."""
        places = self._measurer.shuffled(suspects)
        broken = [p for p in places if suspects[p][1].mean < suspects[p][0].mean]
        unfixed = [p for p in places if suspects[p][1].mean >= suspects[p][0].mean]
        most = max(FEWEST_UNFIXED, len(self._before) // 10)
        return {place: suspects[place] for place in (*broken, *unfixed[:most])}


def _is_gain(was: Result, now: Result) -> bool:
    return now.mean > was.mean


def _is_suspect(was: Result, now: Result) -> bool:
    """Whether it is broken, or wrong in a new way, as when an op overrules a true one."""
    if faults := dict(was.worst.grade.fields):  # other fields' gains can hide the loss of one
        return any(fault and fault != faults.get(name) for name, fault in now.worst.grade.fields)
    return now.mean < was.mean or (now.mean == was.mean and now.failed and answers_differ(was, now))
