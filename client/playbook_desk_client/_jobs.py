"""A client-run job: one thread talks to the server, while others do its tasks."""

import contextvars
import json
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from tqdm.auto import tqdm

from playbook_desk_client._awaiting import Awaiter
from playbook_desk_client._errors import Error, JobFailed, Unavailable, logger
from playbook_desk_client._server import PATIENT, Server
from playbook_desk_client._tasks import UserProgram
from playbook_desk_client._values import clipped

OUTAGE_SECONDS = 300.0
QUICKEST_POLL, SLOWEST_POLL = 0.01, 1.0
EXCHANGE_SECONDS = 10.0  # well within the server's patience with a silent client
BATCH_BYTES = 300_000
CAUSE_CHARS = 100
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


class JobWorker:
    def __init__(
        self,
        server: Server,
        program: UserProgram,
        fields: dict[str, Any],
        options: dict[str, Any],
        *,
        concurrency: int,
        progress: bool,
    ) -> None:
        if not 1 <= concurrency <= 64:
            raise ValueError(f"The concurrency must be from 1 to 64, not {concurrency}.")
        self._server, self._program = server, program
        self._concurrency, self._shows_progress = concurrency, progress
        # More tasks are out than can be run, so that no thread waits for the network.
        self._most_held = min(2 * concurrency + 14, 64)
        self._fields = fields | {"options": json.dumps(options | {"concurrency": self._most_held})}
        self._todo: SimpleQueue[Any] = SimpleQueue()
        self._done: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._over = threading.Event()
        self._fault: BaseException | None = None
        self._job: Any = None
        self.awaiter = Awaiter()

    def run(self) -> Any:
        """Run the job to its end, and return it with its `url` and `candidate`."""
        request = self._program.upload()
        request["data"] |= self._fields
        path = f"{self._server.playbook}/client-jobs"
        self._job = self._server.ask("POST", path, timeout=PATIENT, **request)
        job_id, url = self._job["id"], self._job["url"]
        self._program.instruction = self._job["instruction"]
        try:
            self._work_until_over()
        except BaseException:
            self._over.set()
            self._cancel(job_id)
            raise
        if self._fault:
            message = f"Job {job_id} was left: {self._fault} To go on, pass resume={job_id}."
            raise JobFailed(message, job_id) from self._fault
        if self._job["status"] in ("queued", "running"):  # interrupted
            self._cancel(job_id)
        if self._job["status"] != "succeeded":
            message = self._job["error"] or f"Job {job_id} was cancelled."
            raise JobFailed(message, job_id) from self._program.cause_of(message)
        candidate = self._server.ask("GET", f"/jobs/{job_id}/candidate", timeout=PATIENT)
        return self._job | {"url": url, "candidate": candidate}

    def interrupt(self) -> None:
        self._over.set()
        self.awaiter.close()

    def _cancel(self, job_id: int) -> None:
        with suppress(Error):  # a job that cannot be told fails by itself
            self._server.send("POST", f"/jobs/{job_id}/cancel")
            logger.warning("Job %s is cancelled. To go on, pass resume=%s.", job_id, job_id)

    def _work_until_over(self) -> None:
        """Do tasks until the job ends. With a concurrency of 1, only on the caller's thread."""
        talker = self._thread(self._talk)
        try:
            for _ in range(self._concurrency - 1):
                self._thread(self._work)
            self._work()
        finally:
            self._over.set()
            self.awaiter.close()
            talker.join(1)

    def _thread(self, target: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                target()
            except BaseException as error:
                self._fault = self._fault or error
                self._over.set()

        context = contextvars.copy_context()
        thread = threading.Thread(target=context.run, args=[guarded], daemon=True)
        thread.start()
        return thread

    def _work(self) -> None:
        while not self._over.is_set():
            try:
                task = self._todo.get(timeout=0.1)
            except Empty:
                continue
            answer = self._program.answer(task, self.awaiter.wait)
            if not self._over.is_set():
                self._done.put({"id": task["id"], **answer})

    def _talk(self) -> None:
        holding: set[int] = set()
        unsent: list[dict[str, Any]] = []
        pause, heard_at = QUICKEST_POLL, time.monotonic()
        with _bar(self._shows_progress) as bar:
            while not self._over.is_set():
                with suppress(Empty):
                    unsent.append(self._done.get(timeout=0 if unsent else pause))
                    time.sleep(QUICKEST_POLL)  # quick answers then share a request
                    while True:
                        unsent.append(self._done.get_nowait())
                answers = _batch(unsent)
                try:
                    tasks = self._exchange(answers, holding)
                except Unavailable:
                    if time.monotonic() - heard_at > OUTAGE_SECONDS:
                        raise
                    bar.set_description_str("Waiting for the server")
                    self._over.wait(SLOWEST_POLL)
                    continue
                heard_at = time.monotonic()
                del unsent[: len(answers)]
                holding -= {answer["id"] for answer in answers}
                for task in tasks:
                    holding.add(task["id"])
                    self._todo.put(task)
                pause = QUICKEST_POLL if answers or tasks else min(pause * 1.5, SLOWEST_POLL)
                if not self._todo.empty():  # there is work enough, and an answer ends the pause
                    pause = SLOWEST_POLL
                _show(bar, self._job)
                if self._job["status"] not in ("queued", "running"):
                    break
        self._over.set()

    def _exchange(self, answers: list[dict[str, Any]], holding: set[int]) -> Any:
        room = self._most_held - len(holding) + len(answers)
        body = {"answers": answers, "holding": sorted(holding), "most": room}
        path = f"/jobs/{self._job['id']}/errands"
        said = self._server.ask("POST", path, json=body, timeout=EXCHANGE_SECONDS)
        self._job = said["job"]
        return said["errands"]


def _batch(answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the first answer, and as many more as fit in a request."""
    size = 0
    for count, answer in enumerate(answers):
        size += len(json.dumps(answer))
        if count and size > BATCH_BYTES:
            return answers[:count]
    return list(answers)


def _bar(is_shown: bool) -> Any:
    every = 0.1 if sys.stderr and sys.stderr.isatty() else 2  # seconds; a log keeps every frame
    return tqdm(total=1, bar_format=_BAR, disable=not is_shown, miniters=0, mininterval=every)


def _show(bar: Any, job: Any) -> None:
    step = "Waiting for a worker" if job["status"] == "queued" else job["progress"]["step"]
    share = 1 if job["status"] == "succeeded" else min(job["progress"]["share"], 1)
    bar.set_description_str(f"Job {job['id']}: {step or 'Starting'}", refresh=False)
    postfix = f"{job['usage']['student_calls']:,} runs"
    if cause := job["progress"].get("retrying"):
        postfix += f", retrying: {clipped(cause, CAUSE_CHARS)}"
    bar.set_postfix_str(postfix, refresh=False)
    bar.n = max(share, bar.n)
    bar.update(0)
