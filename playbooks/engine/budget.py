"""Counting a job's model calls against its budgets."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from playbooks.domain.calls import ModelRole
from playbooks.domain.jobs import Usage
from playbooks.engine.contracts import Reply, Spend

BUDGET_TOO_SMALL = "The budget does not cover scoring the playbook once."


class BudgetSpent(Exception):
    """The next step would take more than is left."""


@dataclass
class Budget:
    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    calls: Counter[ModelRole] = field(default_factory=Counter)
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0
    answers: int = 0  # that the student was needed for, whether or not they cost a call
    skipped: int = 0
    reserved_calls: int = 0  # calls kept back for the closing scores

    @property
    def usage(self) -> Usage:
        return Usage(
            student_calls=self.calls[ModelRole.STUDENT],
            teacher_calls=self.calls[ModelRole.TEACHER],
            judge_calls=self.calls[ModelRole.JUDGE],
            reused=max(self.answers - self.calls[ModelRole.STUDENT], 0),
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            cost=self.cost,
            skipped=self.skipped,
        )

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def is_limited(self) -> bool:
        return bool(self.max_calls or self.max_tokens or self.max_cost)

    @property
    def affordable_calls(self) -> float:
        """All that the budgets buy, spent or not, at the rate so far."""
        buys = [
            self.calls.total() * budget / used
            for budget, used in ((self.max_tokens, self.tokens), (self.max_cost, self.cost))
            if budget and used
        ]
        return min([self.max_calls or math.inf, *buys])

    def ensure(self, calls: int) -> None:
        """Raise BudgetSpent unless so many more calls fit, so that no step is left half done.

        Tokens and money are foreseen at the rate so far. `affords` is what makes their limits hard.
        """
        if not calls:
            return
        made, coming = self.calls.total(), self.reserved_calls + calls
        growth = coming / made if made else 0
        foreseen = Spend(self.tokens * growth, self.cost * growth)
        if (self.max_calls and made + coming > self.max_calls) or not self.affords(foreseen):
            raise BudgetSpent

    def affords(self, more: Spend) -> bool:
        most_tokens, most_cost = self.max_tokens or math.inf, self.max_cost or math.inf
        return self.tokens + more.tokens <= most_tokens and self.cost + more.cost <= most_cost

    def charge(self, replies: Iterable[Reply]) -> None:
        """Count their tokens and cost. A retry is paid for, though it is no further call."""
        for reply in replies:
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
            self.cost += reply.cost
