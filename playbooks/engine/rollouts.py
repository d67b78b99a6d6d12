"""Running examples through a student under one playbook, and scoring the answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from playbooks.domain.bullets import Content
from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.examples import Example, Split
from playbooks.engine.budget import Budget
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model, Prompt, Reply, Request, call_key
from playbooks.engine.grading import Grader, Submission, by_checks
from playbooks.engine.metrics import Grade
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.results import Attempt, Result
from playbooks.engine.serving import Prompter

SMALLEST_BATCH = 16
BATCHES = 8
_PERFECT = (Attempt(Reply(""), Grade(Fraction(1))),)

Task = tuple[Example, Prompt]


@dataclass(frozen=True)
class Rerun:
    results: list[Result]  # an example that was not run keeps its earlier result
    best_case: list[Result]  # and here it counts as perfect
    unrun: int = 0


@dataclass(frozen=True)
class Rollouts:
    student: Model
    prompter: Prompter
    grader: Grader
    calls: Calls
    runs: int = 1
    passes_at: Fraction = Fraction(7, 10)

    @property
    def budget(self) -> Budget:
        return self.calls.budget

    @property
    def progress(self) -> ProgressReporter:
        return self.calls.progress

    def most_calls(self, examples: int) -> int:
        return examples * self.runs * (1 + self.grader.calls_each)

    def baseline(self, content: Content, examples: Sequence[Example], *, step: str) -> list[Result]:
        """As `run`, but a setting that spoils most answers is an error, not a score of nothing."""
        results = self.run(content, examples, step=step)
        faults = Counter(a.reply.fault for result in results for a in result.attempts)
        for fault in Fault:
            if fault.remedy and faults[fault] * 2 > faults.total():
                raise ModelUnavailable(
                    f"{fault.described} That happened in {faults[fault]:,} of the student's "
                    f"{faults.total():,} runs. {fault.remedy}"
                )
        return results

    def run(self, content: Content, examples: Sequence[Example], *, step: str = "") -> list[Result]:
        """Score the examples under this content. Without a `step`, progress is the caller's."""
        if step:
            self.progress.begin(step, len(examples))
        tasks = list(zip(examples, self.prompter.prompts(content, examples), strict=True))
        self._ensure(tasks)
        return self._scored(tasks, done=0 if step else None)

    def rerun(
        self,
        content: Content,
        before: Sequence[Result],
        *,
        step: str,
        is_hopeless: Callable[[Sequence[Result]], bool] | None = None,
    ) -> Rerun:
        """Score the same examples under other content, running only those whose prompt changed.

        Train examples that could gain go first. After each batch `is_hopeless` is shown the best
        that could still happen, and can call the rest off. The batches depend on no timing.
        """
        self.progress.begin(step, len(before))
        prompts = self.prompter.prompts(content, [result.example for result in before])
        changed = [n for n, was in enumerate(before) if was.prompt_key != self._key(prompts[n])]
        self._ensure([(before[n].example, prompts[n]) for n in changed])
        self.budget.answers += (len(before) - len(changed)) * self.runs
        results, best_case, unrun = list(before), list(before), len(changed)
        for n in changed:
            best_case[n] = Result(before[n].example, _PERFECT)
        for batch in _batches(changed, before) if is_hopeless else [changed]:
            if is_hopeless and is_hopeless(best_case):
                break
            tasks = [(before[n].example, prompts[n]) for n in batch]
            for n, result in zip(batch, self._scored(tasks, len(before) - unrun), strict=True):
                results[n] = best_case[n] = result
            unrun -= len(batch)
        self.budget.skipped += unrun * self.runs
        return Rerun(results, best_case, unrun)

    def _key(self, prompt: Prompt) -> str:
        return call_key(self.student.identity, prompt, 0)

    def _requests(self, tasks: Sequence[Task]) -> list[Request]:
        return [(prompt, run) for _, prompt in tasks for run in range(self.runs)]

    def _ensure(self, tasks: Sequence[Task]) -> None:
        if self.budget.is_limited:
            unknown = self.calls.unknown(ModelRole.STUDENT, self.student, self._requests(tasks))
            self.budget.ensure(unknown * (1 + self.grader.calls_each))

    def _scored(self, tasks: Sequence[Task], done: int | None) -> list[Result]:
        def progressed(share: float) -> None:
            self.progress.report(None if done is None else done + int(share * len(tasks)))

        requests = self._requests(tasks)
        replies = self.calls.ask(ModelRole.STUDENT, self.student, requests, progressed=progressed)
        self.budget.answers += len(requests)
        attempts = iter(self._graded([example for example, _ in tasks], replies))
        return [
            Result(
                example,
                tuple(next(attempts) for _ in range(self.runs)),
                self.passes_at,
                self._key(prompt),
                prompt.bullet_ids,
            )
            for example, prompt in tasks
        ]

    def _graded(self, examples: Sequence[Example], replies: Sequence[Reply]) -> list[Attempt]:
        grades: dict[int, Grade] = {}
        for_metric: dict[int, Submission] = {}
        for n, reply in enumerate(replies):
            item = Submission(examples[n // self.runs], reply.output, n % self.runs)
            if reply.fault and reply.fault is not Fault.CUT_OFF:
                grades[n] = Grade(Fraction(0))
            elif checked := by_checks(item):
                grades[n] = checked
            else:
                for_metric[n] = item
        grades.update(zip(for_metric, self.grader.grade(list(for_metric.values())), strict=True))
        return [Attempt(reply, _explained(grades[n], reply)) for n, reply in enumerate(replies)]


def _explained(grade: Grade, reply: Reply) -> Grade:
    if not reply.fault:
        return grade
    said = reply.fault.described
    return replace(grade, note=f"{said} {grade.note}".strip(), flaw=said.removesuffix("."))


def _batches(changed: Sequence[int], before: Sequence[Result]) -> list[list[int]]:
    """All that could raise train; then validation, where a loss is soonest fatal; then the rest."""
    is_train = {n: before[n].example.split is Split.TRAIN for n in changed}
    gainers = [n for n in changed if is_train[n] and before[n].mean < 1]
    others = [n for n in changed if not is_train[n] or before[n].mean == 1]
    others.sort(key=lambda n: (is_train[n], before[n].mean, before[n].example.input_key))
    size = max(SMALLEST_BATCH, len(others) // BATCHES)
    batches = [gainers, *(others[start : start + size] for start in range(0, len(others), size))]
    return [batch for batch in batches if batch]
