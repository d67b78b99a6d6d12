"""What `get(query)` can serve in an outage. Only copies of the latest state seen are kept."""

import threading
from typing import NamedTuple

from playbook_desk_client._experiments import TrafficSplit
from playbook_desk_client._process import PerProcess
from playbook_desk_client._snapshots import Snapshot

KEPT = 256

Task = tuple[str, int | None, int | None]  # the query, k and max_tokens


class State(NamedTuple):
    revision: int | None  # under an experiment, its baseline
    retractions: int  # changes when the server withdraws, reinstates or erases text
    experiment: TrafficSplit | None

    def takes(self, unit: str) -> bool:
        return self.experiment is not None and self.experiment.takes(unit)


class Selections:
    def __init__(self) -> None:
        self.state: State | None = None
        self._asked_at = float("-inf")
        self._by_task: dict[int, Snapshot] = {}  # by hash, as a query can be long
        self._pinned: dict[bool, Snapshot] = {}  # for each side of an experiment
        self._lock = PerProcess(threading.Lock)

    def note(self, state: State, asked_at: float) -> None:
        """Forget all that an earlier state served. A slow answer does not bring one back."""
        with self._lock.get():
            if asked_at >= self._asked_at:
                if state != self.state:
                    self._by_task, self._pinned = {}, {}
                self.state, self._asked_at = state, asked_at

    def add(
        self,
        state: State,
        asked_at: float,
        task: Task,
        unit: str,
        served: Snapshot,
        pinned: Snapshot,
    ) -> None:
        self.note(state, asked_at)
        with self._lock.get():
            if state == self.state:
                side = state.takes(unit)
                self._by_task.pop(key := hash((side, task)), None)
                self._by_task[key], self._pinned[side] = served, pinned
                if len(self._by_task) > KEPT:
                    del self._by_task[next(iter(self._by_task))]

    def spare(self, task: Task, unit: str, whole: Snapshot | None) -> Snapshot | None:
        """This task's last answer; else `whole`, if current and in budget; else what is pinned."""
        with self._lock.get():
            side = self.state is not None and self.state.takes(unit)
            own = self._by_task.get(hash((side, task)))
            # The baseline may stand in for a new side that was never read, but not the reverse.
            pinned = self._pinned.get(side) or self._pinned.get(False)
        if own or not pinned:
            return own or whole
        max_tokens = task[2]
        is_current = whole and whole.revision in (None, pinned.revision)
        fits = whole and (not max_tokens or len(whole.text) <= 4 * max_tokens)
        return whole if is_current and fits else pinned
