"""The job from end to end: the baseline, growing the playbook, and the closing scores."""

from collections.abc import Sequence
from contextlib import suppress

from playbooks.domain.evidence import ProposalEvidence, Verdict
from playbooks.domain.examples import Example, Split, split_sizes
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop
from playbooks.engine import plans
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import PairedComparison
from playbooks.engine.draft import Draft
from playbooks.engine.draws import Results
from playbooks.engine.gate import Thresholds, points
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import change, scores, total
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.teacher import PlaybookSnapshot, Teacher
from playbooks.engine.verified_evolve import ending, whole
from playbooks.engine.verified_evolve.drafting import CannotList, Drafter
from playbooks.engine.verified_evolve.folds import cross_validation
from playbooks.engine.verified_evolve.one_by_one import OneByOne
from playbooks.engine.verified_evolve.proposal import DraftProposal
from playbooks.engine.verified_evolve.rounds import Rounds
from playbooks.engine.verified_evolve.strategy import Learned

CLUSTERS_LISTED = 50


class VerifiedEvolve:
    def __init__(
        self,
        snapshot: PlaybookSnapshot,
        examples: Sequence[Example],
        rollouts: Rollouts,
        teacher: Teacher,
        options: JobOptions,
        *,
        has_own_splits: bool = True,
    ) -> None:
        self._start = self.draft = Draft.of(snapshot)
        self._teacher, self._options, self._progress = teacher, options, rollouts.progress
        self._is_one_by_one = plans.is_one_by_one(options, teacher_is_builtin=teacher.is_builtin)
        splits = split_sizes(examples)
        folds = plans.uses_folds(options, splits, has_own_splits=has_own_splits)
        self._uses_folds = folds and not self._is_one_by_one
        limit = plans.rounds_answers(options, splits, folds=folds)
        if self._is_one_by_one:
            limit = plans.one_by_one_answers(options, splits)
        self._measurer = Measurer(rollouts, examples, limit=limit, is_pooled=self._uses_folds)
        self._sampler = self._measurer.sampler
        self._remark = ""

    def run(self) -> JobOutput:
        measurer, content = self._measurer, self._start.content
        self._progress.enter(0, 6)
        step = "Scoring the playbook as it is"
        self._measurer.rollouts.ensure(content, measurer.examples, may_borrow=True)
        self._baseline = measurer.baseline(content, step, may_borrow=self._options.verify)
        self._test = self._sampler.baseline(content, measurer.test, step)
        self._drafter = Drafter(self._teacher, measurer, self._baseline)
        clusters = self._drafter.clusters(self._baseline, measurer.train)[:CLUSTERS_LISTED]
        opening = JobResult(
            before=scores([*self._baseline.values(), *self._test.values()]),
            clusters=tuple(group.summary() for group in clusters),
        )
        self._progress.observer.measured(opening)

        closing = len(measurer.test) + 2 * len(measurer.validation)
        self._sampler.reserve(closing if self._options.verify else len(measurer.examples))
        learned = self._grow()
        folds = self._cross_validate(learned)
        self._sampler.reserve(0)
        self.draft = learned.proposal.draft
        return self._close(opening, learned, folds)

    def _grow(self) -> Learned:
        parts = self._start, self._baseline, self._measurer, self._drafter, self._options
        if not self._is_one_by_one:
            try:
                return Rounds(*parts).run()
            except CannotList as error:
                self._remark = f" The teacher listed no changes, so it went one by one. {error}"
        self._uses_folds = False
        self._measurer.hold_validation_out()
        return OneByOne(*parts).run()

    def _cross_validate(self, learned: Learned) -> list[PairedComparison]:
        """Draw and return the folds' comparisons. If they show a loss, refuse every op."""
        if not (self._uses_folds and learned.proposal.candidates):
            return []
        drafter = self._drafter.without_doubts()
        try:
            folds = cross_validation(
                self._start, self._baseline, self._measurer, drafter, self._options
            )
            self._sampler.confirm(folds, whole.STEP, most_draws=1)
        except BudgetSpent:
            learned.stop = Stop.BUDGET
            return []
        except CannotList:
            return []
        with suppress(BudgetSpent):
            whole.settle(self._sampler, folds)
        drop = -total(fold.moves.net for fold in folds) / len(self._measurer.gated)
        if drop > Thresholds.of(self._options).epsilon:
            said = f"Drafts like this one lost {points(drop)} on examples that they had not seen."
            _refuse_all(learned, said)
        return folds

    def _close(
        self, opening: JobResult, learned: Learned, folds: list[PairedComparison]
    ) -> JobOutput:
        assert opening.before is not None
        before, after, evidence = self._baseline | self._test, None, None
        try:
            if learned.proposal.candidates:
                after, evidence = self._score_result(learned, before, folds)
            else:
                after = before
        except BudgetSpent:  # tokens and money are only foreseen, and can run out early
            learned.stop = Stop.BUDGET
        self._progress.begin("Done")
        ends = [scores([*before.values()]), scores([*after.values()]) if after else None]
        validation = [learned.best_validation, *(end.validation.mean for end in ends if end)]
        test, doubts = self._measurer.test, self._drafter.screen.doubts
        train, kept = opening.before.train, len(learned.proposal.candidates)
        result = {
            "before": ends[0],
            "after": ends[1],
            "change": change([before[p] for p in test], [after[p] for p in test])
            if after
            else None,
            "tokens": (self._start.tokens, self.draft.tokens),
            "best_score": max((mean for mean in validation if mean is not None), default=None),
            "rounds": tuple(learned.rounds),
            "doubted_labels": tuple(sorted(doubts.values(), key=lambda doubt: doubt.line)),
            "proposals_tried": len(learned.trials),
            "kept": kept,
            "stop": learned.stop,
            "summary": ending.summary(learned, train) + self._remark + self._teacher.record.warning,
            "advice": "" if kept else ending.advice(learned, train, len(doubts)),
        }
        return JobOutput(opening.model_copy(update=result), tuple(learned.trials), evidence)

    def _score_result(
        self, learned: Learned, before: Results, folds: list[PairedComparison]
    ) -> tuple[Results, ProposalEvidence | None]:
        """Return the proposal's results and verdict. New control draws go into `before`."""
        measurer, sampler = self._measurer, self._sampler
        start, final = self._start.content, self.draft.content
        self._progress.enter(19, 20)
        if not self._options.verify:
            return sampler.rerun(final, before, whole.STEP), None
        after = dict(learned.train or {})
        needed = len(measurer.train) + len(measurer.test) + 2 * len(measurer.validation)
        if not after and sampler.left >= needed:
            train = [(final, sorted(measurer.train))]
            (after,) = sampler.draw(train, "Scoring the result", sampler.next_draw())
        validation = PairedComparison(start, final, measurer.validation)
        sampler.confirm([validation], whole.STEP, most_draws=1)
        test = PairedComparison(start, final, measurer.test)
        for place, now in sampler.rerun(final, self._test, whole.STEP).items():
            test.add(place, self._test[place], now)
        with suppress(BudgetSpent):
            whole.settle(sampler, [validation, test])
        comparisons = [*folds, validation, test]
        for comparison in comparisons:
            for place, ((was, now), *_) in comparison.draws.items():
                if comparison not in folds or measurer.examples[place].split is Split.VALIDATION:
                    before[place], after[place] = was, now
        evidence = whole.grade(
            comparisons,
            () if folds else measurer.exposed,
            looks=1 if self._uses_folds else learned.looks,
            folds=len(folds),
            assumed=self._start.snapshot.assumed,
        )
        return after, evidence


def _refuse_all(learned: Learned, refusal: str) -> None:
    learned.proposal = DraftProposal.of(learned.proposal.start)
    for index, trial in enumerate(learned.trials):
        if trial.outcome is Outcome.KEPT and trial.evidence:
            evidence = trial.evidence.model_copy(
                update={"verdict": Verdict.REJECTED, "refusal": refusal}
            )
            refused = {"outcome": Outcome.REFUSED, "reason": refusal, "evidence": evidence}
            learned.trials[index] = trial.model_copy(update=refused)
