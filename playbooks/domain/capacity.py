"""How much a worker does at a time, and how teams share that."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

SHARED_JOBS = 8  # a worker's --concurrency, unless the operator sets it
RESERVED_JOBS = 8
SPARE_THREADS = 16  # for indexing and the upkeep, and to read the queue while every slot is held


class Lane(StrEnum):
    """Work that has slots of its own, and so never waits behind that of another lane."""

    JOBS = "jobs"
    VERIFY = "verify"
    TRAFFIC = "traffic"
    WEBHOOKS = "webhooks"


LANES_BY_QUEUE = {"long": (Lane.JOBS, Lane.VERIFY), "short": (Lane.TRAFFIC, Lane.WEBHOOKS)}


@dataclass(frozen=True)
class Capacity:
    shared: int  # slots that one team may fill
    reserved: int  # further slots, each for a team that holds none

    @property
    def total(self) -> int:
        return self.shared + self.reserved


def capacity(lane: Lane, concurrency: int = SHARED_JOBS) -> Capacity:
    fixed = {Lane.VERIFY: Capacity(2, 6), Lane.WEBHOOKS: Capacity(4, 4)}
    return fixed.get(lane) or Capacity(concurrency, RESERVED_JOBS)


def threads_for(queue: str, concurrency: int) -> int:
    """Return the size of a worker's pool, which its lanes together can never fill."""
    return sum(capacity(lane, concurrency).total for lane in LANES_BY_QUEUE[queue]) + SPARE_THREADS


class Slots:
    """One lane of one worker. Safe across threads."""

    def __init__(self, size: Capacity) -> None:
        self._size = size
        self._held = Counter[int]()
        self._last_turn: dict[int, int] = {}
        self._turns = count(1)
        self._lock = threading.Lock()

    @contextmanager
    def held_for_one_of(self, teams: Collection[int]) -> Iterator[int | None]:
        """Hold a slot for the team whose turn it is, and yield it, or None if none may have one.

        The turn goes to the team that holds the fewest, and then to the one served longest ago.
        """
        if (team := self._take(teams)) is None:
            yield None
            return
        try:
            yield team
        finally:
            with self._lock:
                self._held[team] -= 1

    def _take(self, teams: Collection[int]) -> int | None:
        with self._lock:
            if not teams:
                return None
            team = min(teams, key=lambda one: (self._held[one], self._last_turn.get(one, 0)))
            limit = self._size.shared if self._held[team] else self._size.total
            if self._held.total() >= limit:
                return None
            self._held[team] += 1
            self._last_turn[team] = next(self._turns)
            return team
