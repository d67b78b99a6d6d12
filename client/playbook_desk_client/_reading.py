"""The cache: a copy is served for its time, then checked. Only an outage serves it for longer."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import httpx

from playbook_desk_client import _snapshots
from playbook_desk_client._errors import Error, Refused, Unavailable, logger
from playbook_desk_client._experiments import TrafficSplit, experiment_in
from playbook_desk_client._process import PerProcess
from playbook_desk_client._selections import Selections, State
from playbook_desk_client._server import Server
from playbook_desk_client._snapshots import Snapshot
from playbook_desk_client._values import clipped

USUAL_PAUSE, LONGEST_PAUSE = 5.0, 30.0  # seconds between attempts in an outage


class _Held(NamedTuple):
    snapshot: Snapshot
    etag: str = ""
    fresh_until: float = float("-inf")
    retractions: int = 0
    experiment: TrafficSplit | None = None
    candidate: Snapshot | None = None  # the experiment's new side

    def served_to(self, unit: str) -> Snapshot:
        if self.candidate and self.experiment and self.experiment.takes(unit):
            return self.candidate
        return self.snapshot


class Reader:
    def __init__(
        self, server: Server, which: dict[str, Any], ttl: float, fallback: Snapshot | None
    ) -> None:
        self._server, self._which, self._ttl = server, which, ttl
        self.listeners: list[Callable[[Snapshot], object]] = []
        self._held = _Held(fallback) if fallback else None
        self._announced: Snapshot | None = None
        self._selections = Selections()
        self._was_degraded = False
        self._paused_until: dict[str, float] = {}  # by route, while it is down
        self._last_outage: tuple[float, Unavailable | None] = (0, None)
        self._lock = PerProcess(threading.Lock)

    def held(self, unit: str = "") -> Snapshot | None:
        held = self._usable()
        return held.served_to(unit) if held else None

    def _usable(self) -> _Held | None:
        """The whole copy, unless the server has since said that some text was withdrawn."""
        held, state = self._held, self._selections.state
        return held if held and (state is None or state.retractions == held.retractions) else None

    def cached(self, at: float, unit: str) -> Snapshot | None:
        """The whole playbook, if serving it takes no request."""
        held = self._usable()
        if held and at < max(held.fresh_until, self._paused_until.get("render", at)):
            return held.served_to(unit)
        return None

    def whole(self, unit: str = "") -> Snapshot:
        asked_at, lock = time.monotonic(), self._lock.get()
        if snapshot := self.cached(asked_at, unit):
            return snapshot
        # Threads share one request. In an outage, only the one that makes it waits.
        spare = self.held(unit) if "render" in self._paused_until else None
        if not lock.acquire(blocking=spare is None):
            assert spare is not None
            return spare
        try:
            if snapshot := self.cached(asked_at, unit):
                return snapshot
            failed_at, outage = self._last_outage
            if outage and not self.held() and failed_at > asked_at:
                raise outage  # or each thread in the queue would wait out a timeout of its own
            snapshot = self._attempt("render", self._revalidate, self.held)
            served = self.held(unit) or snapshot
            is_new = snapshot != self._announced and "render" not in self._paused_until
            if is_new:
                self._announced = snapshot
        finally:
            lock.release()
        if is_new:
            self._announce(snapshot)
        return served

    def selection(self, query: str, k: int | None, max_tokens: int | None, unit: str) -> Snapshot:
        task = (clipped(query), k, max_tokens)

        def select() -> Snapshot:
            body = {"query": task[0], "k": k, "max_tokens": max_tokens, **self._which}
            body |= {"unit": unit} if unit else {}
            began = time.monotonic()
            response = self._server.send("POST", f"{self._server.playbook}/context", json=body)
            served = self._server.json_of(response)
            snapshot = replace(_snapshots.of_context(served), degraded=self._is_degraded(served))
            experiment = experiment_in(served)
            revision = experiment.baseline if experiment else snapshot.revision
            state = State(revision, _retractions(response), experiment)
            self._selections.add(state, began, task, unit, snapshot, _snapshots.of_pinned(served))
            return snapshot

        def spare() -> Snapshot | None:
            return self._selections.spare(task, unit, self.held(unit))

        is_paused = time.monotonic() < self._paused_until.get("context", float("-inf"))
        if is_paused and (copy := spare()):
            return copy
        snapshot = self._attempt("context", select, spare)
        if self._held and not self.held():  # replace the outdated copy while the server answers
            self._held = None
            with suppress(Error):
                self.whole()
        return snapshot

    def _is_degraded(self, served: dict[str, Any]) -> bool:
        """Whether the server has bullets yet to index. Warns each time that this begins."""
        unindexed = served.get("unindexed", 0)
        if unindexed and not self._was_degraded:
            logger.warning(
                "The answers for %s are degraded, until the server has indexed %s more bullets.",
                self._server.slug,
                unindexed,
            )
        self._was_degraded = bool(unindexed)
        return self._was_degraded

    def _revalidate(self) -> Snapshot:
        held, began = self._held, time.monotonic()
        response = self._server.send(
            "GET",
            f"{self._server.playbook}/render",
            params={**self._which, "format": "json"},
            headers={"If-None-Match": held.etag} if held and held.etag else {},
        )
        if not (held and response.status_code == 304):
            held = self._copy_in(response)
        retractions = _retractions(response)
        self._held = held._replace(fresh_until=began + self._ttl, retractions=retractions)
        self._selections.note(State(held.snapshot.revision, retractions, held.experiment), began)
        return held.snapshot

    def _copy_in(self, response: httpx.Response) -> _Held:
        """Read the playbook from a response, with both sides of any experiment."""
        if not (revision := response.headers.get("X-Playbook-Revision", "")).isdecimal():
            raise Unavailable(f"{self._server.url} did not answer with a playbook.")
        served: dict[str, Any] = {"text": response.text, "revision": int(revision)}
        if response.headers.get("Content-Type", "").startswith("application/json"):
            served = self._server.json_of(response)
        experiment = experiment_in(served)
        return _Held(
            _snapshots.of_render(served),
            response.headers.get("ETag", ""),
            experiment=experiment,
            candidate=_snapshots.of_render(served["experiment"]) if experiment else None,
        )

    def _attempt(
        self, route: str, read: Callable[[], Snapshot], spare: Callable[[], Snapshot | None]
    ) -> Snapshot:
        began = time.monotonic()
        try:
            snapshot = read()
        except Refused as refusal:
            self._paused_until.pop(route, None)
            if refusal.status in (401, 403, 404):  # a later outage must not bring it back
                self._held, self._selections = None, Selections()
            raise
        except Unavailable as outage:
            if (copy := spare()) is None:
                self._last_outage = time.monotonic(), outage
                raise
            if route not in self._paused_until:
                logger.warning("Serving the last good copy of %s. %s", self._server.slug, outage)
            # A server that hangs is asked less often than one that refuses at once.
            now = time.monotonic()
            pause = max(min(self._ttl, USUAL_PAUSE), 4 * (now - began), outage.retry_after)
            self._paused_until[route] = now + min(pause, LONGEST_PAUSE)
            return copy
        self._paused_until.pop(route, None)
        return snapshot

    def _announce(self, snapshot: Snapshot) -> None:
        for listener in tuple(self.listeners):
            try:
                listener(snapshot)
            except Exception:
                logger.exception("An on_update callback failed.")


def _retractions(response: httpx.Response) -> int:
    said = response.headers.get("X-Playbook-Retractions", "")
    return int(said) if said.isdecimal() else 0
