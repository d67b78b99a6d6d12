"""Sending reports in the background: the app is never held up, and never sees an error."""

import json
import threading
import time
from collections import deque
from itertools import chain
from typing import Any, NamedTuple

from playbook_desk_client._errors import Refused, Unavailable, logger
from playbook_desk_client._server import Server

BATCHED = {
    "runs",
    "scores",
    "feedback",
}  # routes that have a `/batch`, whose list is named as they are
BATCH_REPORTS, BATCH_BYTES = 500, 900_000
SECONDS_A_REPORT = 0.01  # added to a batch's timeout
MOST_BYTES, MOST_BYTES_IN_OUTAGE = 512 * 2**20, 32 * 2**20
KEPT_SECONDS = 600.0
STALLED_SECONDS = 5.0  # without progress, after which an exit or a flush waits no longer
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_HURRIED_PAUSE = 0.25, 30.0, 1.0
_THREAD = "playbook-desk-reports"


class _Report(NamedTuple):
    number: int
    body: bytes  # with a key, so that sending it twice counts once
    expires_at: float


class Outbox:
    """One process's reports. Those that gather while a request is under way share the next.

    Its thread lives only while reports wait, and is no daemon. So Python waits for it on the way
    out, even in a child of multiprocessing, which runs no atexit handler.
    """

    def __init__(self, server: Server) -> None:
        self._server = server
        self._waiting: dict[str, deque[_Report]] = {}  # by route
        self._in_flight: list[_Report] = []
        self._changed = threading.Condition()
        self._count = self._bytes = self._discarded_up_to = 0
        self._batch_size = BATCH_REPORTS
        self._is_sending = self._is_hurried = self._is_down = self._is_overflowing = False
        self._progressed_at = float("-inf")
        self._exiting_since = float("inf")
        self.dropped = self._dropped_at_flush = self._dropped_at_warning = 0

    def put(self, route: str, body: dict[str, Any]) -> None:
        data = json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        with self._changed:
            self._make_room(len(data))
            self._count += 1
            self._bytes += len(data)
            report = _Report(self._count, data, time.monotonic() + KEPT_SECONDS)
            self._waiting.setdefault(route, deque()).append(report)
            if self._is_sending:
                return
            self._is_sending = True
        if _is_exiting():  # as in an atexit handler: nothing would wait for a thread
            self._drain()
            return
        try:
            threading.Thread(target=self._drain, name=_THREAD, daemon=False).start()
        except RuntimeError:  # no thread to be had, as when Python shuts down
            self._drain(gives_up=True)

    def count_dropped(self, count: int) -> None:
        with self._changed:
            self.dropped += count

    def flush(self, timeout: float | None) -> bool:
        """Wait for the reports so far: for `timeout`, or else for as long as some are taken."""
        began = time.monotonic()
        with self._changed:
            last, self._is_hurried = self._count, True
            self._changed.notify_all()
            while is_pending := any(report.number <= last for report in self._pending()):
                until = max(began, self._progressed_at) + STALLED_SECONDS
                left = (until if timeout is None else began + timeout) - time.monotonic()
                if left <= 0:
                    break
                self._changed.wait(min(left, 60))
            before, self._dropped_at_flush = self._dropped_at_flush, self.dropped
            return self.dropped == before and not is_pending

    def discard(self) -> None:
        """Give up on what waits, and on the batch in flight if that fails."""
        with self._changed:
            if count := sum(map(len, self._waiting.values())):
                logger.warning("%s reports were never sent.", count)
            self._waiting.clear()
            self._bytes, self._discarded_up_to = 0, self._count
            self.dropped += count
            self._is_hurried = True
            self._changed.notify_all()

    def _pending(self) -> "chain[_Report]":
        return chain(self._in_flight, *self._waiting.values())

    def _make_room(self, size: int) -> None:
        """Drop the oldest reports. An outage stops a large backlog's growth, and keeps it."""
        most = max(MOST_BYTES_IN_OUTAGE, self._bytes) if self._is_down else MOST_BYTES
        while self._bytes + size > most and (route := self._oldest_route()):
            self._bytes -= len(self._waiting[route].popleft().body)
            self.dropped += 1
            if not self._is_overflowing:
                logger.warning("Too many reports wait, so the oldest are dropped.")
            self._is_overflowing = True

    def _oldest_route(self) -> str | None:
        routes = (route for route, reports in self._waiting.items() if reports)
        return min(routes, key=lambda route: self._waiting[route][0].number, default=None)

    def _drain(self, *, gives_up: bool = False) -> None:
        pause, route = FIRST_PAUSE, None
        while route := self._take_batch(after_failure_of=route if self._is_down else None):
            if (outage := self._send(route, self._in_flight)) is None:
                pause = FIRST_PAUSE
            elif gives_up or self._is_stalled_at_exit():
                self.discard()
            else:
                self._rest(min(max(pause, outage.retry_after), LONGEST_PAUSE))
                pause = min(pause * 2, LONGEST_PAUSE)

    def _take_batch(self, after_failure_of: str | None) -> str | None:
        """Put the next batch in flight and return its route, or stop sending if none waits."""
        with self._changed:
            others = (
                r for r, reports in self._waiting.items() if reports and r != after_failure_of
            )
            route = (after_failure_of and next(others, None)) or self._oldest_route()
            if route is None:
                self._stop()
                return None
            reports = self._waiting[route] = self._waiting.pop(route)  # now the last in turn
            most = self._batch_size if route in BATCHED else 1
            batch = [reports.popleft()]
            size = len(batch[0].body)
            while reports and len(batch) < most and size + len(reports[0].body) <= BATCH_BYTES:
                batch.append(reports.popleft())
                size += len(batch[-1].body)
            self._in_flight, self._bytes = batch, self._bytes - size
            return route

    def _stop(self) -> None:
        if count := self.dropped - self._dropped_at_warning:
            logger.warning("%s reports were dropped, %s in all.", count, self.dropped)
        self._dropped_at_warning = self.dropped
        self._is_sending = self._is_hurried = self._is_down = self._is_overflowing = False

    def _send(self, route: str, batch: list[_Report]) -> Unavailable | None:
        """Send the batch in flight, and return the outage that it met, if any."""
        again: list[_Report] = []
        outage, taken = None, 0
        try:
            taken = sum(_is_taken(route, said) for said in self._post(route, batch))
            self._batch_size = min(2 * self._batch_size, BATCH_REPORTS)
        except Unavailable as error:
            outage, now = error, time.monotonic()
            again = [report for report in batch if now < report.expires_at]
        except Exception as error:
            if len(batch) > 1 and isinstance(error, Refused) and error.status in (413, 422):
                again = batch
            else:
                logger.warning("%s reports to %s were refused. %s", len(batch), route, error)
        with self._changed:
            self._put_back(route, again := [r for r in again if r.number > self._discarded_up_to])
            self.dropped += len(batch) - taken - len(again)
            self._in_flight, self._is_down = [], outage is not None
            if outage is None:
                self._progressed_at = time.monotonic()
            self._changed.notify_all()
        return outage

    def _post(self, route: str, batch: list[_Report]) -> list[Any]:
        """Return the server's answer to each report."""
        path, content = f"{self._server.playbook}/{route}", b",".join(r.body for r in batch)
        if route in BATCHED:
            path, content = f"{path}/batch", b'{"%s":[%s]}' % (route.encode(), content)
        said = self._server.ask(
            "POST",
            path,
            content=content,
            headers={"Content-Type": "application/json"},
            timeout=self._server.timeout and self._server.timeout + SECONDS_A_REPORT * len(batch),
        )
        answers = said.get("items") if route in BATCHED and isinstance(said, dict) else [said]
        if not isinstance(answers, list) or len(answers) != len(batch):
            raise Unavailable(f"{self._server.url} did not answer for each report.")
        return answers

    def _put_back(self, route: str, batch: list[_Report]) -> None:
        """Try half as many next, and a lone report last, so that none can hold up the rest."""
        if not batch:
            return
        reports = self._waiting.setdefault(route, deque())
        if len(batch) == 1:
            reports.extend(batch)
        else:
            reports.extendleft(reversed(batch))
        self._batch_size = max(len(batch) // 2, 1)
        self._bytes += sum(len(report.body) for report in batch)

    def _is_stalled_at_exit(self) -> bool:
        now = time.monotonic()
        if _is_exiting():
            self._exiting_since = min(self._exiting_since, now)
        return now > max(self._exiting_since, self._progressed_at) + STALLED_SECONDS

    def _rest(self, seconds: float) -> None:
        """Pause between tries: briefly while the app exits, and no longer once it flushes."""
        began = time.monotonic()
        with self._changed:
            while not self._is_hurried:
                most = min(seconds, LONGEST_HURRIED_PAUSE) if _is_exiting() else seconds
                if time.monotonic() >= began + most:
                    break
                self._changed.wait(0.1)
            self._is_hurried = False


def _is_taken(route: str, said: dict[str, Any]) -> bool:
    """Return whether the server stored a report, and log what else its answer says."""
    if isinstance(refusal := said.get("error"), dict):
        logger.warning("A report to %s was refused. %s", route, refusal.get("message"))
        return False
    if unknown := said.get("unknown"):
        logger.warning("Votes named bullets that do not exist: %s", unknown)
    if said.get("status") == "failed":
        logger.warning("Nothing was learned from an update. %s", said.get("error"))
    return True


def _is_exiting() -> bool:
    """Whether every thread has ended that would keep the app alive."""
    return not any(
        thread.is_alive() and not thread.daemon and thread.name != _THREAD
        for thread in threading.enumerate()
    )
