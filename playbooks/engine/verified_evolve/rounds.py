"""Drafting broadly, trying the draft as a whole, and letting the teacher repair it."""

from collections import defaultdict
from collections.abc import Sized
from contextlib import suppress
from typing import Any

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.jobs import Outcome, Round, Stop, Trial
from playbooks.domain.text import clip, counted
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import changes_in, gains_in
from playbooks.engine.excerpts import both_ends
from playbooks.engine.measuring import moved
from playbooks.engine.results import scores, total
from playbooks.engine.verified_evolve.drafting import CannotList
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.screening import DroppedOp, Screened
from playbooks.engine.verified_evolve.selection import (
    IDLE,
    UNAFFORDED,
    Selection,
    fewest_to_confirm,
)
from playbooks.engine.verified_evolve.strategy import Learned, Strategy
from playbooks.engine.verified_evolve.tracing import Traced
from playbooks.engine.verified_evolve.trying import RoundTrial

SPARE_OPS = 3  # times the room in the proposal, that a round of several requests may draft
TRACING_SHARE = 0.4  # of the runs that can be spared, that one step may spend on tracing
PASSES_A_REPAIR = 1.4  # the fewest that a round after the first needs
FEWEST_FOR_HARM = 200  # runs that tracing losses may take, however few can be spared
CASES_SHOWN = 2  # to the teacher, of those that a rolled-back op broke


