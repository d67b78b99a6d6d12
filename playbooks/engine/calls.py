"""Every model call of a job goes through here: reused if it can be, counted, and stored."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from playbooks.domain.calls import ModelRole
from playbooks.engine.budget import Budget, BudgetSpent
from playbooks.engine.contracts import (
    Call,
    CallStore,
    Model,
    Prompt,
    Reply,
    Spend,
    Throttle,
    Unthrottled,
    call_key,
)
from playbooks.engine.progress import ProgressReporter

CHECKPOINT_SECONDS = 0.4

Request = tuple[Prompt, int]  # and the run's number


@dataclass(frozen=True)
class Calls:
    store: CallStore
    progress: ProgressReporter
    concurrency: int = 1
    throttle: Throttle = field(default_factory=Unthrottled)

    @property
    def budget(self) -> Budget:
        return self.progress.budget

    def unknown(self, part: ModelRole, model: Model, requests: Sequence[Request]) -> int:
        """How many calls `ask` would make."""
        keys = {call_key(model.identity, *request) for request in requests}
        return len(keys) - len(self.store.load(part, keys))

    def ask(
        self,
        part: ModelRole,
        model: Model,
        requests: Sequence[Request],
        *,
        is_reusable: Callable[[Reply], bool] = lambda reply: True,
        progressed: Callable[[float], None] | None = None,
    ) -> list[Reply]:
        """The replies in the order of the requests, whatever order they came in."""
        keys = [call_key(model.identity, *request) for request in requests]
        wanted = dict(zip(keys, requests, strict=True))
        replies = dict(self.store.load(part, wanted))
        missing = {key: request for key, request in wanted.items() if key not in replies}
        self.budget.ensure(len(missing))

        def filed(call: Call) -> Call:
            """A reply that must not be found again is still logged, under a key of no prompt."""
            is_misconfigured = call.reply.fault and call.reply.fault.remedy
            if is_misconfigured or not is_reusable(call.reply):
                return replace(call, key=uuid.uuid4().hex)
            return call

        def checkpoint(calls: Sequence[Call]) -> None:
            if calls:
                self.store.save([filed(call) for call in calls])
            self.budget.count(calls)
            replies.update({call.key: call.reply for call in calls})

        def report() -> None:
            if progressed:
                progressed(len(replies) / len(wanted))
            else:
                self.progress.report()

        if missing:
            self._make(part, model, missing, checkpoint, report)
        return [replies[key] for key in keys]

    def _make(
        self,
        part: ModelRole,
        model: Model,
        requests: Mapping[str, Request],
        checkpoint: Callable[[Sequence[Call]], None],
        report: Callable[[], None],
    ) -> None:
        """Only the model is called from the pool: storing stays on this thread's connection.

        A reply is stored before its place is given to another call, so a crash loses only the
        calls that were in flight.
        """

        def call(key: str, prompt: Prompt, run: int) -> Call:
            started = time.monotonic()
            reply = model.answer(prompt, run)
            return Call(part, key, prompt, reply, time.monotonic() - started)

        waiting = list(requests.items())[::-1]
        in_flight: dict[Future[Call], Spend] = {}
        pool = ThreadPoolExecutor(self.concurrency, thread_name_prefix=part)
        width = self.throttle.claim(model, min(self.concurrency, len(waiting)), 0)
        reported_at = time.monotonic()
        try:
            while waiting or in_flight:
                while waiting and len(in_flight) < width:
                    key, (prompt, run) = waiting[-1]
                    at_worst = model.most_spent_on(prompt) if self.budget.is_limited else Spend()
                    if not self.budget.affords(sum(in_flight.values(), at_worst)):
                        if in_flight:
                            break
                        raise BudgetSpent
                    in_flight[pool.submit(call, key, prompt, run)] = at_worst
                    waiting.pop()
                if not in_flight:  # other jobs hold all of the connection's calls
                    time.sleep(CHECKPOINT_SECONDS)
                done, _ = wait(in_flight, CHECKPOINT_SECONDS, FIRST_COMPLETED)
                in_flight = {
                    future: most for future, most in in_flight.items() if future not in done
                }
                # Even on the way out: these were paid for.
                checkpoint([future.result() for future in done if not future.exception()])
                if errors := [error for future in done if (error := future.exception())]:
                    report()
                    raise errors[0]
                if time.monotonic() - reported_at > CHECKPOINT_SECONDS:
                    report()
                    wanted = min(self.concurrency, len(waiting) + len(in_flight))
                    width = self.throttle.claim(model, wanted, len(in_flight))
                    reported_at = time.monotonic()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self.throttle.release(model)
