"""Evolve, the ACE loop: run each example, reflect, curate; then propose the best epoch's change."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Epoch, JobOutput, JobResult, Outcome, Stop
from playbooks.domain.text import counted
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.excerpts import Excerpts
from playbooks.engine.learner import Learner
from playbooks.engine.results import Result, change, mean, of_split, score, scores
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.teacher import FIELD_CHARS, PlaybookSnapshot, Teacher, interaction_of


@dataclass(frozen=True)
class _Candidate:
    epoch: Epoch
    proposal: list[Proposed]
    draft: Draft  # as accepting the proposal would leave the playbook
    mean: Fraction


class Evolve:
    def __init__(
        self,
        snapshot: PlaybookSnapshot,
        examples: Sequence[Example],
        rollouts: Rollouts,
        teacher: Teacher,
        options: JobOptions,
    ) -> None:
        self._start = Draft.of(snapshot)
        self._examples, self._rollouts, self._options = examples, rollouts, options
        self._budget, self._progress = rollouts.budget, rollouts.progress
        self._record = teacher.record
        self._learner = Learner(snapshot, teacher, options)
        self._train = [example for example in examples if example.split is Split.TRAIN]
        self._excerpts = Excerpts(self._train)
        has_validation = any(example.split is Split.VALIDATION for example in examples)
        self._judged_on = Split.VALIDATION if has_validation else Split.TRAIN

    def run(self) -> JobOutput:
        self._progress.enter(0, 100)  # scoring is a sliver of the time that learning takes
        baseline = self._rollouts.baseline(
            self._start.content, self._examples, step="Scoring the playbook as it is"
        )
        result = JobResult(before=scores(baseline))
        self._progress.observer.measured(result)
        judged = of_split(baseline, self._judged_on)
        candidates, stop = [], Stop.FINISHED
        for number in range(1, self._options.max_epochs + 1):
            self._budget.reserved_calls = self._rollouts.most_calls(len(baseline))
            if learned_from := self._learn(number):
                self._budget.reserved_calls = self._rollouts.most_calls(len(baseline) - len(judged))
                try:
                    candidates.append(self._scored(number, learned_from, judged))
                except BudgetSpent:  # tokens and money are only foreseen, and can run out early
                    stop = Stop.BUDGET
                    break
                result = result.model_copy(update={"epochs": tuple(c.epoch for c in candidates)})
                self._progress.observer.measured(result)
            if self._record.keeps_failing or learned_from < len(self._train):
                stop = Stop.TEACHER if self._record.keeps_failing else Stop.BUDGET
                break
        self._budget.reserved_calls = 0
        best = max(candidates, key=lambda candidate: candidate.mean, default=None)
        return self._closing(result.model_copy(update={"stop": stop}), baseline, best)

    def _learn(self, epoch: int) -> int:
        """Learn from the train examples, shuffled, and return how many it got through."""
        order = sorted(self._train, key=lambda example: example.input_key)
        random.Random(f"{self._options.seed}:{epoch}").shuffle(order)
        self._progress.enter(epoch - 1, self._options.max_epochs)
        for done, example in enumerate(order):
            if self._record.keeps_failing:
                return done
            step = f"Epoch {epoch} of {self._options.max_epochs}"
            if dropped := self._learner.refused.total():
                step += f", with {dropped:,} of the teacher's changes and replies dropped"
            self._progress.begin(step, len(order), done)
            try:
                (result,) = self._rollouts.run(self._learner.draft.content, [example])
                is_informative = (
                    result.mean < 1 or result.bullet_ids
                )  # something to learn or to tag
                if is_informative and not result.is_excluded:
                    shown = {"input": self._excerpts.standalone(example, FIELD_CHARS)}
                    run = interaction_of(result).model_copy(update=shown)
                    self._learner.learn(run, failed=result.failed)
            except BudgetSpent:
                return done
        return len(order)

    def _scored(self, number: int, examples: int, judged: Sequence[Result]) -> _Candidate:
        self._progress.enter(100 * number - 1, 100 * self._options.max_epochs)
        proposal = self._learner.proposal()
        draft = self._start.after(*proposal)
        results = self._rollouts.rerun(draft.content, judged, step=f"Scoring epoch {number}")
        epoch = Epoch(
            number=number,
            examples=examples,
            score=score(results),
            ops=len(proposal),
            tokens=draft.tokens,
        )
        return _Candidate(epoch, proposal, draft, mean(results))

    def _closing(
        self, result: JobResult, baseline: list[Result], best: _Candidate | None
    ) -> JobOutput:
        at_start = mean(of_split(baseline, self._judged_on))
        proposal = best.proposal if best else []
        chosen = best if best and best.mean >= at_start else None
        draft = chosen.draft if chosen else self._start
        final: list[Result] = []
        with suppress(BudgetSpent):
            final = self._rollouts.rerun(draft.content, baseline, step="Scoring the result")
        tested = of_split(final, Split.TEST)
        outcome, reason = Outcome.KEPT, ""
        if not chosen:
            outcome, reason = Outcome.REFUSED, "Its epoch scored below the playbook as it is."
        self._progress.begin("Done")
        closing = {
            "after": scores(final) if final else None,
            "change": change(of_split(baseline, Split.TEST), tested) if tested else None,
            "tokens": (self._start.tokens, draft.tokens),
            "best_epoch": chosen.epoch.number if chosen else 0,
            "best_score": float(chosen.mean if chosen else at_start),
            "proposals_tried": len(proposal) + self._learner.refused.total(),
            "kept": len(proposal) if chosen else 0,
            "summary": self._summary(result, baseline, best, is_chosen=chosen is not None),
        }
        trials = self._learner.trials(proposal, outcome, reason)
        return JobOutput(result.model_copy(update=closing), tuple(trials))

    def _summary(
        self, result: JobResult, baseline: list[Result], best: _Candidate | None, *, is_chosen: bool
    ) -> str:
        if best is None:
            return "The budget ran out before any epoch could be scored."
        if not best.proposal and mean(of_split(baseline, Split.TRAIN)) == 1:
            said = "The playbook already gets every train example right: there is nothing to learn."
        elif not best.proposal:
            said = "The best epoch changed nothing, so nothing was proposed."
        elif is_chosen:
            said = f"Proposed {counted(len(best.proposal), 'change')}, the net change of epoch "
            said += f"{best.epoch.number}, which scored best on {self._judged_on}."
        else:
            said = f"Every epoch scored below the start on {self._judged_on}: nothing was proposed."
        said += self._learner.dropped_note + self._record.warning
        if result.stop is Stop.BUDGET:
            seen = sum(epoch.examples for epoch in result.epochs)
            said += f" The budget stopped it after {counted(seen, 'example')}."
        return said
