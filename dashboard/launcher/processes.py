"""Starting and stopping the processes that the launcher owns."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from playbooks.priority import lower_priority

_PR_SET_PDEATHSIG = 1
SUSPENDED_SECONDS = 30


class StartError(Exception):
    """Why the product cannot start, and what to do about it."""


def say(message: str = "") -> None:
    print(message, flush=True)


class Child:
    """A process in a group of its own, so that Ctrl-C reaches only the launcher."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        stop_signal: signal.Signals,
        niceness: int = 0,
        **options: Any,
    ) -> None:
        self.name = name
        self._stop_signal = stop_signal
        self._start = partial(
            subprocess.Popen,
            command,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_before_exec(stop_signal, niceness),
            **options,
        )
        self._process = self._start()
        self._suspended_at: float | None = None

    def revive_if_killed(self) -> bool:
        """Start it again if the kernel or its watchdog killed it, and return whether it did."""
        if self._process.poll() not in (-signal.SIGKILL, -signal.SIGALRM):
            return False
        say(f"{self.name} was killed, and is starting again.")
        self.wait_or_kill(deadline=0)
        self._process = self._start()
        return True

    def kill_if_left_suspended(self) -> None:
        """Kill it once it has been suspended too long, which its own watchdog cannot do."""
        if not self._is_suspended():
            self._suspended_at = None
        elif self._suspended_at is None:
            self._suspended_at = time.monotonic()
        elif time.monotonic() - self._suspended_at >= SUSPENDED_SECONDS:
            self._suspended_at = None
            self.wait_or_kill(deadline=0)

    def _is_suspended(self) -> bool:
        if sys.platform != "linux":
            return False
        try:
            return os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        except ChildProcessError:  # it has ended
            return False

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def ask_to_stop(self) -> None:
        self._process.send_signal(self._stop_signal)

    def wait_or_kill(self, deadline: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)  # whatever it left behind, too
        self._process.wait()


def stop_all(children: Sequence[Child], *, grace: float) -> None:
    deadline = time.monotonic() + grace
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_or_kill(deadline)


def wait_until(condition: Callable[[], bool], *, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _before_exec(stop_signal: signal.Signals, niceness: int) -> Callable[[], None]:
    """Return a child's hook. On Linux, it gets the signal even if the launcher is killed."""
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

    def hook() -> None:
        if prctl:
            prctl(_PR_SET_PDEATHSIG, int(stop_signal))
        if niceness:
            lower_priority(niceness)

    return hook