class Rounds(Strategy):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._traced: Traced = defaultdict(dict)
        self._rounds: list[Round] = []
        self._harmful: list[Trial] = []
        self._spare: list[Candidate] = []  # drafted, and left out for want of a gain
        self._waiting: list[Candidate] = []  # those of them that the last draft may be missing
        self._unjudged: list[Candidate] = []  # those of them whose round was cut short
        self._dropped: list[DroppedOp] = []
        self._held_back = 0  # runs

    def run(self) -> Learned:
        """Run the rounds and select the ops. Raises CannotList if there is no first draft."""
        measurer, baseline = self._measurer, self._results
        stop = self._grow()
        learned = Learned(self._proposal, stop, rounds=self._rounds)
        if self._options.verify:
            self._progress.enter(self._options.max_rounds + 1, self._options.max_rounds + 3)
            gate = measurer.gate(baseline, self._thresholds)
            rise = gate.validation_change(changes_in(moved(baseline, self._results)))
            selection = Selection(
                measurer, self._proposal, self._results, self._traced, self._options, rise
            )
            selection.run(learned)
            learned.looks = max(sum(one.kept for one in self._rounds), 1)
        else:
            learned.trials = [self._unverified(one) for one in self._proposal.candidates]
        learned.trials += [*self._left_out(), *(one.trial(0) for one in self._dropped)]
        learned.trials = [
            t.model_copy(update={"number": n}) for n, t in enumerate(learned.trials, 1)
        ]
        if learned.trials:
            shown = tuple(sorted(measurer.exposed))
            learned.trials[0] = learned.trials[0].model_copy(update={"shown": shown})
        return learned

    def _grow(self) -> Stop:
        stop: Stop | None = None
        sampler = self._measurer.sampler
        closing = sampler.reserved
        try:
            for number in range(1, self._options.max_rounds + 1):
                self._progress.enter(number, self._options.max_rounds + 3)
                if stop := self._round(number):
                    break
                # A later round is cut short before it takes what would confirm the earlier ones.
                self._held_back = fewest_to_confirm(self._proposal, self._traced)
                sampler.reserve(closing + self._held_back)
            if self._waiting and self._can_afford_round:
                self._try(len(self._rounds), [])
        except BudgetSpent:
            return self._stop_at_limit
        finally:
            sampler.reserve(closing)
        return stop or Stop.MAX_ROUNDS

    @property
    def _stop_at_limit(self) -> Stop:
        return Stop.BUDGET if self._measurer.sampler.is_budget_tighter else Stop.MAX_ROUNDS

    @property
    def _can_afford_round(self) -> bool:
        return self._measurer.sampler.left >= len(self._measurer.gated) * PASSES_A_REPAIR

    def _round(self, number: int) -> Stop | None:
        """Draft, try and keep one round's ops. Returns why to stop, or None to go on."""
        doubts, verify = self._drafter.screen.doubts, self._options.verify
        if not any(self._results[p].failed and p not in doubts for p in self._measurer.train):
            return Stop.NO_FAILURES
        room = max(self._options.max_proposals - len(self._proposal.candidates), 0)
        if number > 1 and not self._can_afford_round:
            return self._stop_at_limit
        if verify and self._measurer.sampler.left < len(self._measurer.gated):
            return Stop.BUDGET
        try:
            screened = self._draft(number, room)
        except CannotList:
            if number == 1:
                raise
            return Stop.NO_GAIN
        if not verify:
            self._proposal = screened.proposal
            return Stop.FINISHED
        if screened.candidates and self._try(number, screened.candidates):
            return None
        return Stop.NO_GAIN if room else Stop.MAX_PROPOSALS

    def _try(self, number: int, drafted: list[Candidate]) -> bool:
        """Try these ops, with any that wait for another chance. True if the score rose."""
        measurer = self._measurer
        texts = {candidate.op.content for candidate in drafted}
        waiting = [one for one in self._waiting if one.op.content not in texts]
        self._waiting = []
        self._unjudged += drafted
        trial = RoundTrial(
            measurer,
            self._proposal,
            self._results,
            [*waiting, *drafted],
            doubted=self._drafter.screen.doubts,
            step=f"Trying draft {number}",
        )
        self._spare += drafted
        if not trial.keep_what_helps(self._spare_runs(self._proposal, measurer.gated)):
            self._unjudged.clear()
            if drafted:
                ops = len(self._proposal.candidates) + len(drafted)
                self._rounds.append(Round(number=number, ops=ops, kept=False))
            return False
        trial.run_all()
        try:
            trial.roll_back_harm(max(self._spare_runs(trial.proposal, ()), FEWEST_FOR_HARM))
        except BudgetSpent:
            if self._proposal.candidates:  # better the last draft than one that may do harm
                raise
        with suppress(BudgetSpent):
            trial.trace_gains(self._spare_runs(trial.proposal, ()) / 2)
        judged = measurer.validation or measurer.train
        rise = total(trial.results[place].mean - self._results[place].mean for place in judged)
        self._adopt(number, [*waiting, *drafted], trial)
        return rise > 0 or (number == 1 and bool(trial.harmful))

    def _spare_runs(self, proposal: DraftProposal, to_run: Sized) -> float:
        """Return the runs that tracing may spend, with these examples and ops still to run."""
        left = self._measurer.sampler.left - len(to_run)
        needed = (
            fewest_to_confirm(proposal, self._traced) - self._held_back + len(self._measurer.train)
        )
        return max(left - needed, left / 4) * TRACING_SHARE

    def _draft(self, number: int, room: int) -> Screened:
        verb = "repair its draft" if number > 1 else "draft the playbook"
        self._progress.begin(f"Asking the teacher to {verb}")
        most = self._options.proposals_per_round
        spare = SPARE_OPS if self._options.verify else 1
        half = (self._options.max_proposals + 1) // 2
        is_crowded = not room or (room < half and self._drafter.has_small_window)
        ops = half if is_crowded else room  # revising the draft takes no room
        self._drafter.screen.may_add = room > 0
        screened = self._drafter.many(
            self._proposal,
            self._results,
            self._measurer.train,
            most_each=min(most or ops, ops),
            most=min(most or ops * spare, ops * spare),
            is_crowded=is_crowded,
            rolled_back=self._rolled_back(),
        )
        self._dropped += screened.dropped
        for candidate in screened.candidates:
            shown = self._measurer.newly_exposed()
            drafted = self._unverified(candidate, f"Drafted in round {number}, and not yet judged.")
            self._progress.observer.tried(drafted.model_copy(update={"shown": shown}))
        return screened

    def _adopt(self, number: int, tried: list[Candidate], trial: RoundTrial) -> None:
        gate = self._measurer.gate(trial.results, self._thresholds)
        for candidate in tried:
            if comparison := trial.harmful.get(candidate.number):
                broken = counted(len(comparison.moves.broken), "example")
                fixed = len(gains_in(trial.traced[candidate.number]))
                refusal = f"In its draft it broke {broken} and fixed {fixed or 'none'}."
                more = {"assumed": self._assumed, "left_out": True, "examples_needed": None}
                evidence = gate.judge(comparison.pairs, refusal=refusal).model_copy(update=more)
                self._harmful.append(candidate.trial(Outcome.REFUSED, refusal, evidence))
        for candidate in trial.proposal.candidates:
            for earlier in (*candidate.revises, candidate.number):
                self._traced[candidate.number] |= self._traced[earlier] | trial.traced[earlier]
        self._proposal, self._results = trial.proposal, trial.results
        self._unjudged.clear()
        self._spare = [one for one in self._spare if one in trial.idle or one not in tried]
        self._waiting = trial.idle if trial.misses_idle_ops else []
        ops, scored = len(trial.proposal.candidates), scores([*trial.results.values()])
        self._rounds = [one for one in self._rounds if one.number != number]
        self._rounds.append(Round(number=number, ops=ops, scores=scored))

    def _left_out(self) -> list[Trial]:
        """Return a trial for each op that is in no draft, unless it was written again."""
        trials = list(self._harmful)
        texts = {one.op.content for one in self._proposal.candidates} | {t.content for t in trials}
        for candidate in self._spare:
            if not candidate.op.content or candidate.op.content not in texts:
                texts.add(candidate.op.content)
                reason = UNAFFORDED if candidate in self._unjudged else IDLE
                evidence = Evidence(verdict=Verdict.REJECTED, refusal=reason, assumed=self._assumed)
                trials.append(candidate.trial(Outcome.REFUSED, reason, evidence))
        return trials

    def _rolled_back(self) -> list[dict[str, Any]]:
        """List for the teacher the ops that did not hold, with a few examples that they broke."""
        lines = {self._measurer.examples[place].line for place in self._measurer.train}
        waiting = {one.number for one in self._waiting}
        listed = []
        for trial in reversed(self._left_out()):
            cases = trial.evidence.cases if trial.evidence else ()
            broken = [case for case in cases if case.line in lines and not case.fixed][:CASES_SHOWN]
            self._measurer.exposed.update(case.key for case in broken)
            shown = [
                {"input": both_ends(c.input, 300), "expected": clip(c.expected, 300)}
                for c in broken
            ]
            if broken or trial.number not in waiting:
                why = "It broke examples such as these." if broken else "It fixed no example."
                listed.append({"content": trial.content, "why": why, "broke": shown})
        return listed
