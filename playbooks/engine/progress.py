"""Telling a job's observer which step it is at, and how much of the whole is done."""

from dataclasses import dataclass, field

from playbooks.domain.jobs import Progress
from playbooks.engine.budget import Budget
from playbooks.engine.contracts import Observer


@dataclass
class ProgressReporter:
    observer: Observer
    budget: Budget  # whose usage goes with each report
    current: Progress = field(default_factory=Progress)
    retrying: str = ""  # goes with each report too
    _stage: tuple[int, int] = (0, 1)

    def begin(self, step: str, total: int = 0, done: int = 0) -> None:
        self.current = Progress(step=step, total=total)
        self.report(done)

    def enter(self, stage: int, stages: int) -> None:
        """Note which of the job's roughly equal stages comes next, from 0, for the time left."""
        self._stage = stage, stages

    def report(self, done: int | None = None) -> None:
        step, total, (stage, stages) = self.current.step, self.current.total, self._stage
        done = self.current.done if done is None else done
        share = (stage + done / max(total, 1)) / stages
        self.current = Progress(
            step=step, done=done, total=total, share=share, retrying=self.retrying
        )
        self.observer.progressed(self.current, self.budget.usage)
