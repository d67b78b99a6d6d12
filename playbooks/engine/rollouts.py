"""Running examples through a student under one playbook, and scoring the answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from playbooks.domain.bullets import Content
from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.examples import Example
from playbooks.engine.budget import Budget
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model, Prompt, Reply, Request, text_digest
from playbooks.engine.grading import Grader, Submission, by_checks
from playbooks.engine.metrics import Grade
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.results import Attempt, Result
from playbooks.engine.serving import Prompter


@dataclass(frozen=True, slots=True)
class Task:
    example: Example
    prompt: Prompt
    prompt_key: str  # of the prompt as it would be served, before any perturbing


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

    def baseline(
        self, content: Content, examples: Sequence[Example], *, step: str, may_borrow: bool = False
    ) -> list[Result]:
        """Score the examples. Raises ModelUnavailable if a setting spoils most answers."""
        results = self.score(self.tasks(content, examples), step=step, may_borrow=may_borrow)
        faults = Counter(a.reply.fault for result in results for a in result.attempts)
        for fault in Fault:
            if fault.remedy and faults[fault] * 2 > faults.total():
                raise ModelUnavailable(
                    f"{fault.described} That happened in {faults[fault]:,} of the student's "
                    f"{faults.total():,} runs. {fault.remedy}"
                )
        return results

    def run(self, content: Content, examples: Sequence[Example], *, step: str = "") -> list[Result]:
        """Score the examples under this content."""
        return self.score(self.tasks(content, examples), step=step)

    def rerun(self, content: Content, before: Sequence[Result], *, step: str) -> list[Result]:
        """Score the same examples under other content, running only those whose prompt changed."""
        tasks = self.tasks(content, [result.example for result in before])
        changed = [n for n, was in enumerate(before) if was.prompt_key != tasks[n].prompt_key]
        scored = dict(zip(changed, self.score([tasks[n] for n in changed], step=step), strict=True))
        self.budget.answers += (len(before) - len(changed)) * self.runs
        return [scored.get(n, was) for n, was in enumerate(before)]

    def tasks(
        self, content: Content, examples: Sequence[Example], replicate: int = 0
    ) -> list[Task]:
        """Pair each example with its prompt. Any replicate but 0 perturbs it, for a new draw."""
        prompts = self.prompter.prompts(content, examples)
        return [
            Task(
                example,
                self.prompter.perturbed(prompt, replicate) if replicate else prompt,
                text_digest(prompt.system),
            )
            for example, prompt in zip(examples, prompts, strict=True)
        ]

    def score(
        self, tasks: Sequence[Task], *, step: str = "", may_borrow: bool = False
    ) -> list[Result]:
        """Run and grade the tasks. Without a `step`, progress is the caller's."""

        def progressed(share: float) -> None:
            self.progress.report(int(share * len(tasks)) if step else None)

        if step:
            self.progress.begin(step, len(tasks))
        role, may_borrow = ModelRole.STUDENT, may_borrow or self.student.is_pinned
        requests = self._requests(tasks)
        self._ensure(requests, may_borrow)
        replies = self.calls.ask(
            role, self.student, requests, may_borrow=may_borrow, progressed=progressed
        )
        self.budget.answers += len(requests)
        attempts = self._graded([task.example for task in tasks], replies)
        return [
            Result(
                task.example,
                tuple(attempts[n * self.runs : (n + 1) * self.runs]),
                self.passes_at,
                task.prompt_key,
                task.prompt.bullet_ids,
            )
            for n, task in enumerate(tasks)
        ]

    def ensure(self, content: Content, examples: Sequence[Example], *, may_borrow: bool) -> None:
        """Raise BudgetSpent unless the budget covers scoring these examples."""
        if self.budget.is_limited:
            self._ensure(self._requests(self.tasks(content, examples)), may_borrow)

    def _requests(self, tasks: Sequence[Task]) -> list[Request]:
        return [(task.prompt, run) for task in tasks for run in range(self.runs)]

    def _ensure(self, requests: Sequence[Request], may_borrow: bool) -> None:
        if self.budget.is_limited:
            role, student = ModelRole.STUDENT, self.student
            unknown = self.calls.unknown(role, student, requests, may_borrow=may_borrow)
            self.budget.ensure(unknown * (1 + self.grader.calls_each))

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
