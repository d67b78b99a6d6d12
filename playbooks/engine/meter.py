"""Counting a job's model calls against its budget."""

from dataclasses import dataclass

from playbooks.domain.jobs import Progress, Usage
from playbooks.engine.contracts import Observer


class BudgetSpent(Exception):
    """The next step would take more calls than are left."""


@dataclass
class Meter:
    observer: Observer
    max_calls: int | None = None
    student_calls: int = 0
    teacher_calls: int = 0
    reused: int = 0
    set_aside: int = 0  # calls kept back for the closing scores

    def ensure(self, calls: int) -> None:
        """Asked before a step, so that no call is spent on a measurement that cannot finish."""
        spent = self.student_calls + self.teacher_calls
        if calls and self.max_calls and spent + self.set_aside + calls > self.max_calls:
            raise BudgetSpent

    def report(self, step: str, done: int = 0, total: int = 0) -> None:
        usage = Usage(
            student_calls=self.student_calls, teacher_calls=self.teacher_calls, reused=self.reused
        )
        self.observer.progressed(Progress(step=step, done=done, total=total), usage)
