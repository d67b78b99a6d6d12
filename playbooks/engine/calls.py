"""Every model call of a job goes through here: reused if it can be, counted, and stored."""

import time
import uuid
from collections import defaultdict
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
    Request,
    Spend,
    Throttle,
    Unthrottled,
    call_key,
)
from playbooks.engine.outages import CallHistory, RetriedBatch, Sender
from playbooks.engine.progress import ProgressReporter

CHECKPOINT_SECONDS = 0.4
IDLE_CHECKPOINT_SECONDS = 1.0  # while no reply comes; each one writes to the database


@dataclass(frozen=True)
class Calls:
    store: CallStore
    progress: ProgressReporter
    concurrency: int = 1
    throttle: Throttle = field(default_factory=Unthrottled)
    retries: bool = True  # False: a blank stands as it came, for someone who is waiting to see it
    _histories: defaultdict[tuple[ModelRole, str], CallHistory] = field(
        default_factory=lambda: defaultdict(CallHistory)
    )

    @property
    def budget(self) -> Budget:
        return self.progress.budget

    def unknown(
        self,
        role: ModelRole,
        model: Model,
        requests: Sequence[Request],
        *,
        may_borrow: bool = False,
    ) -> int:
        """How many calls `ask` would make."""
        keys = {call_key(model.identity, *request) for request in requests}
        return len(keys) - len(self.store.load(role, keys, may_borrow=may_borrow))

    def ask(
        self,
        role: ModelRole,
        model: Model,
        requests: Sequence[Request],
        *,
        may_borrow: bool = False,
        is_reusable: Callable[[Reply], bool] = lambda reply: True,
        progressed: Callable[[float], None] | None = None,
    ) -> list[Reply]:
        """Make the calls that are not stored, and return the replies in the requests' order."""
        keys = [call_key(model.identity, *request) for request in requests]
        wanted = dict(zip(keys, requests, strict=True))
        replies = dict(self.store.load(role, wanted, may_borrow=may_borrow))
        missing = {key: request for key, request in wanted.items() if key not in replies}
        self.budget.ensure(len(missing))

        def store(calls: Sequence[Call]) -> None:
            self.store.save([_keyed_for_reuse(call, is_reusable) for call in calls])
            replies.update({call.key: call.reply for call in calls})

        def report() -> None:
            if progressed:
                progressed(len(replies) / len(wanted))
            else:
                self.progress.report()

        history = self._histories[role, model.identity]
        for key, reply in replies.items():
            history.note(wanted[key][0], reply)
        if missing:
            sender = _Sender(self, role, model, store, report)
            try:
                if self.retries:
                    RetriedBatch(model, missing, history, sender).run()
                else:
                    sender.send(missing, sender.keep, lambda: False)
            finally:
                self.progress.retrying = ""
            if self.progress.current.retrying:
                report()
        return [replies[key] for key in keys]


def _keyed_for_reuse(call: Call, is_reusable: Callable[[Reply], bool]) -> Call:
    """Give a call whose reply must not be reused a random key, so that it is only logged."""
    reply = call.reply
    is_spoiled = reply.fault.remedy if reply.fault else not reply.output
    if is_spoiled or not is_reusable(reply):
        return replace(call, key=uuid.uuid4().hex)
    return call


@dataclass
class _Sender(Sender):
    calls: Calls
    role: ModelRole
    model: Model
    store: Callable[[Sequence[Call]], None]
    report: Callable[[], None]
    _cause: str = ""
    _reported_at: float = field(default_factory=time.monotonic)

    def keep(self, calls: Sequence[Call]) -> None:
        if calls:
            self.store(calls)
            self.calls.budget.calls[self.role] += len(calls)

    def wait(self, seconds: float, cause: str) -> None:
        self._cause, until = cause, time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, CHECKPOINT_SECONDS))
            self._report_if_due()

    def recovered(self) -> None:
        self._cause = ""

    def send(
        self,
        requests: Mapping[str, Request],
        receive: Callable[[Sequence[Call]], None],
        until: Callable[[], bool],
    ) -> None:
        """Make the calls in a thread pool, and pass the replies to `receive` on this thread.

        A reply is stored before the next call starts, so a crash loses only those in flight.
        """
        model, budget = self.model, self.calls.budget
        throttle, concurrency = self.calls.throttle, self.calls.concurrency
        waiting = list(requests.items())[::-1]
        in_flight: dict[Future[Call], Spend] = {}
        pool = ThreadPoolExecutor(concurrency, thread_name_prefix=self.role)
        width = throttle.claim(model, min(concurrency, len(waiting)), 0)
        try:
            while waiting or in_flight:
                while waiting and len(in_flight) < width:
                    key, (prompt, run) = waiting[-1]
                    at_worst = model.most_spent_on(prompt) if budget.is_limited else Spend()
                    if not budget.affords(sum(in_flight.values(), at_worst)):
                        if in_flight:
                            break
                        raise BudgetSpent
                    in_flight[pool.submit(self._call, key, prompt, run)] = at_worst
                    waiting.pop()
                if not in_flight:  # other jobs hold all of the connection's calls
                    time.sleep(IDLE_CHECKPOINT_SECONDS)
                done, _ = wait(in_flight, IDLE_CHECKPOINT_SECONDS, FIRST_COMPLETED)
                in_flight = {
                    future: most for future, most in in_flight.items() if future not in done
                }
                # Even on the way out: these were paid for.
                finished = [future.result() for future in done if not future.exception()]
                budget.charge(call.reply for call in finished)
                receive(finished)
                if errors := [error for future in done if (error := future.exception())]:
                    self.report()
                    raise errors[0]
                if until():
                    waiting.clear()
                if self._report_if_due():
                    wanted = min(concurrency, len(waiting) + len(in_flight))
                    width = throttle.claim(model, wanted, len(in_flight))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            throttle.release(model)

    def _call(self, key: str, prompt: Prompt, run: int) -> Call:
        started = time.monotonic()
        reply = self.model.answer(prompt, run)
        return Call(self.role, key, prompt, reply, time.monotonic() - started)

    def _report_if_due(self) -> bool:
        if time.monotonic() - self._reported_at <= CHECKPOINT_SECONDS:
            return False
        self.calls.progress.retrying = self.model.retrying or self._cause
        self.report()
        self._reported_at = time.monotonic()
        return True
