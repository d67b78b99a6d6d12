"""Leaving each op of a draft out, in new draws, and keeping those that are missed."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Outcome, Stop, Trial
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.engine.attribution import attribute
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import PairedComparison, changes_in, gains_in
from playbooks.engine.draws import Results
from playbooks.engine.gate import WITHIN_NOISE, Thresholds, why_kept
from playbooks.engine.measuring import Measurer
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.strategy import Learned
from playbooks.engine.verified_evolve.tracing import Traced

RUNS_TO_CONFIRM = 3.8  # for each example: both sides, and now and then again
RUNS_FOR_AN_OP, RUNS_FOR_A_LOSS = 32, 16
FIXES_FOR_A_LOSS = 2  # that join an op's sample with each example that it breaks
SECOND_CHANCE = 100  # runs
FEWEST_CONFIRMED = 4  # examples of an op, however little is left
IDLE = "No example is better with it than with the other changes alone."
NO_ROOM = "It helps, but less than the others, and the proposal may hold no more."
UNAFFORDED = "The budget ran out before it could be confirmed."


def fewest_to_confirm(proposal: DraftProposal, traced: Traced) -> int:
    """Return about the fewest runs that confirm these ops."""
    losses = sum(move < 0 for one in proposal.candidates for move in traced[one.number].values())
    return RUNS_FOR_AN_OP * len(proposal.candidates) + RUNS_FOR_A_LOSS * losses


class Selection:
    """Keeps the ops that pass the gate. `results` and `validation_rise` are the whole draft's."""

    def __init__(
        self,
        measurer: Measurer,
        draft: DraftProposal,
        results: Results,
        traced: Traced,
        options: JobOptions,
        validation_rise: Fraction,
    ) -> None:
        self._measurer, self._sampler = measurer, measurer.sampler
        self._draft, self._results, self._traced = draft, results, traced
        self._options, self._validation_rise = options, validation_rise
        self._evidence: dict[int, Evidence] = {}  # by number, as are the next two
        self._gains: dict[int, Fraction] = {}
        self._vetoed: set[int] = set()  # they were refused for what they break

    def run(self, learned: Learned) -> None:
        """Leave in `learned` the ops that pass the gate, and a trial for every op of the draft."""
        try:
            self._confirm(one.number for one in self._draft.candidates)
        except BudgetSpent:
            learned.stop = Stop.BUDGET if self._sampler.is_budget_tighter else learned.stop
        with suppress(BudgetSpent):
            learned.train = self._restore_what_is_missed()
        learned.proposal = self._kept
        learned.trials = self._trials()

    @property
    def _kept(self) -> DraftProposal:
        best_first = sorted(self._gains, key=lambda number: -self._gains[number])
        return self._draft.only(best_first[: self._options.max_proposals])

    def _confirm(self, numbers: Iterable[int]) -> None:
        """Leave each of these out of a playbook that holds them all, and those kept so far."""
        numbers, measurer = list(numbers), self._measurer
        context = self._draft.only({*numbers, *self._gains})
        most = self._most_examples(numbers)
        comparisons = {
            number: PairedComparison(
                context.without(number).content,
                context.content,
                self._examples_of(number, most),
                # Only its fixes must be beyond noise. The gate then weighs its losses against them.
                measurer.train.intersection(gains_in(self._traced[number])),
            )
            for number in numbers
        }
        try:
            step = "Leaving out each change in turn"
            self._sampler.confirm(list(comparisons.values()), step, measurer.is_unseen)
        finally:
            for number, comparison in comparisons.items():
                if comparison.draws:
                    self._judge(number, comparison)

    def _most_examples(self, numbers: Collection[int]) -> int:
        """The most of one op's examples that the runs that are left can confirm for all."""
        sizes = [len(self._traced[number]) for number in numbers]
        left, train = self._sampler.left, len(self._measurer.train)
        room = max(left - train * 1.2, left / 2) / RUNS_TO_CONFIRM
        most = max(sizes, default=0)
        while most > FEWEST_CONFIRMED and sum(min(size, most) for size in sizes) > room:
            most = most * 9 // 10
        return most

    def _examples_of(self, number: int, most: int) -> list[int]:
        """Choose up to `most` examples that the op may break, and at least as many that it may fix.

        Train gets enough fixes to pass a sign test in one draw. Each loss brings more fixes of its
        split, as the losses would otherwise be weighed against only a few of the fixes.
        """
        moves = self._traced[number]
        places = self._measurer.shuffled(moves)
        fixed = [place for place in places if moves[place] > 0]
        train = [place for place in fixed if place in self._measurer.train]
        held_out = [place for place in fixed if place not in self._measurer.train]
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(train, held_out))
        broken = sorted((p for p in places if moves[p] <= 0), key=lambda place: moves[place])
        chosen = [*broken[:most], *[p for p in in_turn if p is not None][:most]]
        chosen += [place for place in train[:FEWEST_FIXES] if place not in chosen]
        losses = Counter(place in self._measurer.train for place in chosen if moves[place] < 0)
        for own, is_train in ((train, True), (held_out, False)):
            chosen += [p for p in own if p not in chosen][: FIXES_FOR_A_LOSS * losses[is_train]]
        return chosen

    def _judge(self, number: int, comparison: PairedComparison) -> None:
        measurer, thresholds = self._measurer, Thresholds.of(self._options)
        on_train = [place for place in self._traced[number] if place in measurer.train]
        drawn = sum(place in comparison.draws for place in on_train)
        share = Fraction(drawn, max(len(on_train), 1))
        if thresholds.min_gain:  # only this share of its gain can have been seen
            thresholds = replace(thresholds, min_gain=thresholds.min_gain * share)
        # A draft's fall may be noise or another op's doing, so it is held against no op.
        drift = max(self._validation_rise, Fraction())
        gate = replace(measurer.gate(self._results, thresholds), drift=drift)
        measurer.comparisons += 1
        is_sample = share < 1 or not self._sampler.is_steady
        more = {"left_out": True, "is_sample": is_sample, "examples_needed": None}
        evidence = measurer.judge(gate, comparison).model_copy(update=more)
        if evidence.refusal == WITHIN_NOISE and comparison.unsettled(measurer.is_unseen):
            evidence = evidence.model_copy(update={"refusal": UNAFFORDED})
        self._evidence[number] = evidence
        moves = comparison.moves
        if evidence.verdict is not Verdict.REJECTED:
            self._gains[number] = moves.net * len(self._traced[number]) / len(comparison.draws)
        elif moves.broken and (moves.net < 0 or comparison.gains_beyond_noise):
            self._vetoed.add(number)

    def _restore_what_is_missed(self) -> Results | None:
        """Run train with the kept ops alone, and give the others a second chance at what is lost.

        Of two ops that cover for each other, neither is missed while the other is there, and nor is
        one that a harmful op overruled. Returns the train results, if all were run and hold.
        """
        sampler, kept, step = self._sampler, self._kept, "Trying the changes that passed"
        held = {one.number for one in kept.candidates}
        spare = [
            one for one in self._draft.candidates if one.number not in {*self._gains, *self._vetoed}
        ]
        if not (held or any(self._traced[one.number] for one in spare)):
            return None
        train = self._measurer.train
        is_whole = sampler.left >= len(train) + (SECOND_CHANCE if spare else 0)
        size = None if is_whole else max(int(sampler.left / 3), 0)
        sample = self._measurer.shuffled(train)[:size]
        traced = {place for one in spare for place in self._traced[one.number]}
        places = sorted({*sample, *traced.intersection(train)})
        (results,) = sampler.draw([(kept.content, places)], step, sampler.next_draw())
        if spare and len(held) < self._options.max_proposals:
            with suppress(BudgetSpent):
                self._confirm(self._behind_losses(kept, spare, results))
        return results if is_whole and self._kept.candidates == kept.candidates else None

    def _behind_losses(
        self, kept: DraftProposal, spare: list[Candidate], results: Results
    ) -> list[int]:
        """Return the numbers of the spare ops that win back examples, and note those examples."""
        sampler, step = self._sampler, "Looking for changes that are missed"
        held = [one.number for one in kept.candidates]

        def with_first(count: int) -> DraftProposal:
            return self._draft.only({*held, *(one.number for one in spare[:count])})

        masked = {place for one in spare for place in gains_in(self._traced[one.number])}
        lost = [
            place
            for place, now in results.items()
            if now.mean < (1 if place in masked else self._results[place].mean)
        ]
        sides = [(kept.content, lost), (with_first(len(spare)).content, lost)]
        before, after = sampler.draw(sides, step, sampler.next_draw())
        pairs = {p: (before[p], after[p]) for p in lost if after[p].mean > before[p].mean}
        found = attribute(
            sampler,
            lambda count: with_first(count).content,
            len(spare),
            pairs,
            step=step,
            call_limit=sampler.left / 2,
        )
        changes = {spare[index].number: changes_in(own) for index, own in found.items()}
        numbers = {number: moves for number, moves in changes.items() if gains_in(moves)}
        for number, moves in numbers.items():
            self._traced[number] |= moves
        return list(numbers)

    def _trials(self) -> list[Trial]:
        """Return a trial for each op. The kept ones come first, in the proposal's order."""
        assumed, kept = self._draft.start.snapshot.assumed, self._kept.candidates
        trials = []
        for position, candidate in enumerate(kept, 1):
            beside = tuple(other for other in range(1, len(kept) + 1) if other != position)
            evidence = self._measurer.graded(self._evidence[candidate.number])
            evidence = evidence.model_copy(
                update={"assumed": assumed.model_copy(update={"beside": beside})}
            )
            trials.append(candidate.trial(Outcome.KEPT, why_kept(evidence), evidence))
        for candidate in self._draft.candidates:
            if candidate not in kept:
                evidence = self._refusal(candidate.number).model_copy(update={"assumed": assumed})
                trials.append(candidate.trial(Outcome.REFUSED, evidence.refusal, evidence))
        return trials

    def _refusal(self, number: int) -> Evidence:
        if (evidence := self._evidence.get(number)) is None:
            return Evidence(verdict=Verdict.REJECTED, refusal=UNAFFORDED)
        if number in self._gains:
            return evidence.model_copy(update={"refusal": NO_ROOM})
        return evidence if evidence.cases else evidence.model_copy(update={"refusal": IDLE})
