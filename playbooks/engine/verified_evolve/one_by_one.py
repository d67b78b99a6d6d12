"""Ax's loop: one bullet for each cluster of failures, kept or rolled back by the gate."""

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Outcome, Stop, Trial
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.clusters import Cluster
from playbooks.engine.draft import Draft
from playbooks.engine.draws import Results
from playbooks.engine.gate import Thresholds, why_kept
from playbooks.engine.measuring import Measurer
from playbooks.engine.verified_evolve.drafting import Drafter
from playbooks.engine.verified_evolve.learned import Learned
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal
from playbooks.engine.verified_evolve.screening import DroppedOp

UNCHECKED = "Proposed without a check, because verify is off."


class OneByOne:
    def __init__(
        self,
        start: Draft,
        results: Results,
        measurer: Measurer,
        drafter: Drafter,
        options: JobOptions,
    ) -> None:
        self._results, self._measurer, self._drafter = results, measurer, drafter
        self._options, self._progress = options, measurer.rollouts.progress
        self._learned = Learned(DraftProposal.of(start))
        self._reported: set[str] = set()  # the exposed inputs that a trial already names

    def run(self) -> Learned:
        learned, measurer = self._learned, self._measurer
        learned.stop = self._grow()
        learned.trials = [self._graded(trial) for trial in learned.trials]
        learned.looks = max(measurer.comparisons, 1)
        if self._options.verify and measurer.sampler.is_steady:
            learned.train = {place: self._results[place] for place in measurer.train}
        return learned

    def _grow(self) -> Stop:
        tried: set[tuple[str, ...]] = set()
        clusters = self._drafter.clusters(self._results, self._measurer.train)
        for number in range(1, self._options.max_proposals + 1):
            if (group := next((one for one in clusters if one.key not in tried), None)) is None:
                return Stop.NO_CLUSTERS if clusters else Stop.NO_FAILURES
            try:
                trial = self._try(number, group)
            except BudgetSpent:
                return Stop.BUDGET
            shown = tuple(sorted(self._measurer.exposed - self._reported))
            self._reported.update(shown)
            more = {"number": number, "cluster": group.summary(), "shown": shown}
            self._learned.trials.append(trial := trial.model_copy(update=more))
            self._progress.observer.tried(self._graded(trial, self._options.max_proposals))
            has_helped = trial.outcome is Outcome.KEPT and self._options.verify
            if group.is_confusion or not has_helped:  # otherwise what is left gets another turn
                tried.add(group.key)
            if has_helped:
                clusters = self._drafter.clusters(self._results, self._measurer.train)
            if self._drafter.teacher.record.is_hopeless:
                return Stop.TEACHER
        return Stop.MAX_PROPOSALS

    def _try(self, number: int, group: Cluster) -> Trial:
        which = f"bullet {number} of {self._options.max_proposals}"
        self._progress.enter(number, self._options.max_proposals + 2)
        self._progress.begin(f"Asking the teacher for {which}")
        proposal = self._learned.proposal
        screened = self._drafter.one(proposal, self._results, group)
        if not screened.candidates:
            nothing = DroppedOp("The teacher found nothing to learn from these failures.")
            return next(iter(screened.dropped), nothing).trial(number)
        (candidate,) = screened.candidates
        if screened.proposal.candidates[:-1] != proposal.candidates or candidate.revises:
            return DroppedOp("One by one, a bullet that was kept cannot be revised.").trial(number)
        if self._options.verify:
            return self._check(candidate, screened.proposal, f"Checking {which}")
        self._learned.proposal = screened.proposal
        evidence = Evidence(verdict=Verdict.UNVERIFIED, assumed=proposal.start.snapshot.assumed)
        return candidate.trial(Outcome.KEPT, UNCHECKED, evidence)

    def _check(self, candidate: Candidate, longer: DraftProposal, step: str) -> Trial:
        learned, measurer = self._learned, self._measurer
        check = measurer.check(
            measurer.gate(self._results, Thresholds.of(self._options)),
            learned.proposal.content,
            longer.content,
            step=step,
            stop_early=self._options.stop_early,
        )
        earlier = tuple(trial.number for trial in learned.trials if trial.outcome is Outcome.KEPT)
        assumed = longer.start.snapshot.assumed.model_copy(update={"earlier": earlier})
        evidence = check.evidence.model_copy(update={"assumed": assumed})
        if not check.passed:
            return candidate.trial(Outcome.REFUSED, evidence.refusal, evidence)
        learned.proposal, self._results = longer, measurer.adopt(check)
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
