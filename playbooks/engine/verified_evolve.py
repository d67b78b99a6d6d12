"""Verified evolve: one bullet for each weakness, kept only if the examples bear it out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from playbooks.domain import ops
from playbooks.domain.bullets import Content, Source, fingerprint, new_bullet_id
from playbooks.domain.evidence import Assumptions, Evidence, Scores, Verdict
from playbooks.domain.examples import Example, Split
from playbooks.domain.jobs import JobOptions, JobResult, Outcome, Stop, Trial
from playbooks.domain.quality import Lengths
from playbooks.domain.text import clip
from playbooks.engine import gate, lessons
from playbooks.engine.clusters import Cluster, cluster
from playbooks.engine.contracts import Brief, Failure, Lesson, Rejection, Teacher
from playbooks.engine.meter import BudgetSpent
from playbooks.engine.results import Result, of_split, scores
from playbooks.engine.rollouts import Rollouts

FAILURES_SHOWN = 8
FIELD_CHARS = 2000
PLAYBOOK_CHARS = 24_000
CLUSTERS_LISTED = 50


@dataclass(frozen=True)
class Subject:
    """The playbook to grow, as it stood when the job began."""

    slug: str
    content: Content
    used_ids: Collection[str] = ()
    lengths: Lengths = Lengths()  # noqa: RUF009 (frozen)
    rejections: tuple[Rejection, ...] = ()
    assumed: Assumptions = Assumptions()  # noqa: RUF009 (frozen)


class VerifiedEvolve:
    """One run. Content is immutable, so rolling a bullet back is simply not adopting it."""

    def __init__(
        self,
        subject: Subject,
        examples: Sequence[Example],
        rollouts: Rollouts,
        teacher: Teacher,
        options: JobOptions,
    ) -> None:
        self.content = subject.content
        self._subject = subject
        self._rollouts = rollouts
        self._meter = rollouts.meter
        self._teacher = teacher
        self._options = options
        self._gated = [example for example in examples if example.split is not Split.TEST]
        self._test = [example for example in examples if example.split is Split.TEST]
        train_size = sum(example.split is Split.TRAIN for example in examples)
        self._thresholds = gate.Thresholds.of(options, train_size)
        self._start: list[Result] = []
        self._current: list[Result] = []
        self._shown: set[str] = set()
        self._tried: set[tuple[str, ...]] = set()
        self._kept: list[int] = []
        self._steps: list[Scores] = []

    def run(self) -> JobResult:
        try:
            baseline = self._rollouts.run(
                self.content, [*self._gated, *self._test], step="Scoring the playbook as it is"
            )
        except BudgetSpent:
            return JobResult(stop=Stop.BUDGET)
        self._start = self._current = baseline[: len(self._gated)]
        found = tuple(group.summary() for group in self._clusters()[:CLUSTERS_LISTED])
        opening = JobResult(before=scores(baseline), clusters=found)
        self._meter.observer.measured(opening)

        closing = self._test if self._options.verify else [*self._gated, *self._test]
        self._meter.set_aside = len(closing) * self._options.runs_per_task
        stop = self._grow()
        self._meter.set_aside = 0
        final = baseline
        if self._kept:
            final = self._rollouts.run(self.content, closing, step="Scoring the result")
            final += self._current if self._options.verify else []
        self._meter.report("Done")
        steps = [scores(baseline), *self._steps, scores(final)]
        validation = [mean for step in steps if (mean := step.validation.mean) is not None]
        return opening.model_copy(
            update={
                "after": steps[-1],
                "best_score": max(validation, default=None),
                "proposals_tried": len(self._tried),
                "kept": len(self._kept),
                "stop": stop,
            }
        )

    def _grow(self) -> Stop:
        for number in range(1, self._options.max_proposals + 1):
            clusters = self._clusters()
            group = next((group for group in clusters if group.key not in self._tried), None)
            if group is None:
                return Stop.NO_CLUSTERS if clusters else Stop.NO_FAILURES
            try:
                trial = self._try(number, group)
            except BudgetSpent:
                return Stop.BUDGET
            self._tried.add(group.key)
            self._meter.observer.tried(trial)
        return Stop.MAX_PROPOSALS

    def _clusters(self) -> list[Cluster]:
        failures = [result for result in of_split(self._current, Split.TRAIN) if result.failed]
        prompter = self._rollouts.prompter
        return cluster(failures, prompter.labels, prompter.embedder)

    def _try(self, number: int, group: Cluster) -> Trial:
        which = f"bullet {number} of {self._options.max_proposals}"
        self._meter.report(f"Asking the teacher for {which}")
        live = {fingerprint(bullet.content): bullet.id for bullet in self.content.bullets}
        try:
            lesson = lessons.learn(self._teacher, self._brief(group), live, self._meter)
        except lessons.Dropped as dropped:
            return _trial(number, group, Outcome.DROPPED, str(dropped), dropped.lesson)

        candidate = self._with(lesson)
        results, evidence = self._current, Evidence(verdict=Verdict.UNVERIFIED)
        if self._options.verify:
            results = self._rollouts.run(candidate, self._gated, step=f"Checking {which}")
            evidence = gate.judge(
                start=self._start,
                before=self._current,
                after=results,
                shown=self._shown,
                thresholds=self._thresholds,
            )
        earlier = tuple(self._kept) if self._options.verify else ()
        assumed = self._subject.assumed.model_copy(update={"earlier": earlier})
        evidence = evidence.model_copy(update={"quotes": lesson.quotes, "assumed": assumed})
        if evidence.verdict is Verdict.REJECTED:
            return _trial(number, group, Outcome.REFUSED, evidence.refusal, lesson, evidence)
        self.content, self._current = candidate, results
        self._kept.append(number)
        self._steps.append(scores(results))
        return _trial(number, group, Outcome.KEPT, _why_kept(evidence), lesson, evidence)

    def _brief(self, group: Cluster) -> Brief:
        distinct = {result.example.input_key: result for result in group.failures}
        shown = list(distinct.values())[:FAILURES_SHOWN]
        self._shown.update(result.example.input_key for result in shown)
        prompter = self._rollouts.prompter
        served = prompter.for_content(self.content)(shown[0].example.input_text).playbook
        return Brief(
            instruction=prompter.instruction,
            playbook=clip(served, PLAYBOOK_CHARS),
            failures=tuple(
                Failure(
                    input=clip(result.example.input_text, FIELD_CHARS),
                    expected=clip(result.example.expected, FIELD_CHARS),
                    output=clip(result.worst_output, FIELD_CHARS),
                )
                for result in shown
            ),
            lengths=self._subject.lengths,
            rejections=self._subject.rejections,
        )

    def _with(self, lesson: Lesson) -> Content:
        taken = {*self._subject.used_ids, *(bullet.id for bullet in self.content.bullets)}
        add = ops.Op(
            ops.OpType.ADD, section=lesson.section, content=lesson.content, source=Source.LEARNED
        )
        changes = ops.apply(
            add, {}, lambda text: new_bullet_id(self._subject.slug, text, taken.__contains__)
        )
        return ops.with_added(self.content, changes.put[0])


def _why_kept(evidence: Evidence) -> str:
    if evidence.verdict is Verdict.UNVERIFIED:
        return "Proposed without a check, because verify is off."
    strength = "more than" if evidence.verdict is Verdict.VERIFIED else "no more than"
    return (
        f"It passed the gate. Among unseen examples it fixed {evidence.fixed} and broke "
        f"{evidence.broke}, which is {strength} chance would explain."
    )


def _trial(
    number: int,
    group: Cluster,
    outcome: Outcome,
    reason: str,
    lesson: Lesson | None,
    evidence: Evidence | None = None,
) -> Trial:
    return Trial(
        number=number,
        cluster=group.summary(),
        outcome=outcome,
        reason=reason,
        weakness=lesson.weakness if lesson else "",
        section=lesson.section if lesson else "",
        content=clip(lesson.content, 20_000) if lesson else "",
        evidence=evidence,
    )
