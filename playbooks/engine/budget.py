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
    def is_limited(self) -> bool:
        return bool(self.max_calls or self.max_tokens or self.max_cost)

    @property
    def affordable_calls(self) -> float:
        """All that the budgets buy, spent or not, at the rate so far."""
        spent = (self.prompt_tokens + self.completion_tokens, self.cost)
        buys = [
            self.calls.total() * budget / used
            for budget, used in zip((self.max_tokens, self.max_cost), spent, strict=True)
            if budget and used
        ]
        return min([self.max_calls or math.inf, *buys])

    def ensure(self, calls: int) -> None:
        """Asked before a step, so that no call is spent on a measurement that cannot finish.

        Tokens and money are foreseen at the rate so far. `affords` is what makes their limits hard.
        """
        if not calls:
            return
        made, coming = self.calls.total(), self.reserved_calls + calls
        growth = coming / made if made else 0
        foreseen = Spend((self.prompt_tokens + self.completion_tokens) * growth, self.cost * growth)
        if (self.max_calls and made + coming > self.max_calls) or not self.affords(foreseen):
            raise BudgetSpent

    def affords(self, more: Spend) -> bool:
        tokens = self.prompt_tokens + self.completion_tokens + more.tokens
        return tokens <= (self.max_tokens or math.inf) and self.cost + more.cost <= (
            self.max_cost or math.inf
        )

    def charge(self, replies: Iterable[Reply]) -> None:
        """Count their tokens and cost. A retry is paid for, though it is no further call."""
        for reply in replies:
            self.prompt_tokens += reply.prompt_tokens
            self.completion_tokens += reply.completion_tokens
            self.cost += reply.cost
