"""Trying a round's ops together, keeping those that fix something, and checking them for harm."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from playbooks.engine.attribution import answers_differ
from playbooks.engine.comparison import Comparison, Pair
from playbooks.engine.draws import Results
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import Result, total
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.tracing import Traced, Tracer, gains_in

FEWEST_UNFIXED = 12  # traced, of the examples that went from one wrong answer to another
UNMASKINGS = 2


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
        self.traced: Traced = defaultdict(dict)
        self.harmful: dict[int, Comparison] = {}  # by number; these were rolled back
        self.idle: list[Candidate] = []  # left out, as no train example was seen to need them
        self._tracer = Tracer(measurer, base, candidates, self.traced)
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

    def keep_what_helps(self, allowance: float) -> bool:
        """Run the failing examples, and keep only the ops behind a gain. False if there is none.

        An op that turns one wrong answer into another may be overruling a true one, so the others
        are tried again without it.
        """
        until, drafted = self._sampler.asked + allowance, self._tracer.candidates
        places = [place for place, result in self._before.items() if result.mean < 1]
        for _ in range(1 + UNMASKINGS):
            gains, suspects = self._run(places, confirm_gains=bool(self._base.candidates))
            self._fixed.update(place for place in gains if not self.results[place].failed)
            self._tracer.trace_gains(gains, (until - self._sampler.asked) * 0.75)
            if not (idle := [one for one in self._tracer.candidates if not self._helps(one)]):
                break
            found = self._tracer.trace(self._sample_of(suspects), (until - self._sampler.asked) / 2)
            overruling = [
                one for one in idle if one.number in found and not gains_in(self.traced[one.number])
            ]
            self._leave_out(overruling)
            if not overruling or len(overruling) == len(idle):
                break
            places = list(suspects)
        self._leave_out([one for one in self._tracer.candidates if not self._helps(one)])
        self.idle = [one for one in drafted if one not in self._tracer.candidates]
        return bool(self._tracer.candidates)

    def run_all(self) -> int:
        """Run every example, and return how many have gone wrong, or wrong in a new way."""
        _, self._suspects = self._run(self._before, confirm_gains=False)
        return len(self._suspects)

    def roll_back_harm(self, allowance: float) -> None:
        """Take out the ops that, in new draws, lose as much as they were seen to gain."""
        found = self._tracer.trace(self._sample_of(self._suspects), allowance / 2)
        comparisons = {}
        for candidate in self._tracer.candidates:
            pairs = found.get(candidate.number, {})
            if places := [place for place, pair in pairs.items() if not _is_gain(*pair)]:
                without = self._tracer_without([candidate]).proposal.content
                comparisons[candidate.number] = Comparison(without, self.proposal.content, places)
        self._sampler.confirm(list(comparisons.values()), "Checking changes that may do harm")
        for number, comparison in comparisons.items():
            gains = {place: self.traced[number][place] for place in gains_in(self.traced[number])}
            self.traced[number] = {**gains, **comparison.moves.by_place}
            if comparison.moves.broken and total(self.traced[number].values()) <= 0:
                self.harmful[number] = comparison
        if self.harmful:
            self._leave_out([one for one in self._tracer.candidates if one.number in self.harmful])
            touched = {
                *self._suspects,
                *(p for number in self.harmful for p in self.traced[number]),
            }
            known = {place: self.results[place] for place in sorted(touched)}
            self.results |= self._sampler.rerun(self.proposal.content, known, self._step)

    def _helps(self, candidate: Candidate) -> bool:
        """Rewording or removing one of the draft's own bullets must help too."""
        return not self._measurer.train.isdisjoint(gains_in(self.traced[candidate.number]))

    def _tracer_without(self, some: Collection[Candidate]) -> Tracer:
        others = [one for one in self._tracer.candidates if one not in some]
        return Tracer(self._measurer, self._base, others, self.traced)

    def _leave_out(self, some: Collection[Candidate]) -> None:
        if some:
            self._tracer = self._tracer_without(some)

    def _run(
        self, places: Iterable[int], *, confirm_gains: bool
    ) -> tuple[dict[int, Pair], dict[int, Pair]]:
        """The gains and the suspects at these places. A suspect must show in a new draw too."""
        content, known = self.proposal.content, {place: self.results[place] for place in places}
        results = self._sampler.rerun(content, known, self._step)
        pairs = {p: (self._before[p], now) for p, now in results.items() if p not in self._doubted}
        gains = {place: pair for place, pair in pairs.items() if _is_gain(*pair)}
        suspects = {place: pair for place, pair in pairs.items() if _is_suspect(*pair)}
        unsure = self._sample_of(suspects) | {p: suspects[p] for p in suspects if p in self._fixed}
        unsure |= gains if confirm_gains else {}
        for place, pair in self._redraw(unsure).items():
            if place in suspects and not _is_suspect(*pair):
                del suspects[place]
                results[place] = pair[1]
            if confirm_gains and place in gains and not _is_gain(*pair):
                del gains[place]
        self.results |= results
        return gains, {place: pair for place, pair in suspects.items() if place in unsure}

    def _redraw(self, pairs: dict[int, Pair]) -> dict[int, Pair]:
        """A new draw of these pairs. What was right before the round is not drawn again."""
        if self._sampler.is_steady or not pairs:
            return pairs
        doubtful = [place for place, (was, now) in pairs.items() if now.mean >= was.mean]
        sides = [(self._base.content, doubtful), (self.proposal.content, pairs)]
        was, now = self._sampler.draw(sides, self._step, self._sampler.new_replicate())
        return {place: (was.get(place, pairs[place][0]), now[place]) for place in pairs}

    def _sample_of(self, suspects: dict[int, Pair]) -> dict[int, Pair]:
        """All that were broken, and some that only changed: prose changes every time."""
        places = self._measurer.shuffled(suspects)
        broken = [p for p in places if suspects[p][1].mean < suspects[p][0].mean]
        unfixed = [p for p in places if suspects[p][1].mean >= suspects[p][0].mean]
        most = max(FEWEST_UNFIXED, len(self._before) // 10)
        return {place: suspects[place] for place in (*broken, *unfixed[:most])}


def _is_gain(was: Result, now: Result) -> bool:
    return now.mean > was.mean


def _is_suspect(was: Result, now: Result) -> bool:
    """Broken, or wrong in a new way, which is all that shows of an op that overrules a true one."""
    if marks := dict(was.worst.grade.fields):  # other fields' gains can hide the loss of one
        return any(fault and fault != marks.get(name) for name, fault in now.worst.grade.fields)
    return now.mean < was.mean or (now.mean == was.mean and now.failed and answers_differ(was, now))
