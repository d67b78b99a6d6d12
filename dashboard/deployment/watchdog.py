"""Ending a worker that has stopped taking work, so that its supervisor starts another."""

import faulthandler
import signal
import sys
import threading
from typing import Any

from celery import bootsteps
from celery.worker import state

PULSE_SECONDS = 2
STUCK_SECONDS = 30


class Watchdog(bootsteps.StartStopStep):  # type: ignore[misc]
    """Sets an alarm that only the loop which reads the queue puts off.

    The kernel delivers it, so it also ends a worker whose interpreter is stuck. It is off while the
    worker waits for its broker to come back, or finishes its tasks before it stops.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        self._stopped = threading.Event()
        self._started_tasks = 0

    def start(self, consumer: Any) -> None:
        self._stopped = stopped = threading.Event()
        faulthandler.register(signal.SIGALRM, sys.__stderr__ or 2, chain=True)  # logs where it hung
        signal.alarm(STUCK_SECONDS)

        def pulse() -> None:
            while not stopped.wait(PULSE_SECONDS):
                consumer.call_soon(self._put_off, consumer.pool.limit)

        threading.Thread(target=pulse, name="watchdog", daemon=True).start()

    def stop(self, consumer: Any) -> None:
        self._stopped.set()
        signal.alarm(0)

    shutdown = stop

    def _put_off(self, threads: int) -> None:
        before, self._started_tasks = self._started_tasks, state.all_total_count[0]
        takes_work = len(state.active_requests) < threads or self._started_tasks > before
        if takes_work and not self._stopped.is_set():
            signal.alarm(STUCK_SECONDS)
