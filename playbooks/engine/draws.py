"""Drawing a student's answers, anew where they are to be evidence, and learning if they vary."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import MOST_DRAWS, Pair, PairedComparison
from playbooks.engine.results import Result
from playbooks.engine.rollouts import Rollouts, Task

STEADY_AFTER = 200  # equal answers in a row: a student that errs once in 50 hardly gets that far
REMEMBERED = 100_000  # answers, to compare later draws with

Results = dict[int, Result]  # by the example's place
Batch = tuple[Content, Iterable[int]]


class Sampler:
    """Runs examples, up to `limit`. Cached answers count too, so a resumed job stops alike."""

    def __init__(
        self, rollouts: Rollouts, examples: Sequence[Example], limit: float = math.inf
    ) -> None:
        self.rollouts, self.examples, self.limit = rollouts, examples, limit
        self.asked = 0  # examples, whatever their runs
        self.reserved = 0  # of the limit, for the closing scores
        self._replicates = itertools.count(1, MOST_DRAWS)
        self._answers: dict[tuple[int, str], tuple[int, int]] = {}
        self._equal, self._has_varied = 0, False

    @property
    def is_steady(self) -> bool:
        """Whether the student has been seen to give equal answers to varied prompts."""
        return self._equal >= STEADY_AFTER and not self._has_varied

    @property
    def left(self) -> float:
        """The examples that may still be run, within the limit and the user's budgets."""
        return min(self.limit, self._affordable) - self.asked - self.reserved

    @property
    def is_budget_tighter(self) -> bool:
        """Whether the user's budgets allow less than the limit does."""
        return self._affordable < self.limit

    @property
    def _affordable(self) -> float:
        return self.rollouts.budget.affordable_calls / self.rollouts.most_calls(1)

    def reserve(self, examples: int) -> None:
        self.reserved = examples
        self.rollouts.budget.reserved_calls = self.rollouts.most_calls(examples)

    def new_replicate(self) -> int:
        """Reserve MOST_DRAWS replicate numbers that no draw has had, and return the first."""
        return next(self._replicates)

    def next_draw(self) -> int:
        """Return the replicate for one new draw: 0, the first answer, if the student is steady."""
        return 0 if self.is_steady else self.new_replicate()

    def baseline(
        self, content: Content, places: Sequence[int], step: str, *, may_borrow: bool = False
    ) -> Results:
        examples = [self.examples[place] for place in places]
        found = self.rollouts.baseline(content, examples, step=step, may_borrow=may_borrow)
        self.asked += len(found)
        self._note(zip(places, found, strict=True), 0)
        return dict(zip(places, found, strict=True))

    def changed(self, content: Content, known: Mapping[int, Result]) -> dict[int, Task]:
        """Return the tasks of the examples whose prompt this content changes."""
        tasks = self._tasks(content, list(known), 0)
        changed = {p: task for p, task in tasks if task.prompt_key != known[p].prompt_key}
        self.rollouts.budget.answers += (len(known) - len(changed)) * self.rollouts.runs
        return changed

    def rerun(self, content: Content, known: Mapping[int, Result], step: str) -> Results:
        """Score the same examples under other content, running only the changed prompts."""
        return {**known, **self.score(self.changed(content, known), step)}

    def score(self, tasks: Mapping[int, Task], step: str) -> Results:
        return dict(zip(tasks, self._score(list(tasks.items()), 0, step), strict=True))

    def draw(self, batches: Sequence[Batch], step: str, replicate: int = 0) -> list[Results]:
        """Run all the batches at once, with the calls that share a prompt side by side."""
        groups = [self._tasks(content, list(places), replicate) for content, places in batches]
        found = iter(self._score([task for group in groups for task in group], replicate, step))
        return [{place: next(found) for place, _ in group} for group in groups]

    def confirm(
        self,
        comparisons: Sequence[PairedComparison],
        step: str,
        is_evidence: Callable[[int], bool] = lambda place: True,
        *,
        replicate: int | None = None,
        most_draws: int = MOST_DRAWS,
    ) -> None:
        """Fill the comparisons with new draws on both sides, until each is settled."""
        first = replicate or self.new_replicate()
        for number in range(first, first + most_draws):
            wanted = [(one, one.unsettled(is_evidence)) for one in comparisons]
            if self.is_steady:
                wanted = [(one, places) for one, places in wanted if not one.draws]
            if not (wanted := self._affordable_part([pair for pair in wanted if pair[1]])):
                return
            batches = [(one.before, places) for one, places in wanted]
            batches += [(one.after, places) for one, places in wanted]
            drawn = self.draw(batches, step, 0 if self.is_steady else number)
            for (one, places), was, now in zip(wanted, drawn, drawn[len(wanted) :], strict=False):
                for place in places:
                    one.add(place, was[place], now[place])

    def redraw(
        self, before: Content, after: Content, pairs: Mapping[int, Pair], step: str
    ) -> dict[int, Pair]:
        """Draw these pairs once more, unless the student is steady and would repeat them."""
        if self.is_steady or not pairs:
            return dict(pairs)
        was, now = self.draw([(before, pairs), (after, pairs)], step, self.new_replicate())
        return {place: (was[place], now[place]) for place in pairs}

    def _affordable_part(
        self, wanted: list[tuple[PairedComparison, list[int]]]
    ) -> list[tuple[PairedComparison, list[int]]]:
        """Return as many as can be drawn, and at least one: settling some beats settling none."""
        costs = itertools.accumulate(2 * len(places) for _, places in wanted)
        fitting = [pair for pair, cost in zip(wanted, costs, strict=True) if cost <= self.left]
        return fitting or wanted[:1]

    def _tasks(self, content: Content, places: list[int], replicate: int) -> list[tuple[int, Task]]:
        examples = [self.examples[place] for place in places]
        tasks = self.rollouts.tasks(content, examples, replicate) if places else []
        return list(zip(places, tasks, strict=True))

    def _score(self, tasks: Sequence[tuple[int, Task]], replicate: int, step: str) -> list[Result]:
        if not tasks:
            return []
        if self.asked + self.reserved + len(tasks) > self.limit:
            raise BudgetSpent
        found = self.rollouts.score([task for _, task in tasks], step=step)
        self.asked += len(tasks)
        self._note(zip((place for place, _ in tasks), found, strict=True), replicate)
        return found

    def _note(self, results: Iterable[tuple[int, Result]], replicate: int) -> None:
        if self._has_varied:
            return
        if len(self._answers) > REMEMBERED:
            self._answers.clear()
        for place, result in results:
            replies = [attempt.reply for attempt in result.attempts]
            answer = hash((result.mean, *(reply.output for reply in replies)))
            last, earlier = self._answers.get((place, result.prompt_key), (replicate, answer))
            self._answers[place, result.prompt_key] = replicate, answer
            self._equal += last != replicate
            # A borrowed answer may be another model's, so it must never stand in for a new draw.
            is_old = not self.rollouts.student.is_pinned and any(r.is_borrowed for r in replies)
            self._has_varied |= is_old or answer != earlier
