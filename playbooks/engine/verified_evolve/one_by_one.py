"""Ax's loop: one bullet for each cluster of failures, kept or rolled back by the gate."""

from playbooks.domain.evidence import Verdict
from playbooks.domain.jobs import Outcome, Stop, Trial
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.clusters import Cluster
from playbooks.engine.gate import why_kept
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.screening import DroppedOp
from playbooks.engine.verified_evolve.strategy import Learned, Strategy


class OneByOne(Strategy):
    def run(self) -> Learned:
        measurer, learned = self._measurer, Learned(self._proposal)
        learned.stop = self._grow(learned)
        learned.proposal = self._proposal
        learned.trials = [self._graded(trial) for trial in learned.trials]
        learned.looks = max(measurer.comparisons, 1)
        if self._options.verify and measurer.sampler.is_steady:
            learned.train = {place: self._results[place] for place in measurer.train}
        return learned

    def _grow(self, learned: Learned) -> Stop:
        tried: set[tuple[str, ...]] = set()
        clusters = self._drafter.clusters(self._results, self._measurer.train)
        for number in range(1, self._options.max_proposals + 1):
            if (group := next((one for one in clusters if one.key not in tried), None)) is None:
                return Stop.NO_CLUSTERS if clusters else Stop.NO_FAILURES
            try:
                trial = self._try(learned, number, group)
            except BudgetSpent:
                return Stop.BUDGET
            shown = self._measurer.newly_exposed()
            more = {"number": number, "cluster": group.summary(), "shown": shown}
            learned.trials.append(trial := trial.model_copy(update=more))
            self._progress.observer.tried(self._graded(trial, self._options.max_proposals))
            has_helped = trial.outcome is Outcome.KEPT and self._options.verify
            if group.is_confusion or not has_helped:  # otherwise what is left gets another turn
                tried.add(group.key)
            if has_helped:
                clusters = self._drafter.clusters(self._results, self._measurer.train)
            if self._drafter.teacher.record.keeps_failing:
                return Stop.TEACHER
        return Stop.MAX_PROPOSALS

    def _try(self, learned: Learned, number: int, group: Cluster) -> Trial:
        which = f"bullet {number} of {self._options.max_proposals}"
        self._progress.enter(number, self._options.max_proposals + 2)
        self._progress.begin(f"Asking the teacher for {which}")
        proposal = self._proposal
        screened = self._drafter.one(proposal, self._results, group)
        if not screened.candidates:
            nothing = DroppedOp("The teacher found nothing to learn from these failures.")
            return next(iter(screened.dropped), nothing).trial(number)
        (candidate,) = screened.candidates
        if screened.proposal.candidates[:-1] != proposal.candidates or candidate.revises:
            return DroppedOp("One by one, a bullet that was kept cannot be revised.").trial(number)
        if self._options.verify:
            return self._check(learned, candidate, screened.proposal, f"Checking {which}")
        self._proposal = screened.proposal
        return self._unverified(candidate)

    def _check(
        self, learned: Learned, candidate: Candidate, longer: DraftProposal, step: str
    ) -> Trial:
        measurer = self._measurer
        check = measurer.check(
            measurer.gate(self._results, self._thresholds),
            self._proposal.content,
            longer.content,
            step=step,
            stop_early=self._options.stop_early,
        )
        earlier = tuple(trial.number for trial in learned.trials if trial.outcome is Outcome.KEPT)
        assumed = self._assumed.model_copy(update={"earlier": earlier})
        evidence = check.evidence.model_copy(update={"assumed": assumed})
        if not check.passed:
            return candidate.trial(Outcome.REFUSED, evidence.refusal, evidence)
        self._proposal, self._results = longer, measurer.adopt(check)
        if evidence.after and measurer.sampler.is_steady and evidence.after.validation.count:
            learned.best_validation = max(
                learned.best_validation or 0, evidence.after.validation.mean or 0
            )
        return candidate.trial(Outcome.KEPT, "", evidence)

    def _graded(self, trial: Trial, at_least: int = 0) -> Trial:
        if trial.evidence is None or trial.evidence.verdict is not Verdict.WEAK:
            return trial
        evidence = self._measurer.graded(trial.evidence, at_least)
        return trial.model_copy(update={"evidence": evidence, "reason": why_kept(evidence)})
