"""Threads that are kept for one kind of request, and shared fairly among teams."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from playbooks.domain.limits import RateLimited

T = TypeVar("T")

RETRY_SECONDS = 2


@dataclass
class _Line:
    """One team's requests, running or waiting."""

    turns: asyncio.Semaphore
    length: int = 0
    moved_at: float = field(default_factory=time.monotonic)


class RequestLane:
    """Runs at most `threads` calls at once, and at most `share` of them for one team.

    The others wait without a thread, for as long as their team's line moves. Once it has stood
    still for `patience` seconds, or holds `longest_line`, newcomers are refused. Those in it each
    wait that long first, so that they are not all refused at once, and do not all retry at once.
    """

    def __init__(
        self, what: str, *, threads: int, share: int, patience: float, longest_line: int = 1024
    ) -> None:
        self._what, self._share = what, share
        self._patience, self._longest_line = patience, longest_line
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix="lane")
        self._threads = asyncio.Semaphore(threads)
        self._lines: dict[str, _Line] = {}

    async def run(self, team: str, call: Callable[[], T]) -> T:
        """Return what the call returns, or raise RateLimited without having made it."""
        if (line := self._lines.get(team)) is None:
            line = self._lines[team] = _Line(asyncio.Semaphore(self._share))
        if line.length >= self._longest_line:
            raise self._refusal()
        line.length += 1
        try:
            await self._acquire(line.turns, line)
            try:
                return await self._run_in_turn(line, call)
            finally:
                line.turns.release()
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[team]

    async def _run_in_turn(self, line: _Line, call: Callable[[], T]) -> T:
        await self._acquire(self._threads, line)
        line.moved_at = time.monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._executor, call)
        finally:
            line.moved_at = time.monotonic()
            self._threads.release()

    async def _acquire(self, semaphore: asyncio.Semaphore, line: _Line) -> None:
        if not semaphore.locked():
            await semaphore.acquire()
            return
        if (since := time.monotonic()) >= line.moved_at + self._patience:
            raise self._refusal()
        # A task, so that the request keeps its place each time that it looks at the clock.
        waiting = asyncio.ensure_future(semaphore.acquire())
        try:
            while not waiting.done():
                if (left := max(line.moved_at, since) + self._patience - time.monotonic()) <= 0:
                    raise self._refusal()
                await asyncio.wait([waiting], timeout=left)
        except BaseException:
            if not waiting.cancel():
                semaphore.release()
            raise

    def _refusal(self) -> RateLimited:
        return RateLimited(f"Too many {self._what} are under way.", retry_after=RETRY_SECONDS)
