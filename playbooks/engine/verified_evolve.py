"""Verified evolve: one bullet for each weakness, kept only if the examples bear it out."""

from collections.abc import Sequence
from typing import Any

from playbooks.domain.bullets import Source
from playbooks.domain.estimates import FAILURES_SHOWN
from playbooks.domain.evidence import Evidence, Score, Verdict
from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop, Trial
from playbooks.domain.ops import Op, OpType
from playbooks.domain.text import clip, counted
from playbooks.engine import lessons
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.clusters import Cluster, cluster
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.gate import Gate, Thresholds, why_kept
from playbooks.engine.results import Result, change, of_split, score, scores
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.teacher import PlaybookSnapshot, Teacher, interaction_of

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
        self.draft = Draft.of(snapshot)
        self._rollouts = rollouts
        self._budget, self._progress = rollouts.budget, rollouts.progress
        self._teacher = teacher
        self._options = options
        self._gated = [example for example in examples if example.split is not Split.TEST]
        self._test = [example for example in examples if example.split is Split.TEST]
        train_size = sum(example.split is Split.TRAIN for example in examples)
        self._thresholds = Thresholds.of(options, train_size)
        self._start: list[Result] = []
        self._current: list[Result] = []
        self._clusters: list[Cluster] = []
        self._shown: set[str] = set()
        self._tried: set[tuple[str, ...]] = set()
        self._proposals = 0
        self._trials: list[Trial] = []
        self._kept: list[int] = []
        self._validation: list[Score] = []

    def run(self) -> JobOutput:
        tokens = self.draft.tokens
        self._progress.enter(0, self._options.max_proposals + 1)
        baseline = self._rollouts.baseline(
            self.draft.content, [*self._gated, *self._test], step="Scoring the playbook as it is"
        )
        self._start, test = baseline[: len(self._gated)], baseline[len(self._gated) :]
        self._adopt(self._start)
        found = tuple(group.summary() for group in self._clusters[:CLUSTERS_LISTED])
        opening = JobResult(before=scores(baseline), clusters=found)
        self._progress.observer.measured(opening)

        closing = test if self._options.verify else baseline
        self._budget.reserved_calls = self._rollouts.most_calls(len(closing))
        stop = self._grow()
        self._budget.reserved_calls = 0
        final = baseline
        if self._kept:
            final = list(self._current) if self._options.verify else []
            try:
                step = "Scoring the result"
                final += self._rollouts.rerun(self.draft.content, closing, step=step).results
            except BudgetSpent:  # tokens and money are only foreseen, and can run out early
                stop = Stop.BUDGET
        tested = of_split(final, Split.TEST)
        self._progress.begin("Done")
        after = scores(final)
        validation = [s.mean for s in (*self._validation, after.validation) if s.mean is not None]
        result = opening.model_copy(
            update={
                "after": after if final else None,
                "change": change(test, tested) if tested else None,
                "tokens": (tokens, self.draft.tokens),
                "best_score": max(validation, default=None),
                "proposals_tried": self._proposals,
                "kept": len(self._kept),
                "stop": stop,
                "summary": _summary(stop, self._proposals, len(self._kept), after.train)
                + self._teacher.record.complaint,
            }
        )
        return JobOutput(result, tuple(self._trials))

    def _adopt(self, results: list[Result]) -> None:
        self._current = results
        self._validation.append(score(of_split(results, Split.VALIDATION)))
        failures = [result for result in of_split(results, Split.TRAIN) if result.failed]
        prompter = self._rollouts.prompter
        self._clusters = cluster(failures, prompter.answers.labels, prompter.embedder)

    def _grow(self) -> Stop:
        for number in range(1, self._options.max_proposals + 1):
            group = next((group for group in self._clusters if group.key not in self._tried), None)
            if group is None:
                return Stop.NO_CLUSTERS if self._clusters else Stop.NO_FAILURES
            try:
                trial = self._try(number, group)
            except BudgetSpent:
                return Stop.BUDGET
            self._proposals = number
            has_helped = trial.outcome is Outcome.KEPT and self._options.verify
            if group.is_confusion or not has_helped:  # otherwise what is left gets another turn
                self._tried.add(group.key)
            self._trials.append(trial)
            self._progress.observer.tried(trial)
            if self._teacher.record.is_hopeless:
                return Stop.TEACHER
        return Stop.MAX_PROPOSALS

    def _try(self, number: int, group: Cluster) -> Trial:
        which = f"bullet {number} of {self._options.max_proposals}"
        self._progress.enter(number, self._options.max_proposals + 1)
        self._progress.begin(f"Asking the teacher for {which}")
        shown = _to_show(group)
        keys = tuple(result.example.input_key for result in shown)
        self._shown.update(keys)

        def trial(
            outcome: Outcome, reason: str, lesson: lessons.Lesson | None, **more: Any
        ) -> Trial:
            if lesson:
                more |= {"weakness": lesson.weakness, "section": lesson.section}
                more["content"] = clip(lesson.bullet, 20_000)
            more |= {"cluster": group.summary(), "shown": keys}
            return Trial(number=number, outcome=outcome, reason=reason, **more)

        (prompt,) = self._rollouts.prompter.prompts(self.draft.content, [shown[0].example])
        failures = [interaction_of(result) for result in shown]
        try:
            lesson = lessons.learn(self._teacher, self.draft, prompt.playbook, failures)
        except lessons.Dropped as dropped:
            return trial(Outcome.DROPPED, str(dropped), dropped.lesson)

        add = Op(OpType.ADD, (), lesson.section, lesson.bullet, source=Source.LEARNED)
        candidate = self.draft.after(Proposed(add))
        evidence, results = Evidence(verdict=Verdict.UNVERIFIED), self._current
        if self._options.verify:
            evidence, results = Gate(self._start, results, self._shown, self._thresholds).check(
                self._rollouts,
                candidate.content,
                step=f"Checking {which}",
                stop_early=self._options.stop_early,
            )
        earlier = tuple(self._kept) if self._options.verify else ()
        assumed = self.draft.snapshot.assumed.model_copy(update={"earlier": earlier})
        evidence = evidence.model_copy(update={"quotes": lesson.quotes, "assumed": assumed})
        if evidence.verdict is Verdict.REJECTED:
            return trial(Outcome.REFUSED, evidence.refusal, lesson, evidence=evidence)
        self.draft = candidate
        self._adopt(results)
        self._kept.append(number)
        reason = "Proposed without a check, because verify is off."
        reason = why_kept(evidence) if self._options.verify else reason
        return trial(Outcome.KEPT, reason, lesson, evidence=evidence)


def _to_show(group: Cluster) -> list[Result]:
    distinct = {result.example.input_key: result for result in group.failures}
    return list(distinct.values())[:FAILURES_SHOWN]


def _summary(stop: Stop, tried: int, kept: int, train: Score) -> str:
    proposals = counted(tried, "proposal")
    if stop is Stop.NO_FAILURES and not tried:
        if train.points < train.count:
            return (
                "No train example scores below the failure threshold, so there is nothing to "
                "learn. Raise the threshold in the program to learn from partly right answers."
            )
        return "The playbook already gets every train example right: there is nothing to learn."
    if not tried:
        return "The budget ran out before any proposal could be checked."
    why = {
        Stop.NO_FAILURES: " It ended early because no train example fails any more.",
        Stop.NO_CLUSTERS: " It ended early because every cluster of failures had been tried.",
        Stop.BUDGET: f" The budget stopped it after {proposals}.",
    }
    return f"Kept {kept or 'none'} of {proposals}.{why.get(stop, '')}"
