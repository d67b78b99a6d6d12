"""One run of an app, from the prompt that it was served to how it ended."""

import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self, overload

from playbook_desk_client._errors import Error
from playbook_desk_client._experiments import Unit, unit_name
from playbook_desk_client._snapshots import Message, Snapshot
from playbook_desk_client._values import bounded, clipped, described, plain

SignalKind = Literal["error_turn", "dead_end", "resolved_error", "tool_error"]
Report = Callable[[str, Callable[[], dict[str, Any]]], None]  # a route, and what makes its body

MOST_SIGNALS, MOST_IDS = 50, 10_000
MESSAGE_CHARS, NAME_CHARS, COMMENT_CHARS = 2000, 200, 10_000


@dataclass(frozen=True)
class RunSource:
    """What a run needs of its playbook."""

    get: Callable[[], Snapshot]
    aget: Callable[[], Awaitable[Snapshot]]
    held: Callable[[], Snapshot | None]
    report: Report
    label: str


class Run:
    """Made by `Playbook.run`, and reported when its `with` block ends.

    Set `output`, `score` (0 to 1), `model`, `trace_url` and `metadata` as they become known.
    `bullet_ids` is reported as all that were served, unless it is set.
    """

    def __init__(self, source: RunSource, given: Any, key: str | None, unit: Unit = None) -> None:
        self.key = key or uuid.uuid4().hex
        self.unit = unit
        self.at = datetime.now(UTC)
        self.metadata: dict[str, Any] = {}
        self.input: Any = given
        self.output: Any = None
        self.score: float | None = None
        self.model: str | None = None
        self.trace_url: str | None = None
        self.bullet_ids: Iterable[str] | None = None
        self._source = source
        self._served: Snapshot | Error | None = None
        self._signals: list[tuple[SignalKind, str, str | BaseException]] = []

    @property
    def snapshot(self) -> Snapshot:
        """The playbook, read once so that every turn of the run has the same."""
        if isinstance(self._served, Error):
            raise self._served
        if self._served is None:
            self._served = self._source.get()
        return self._served

    def prompt(self, inputs: Mapping[str, Any] | None = None) -> str:
        """As `Playbook.prompt`. The inputs default to the run's own, if that is a mapping."""
        own = self.input if isinstance(self.input, Mapping) else None
        return self.snapshot.prompt(own if inputs is None else inputs)

    @overload
    def apply_to(self, prompt: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def apply_to(self, prompt: Iterable[Message]) -> list[Message]: ...
    def apply_to(self, prompt: str | Iterable[Any]) -> str | list[Any]:
        return self.snapshot.apply_to(prompt)

    def signal(
        self, error: str | BaseException, *, tool: str = "", kind: SignalKind | None = None
    ) -> None:
        """Note a failure. Its kind is `tool_error` if a tool is named, or else `error_turn`."""
        if len(self._signals) < MOST_SIGNALS:
            self._signals.append((kind or ("tool_error" if tool else "error_turn"), tool, error))

    def vote(
        self, *, helpful: Iterable[str] = (), harmful: Iterable[str] = (), comment: str = ""
    ) -> None:
        """As `Playbook.vote`, linked to this run. It may come after the run has ended."""
        self._source.report("feedback", lambda: votes(helpful, harmful, comment, None, self.key))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # An interrupt, a cancellation or our own outage says nothing about the playbook.
        if error and (isinstance(error, Error) or not isinstance(error, Exception)):
            return
        if error and not any(error is noted for *_, noted in self._signals):
            self.signal(error)
        self._source.report("runs", self._body)

    async def __aenter__(self) -> Self:
        """Reads now, off the event loop. A failure is raised only if the playbook is used."""
        try:
            self._served = await self._source.aget()
        except Error as error:
            self._served = error
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def _body(self) -> dict[str, Any]:
        served = self._served if isinstance(self._served, Snapshot) else self._source.held()
        used = (served.bullet_ids if served else ()) if self.bullet_ids is None else self.bullet_ids
        metadata = bounded(self.metadata or {})
        return {
            "key": plain(str(self.key)),
            "signals": [signal(*noted) for noted in self._signals],
            "input": bounded(self.input),
            "output": bounded(self.output),
            "score": None if self.score is None else float(self.score),
            "revision": served.revision if served else None,
            "label": self._source.label,
            "bullet_ids": _ids(used)[:MOST_IDS],
            "model": self.model and clipped(self.model, NAME_CHARS),
            "trace_url": plain(self.trace_url),
            "unit": unit_name(self.unit),
            "at": self.at.isoformat(),
            "metadata": metadata if isinstance(metadata, dict) else {"text": metadata},
        }


def signal(kind: SignalKind, tool: str, error: str | BaseException) -> dict[str, str]:
    message = described(error) if isinstance(error, BaseException) else error
    return {
        "kind": kind,
        "tool": clipped(tool or "", NAME_CHARS),
        "message": clipped(message, MESSAGE_CHARS),
    }


def votes(
    helpful: Iterable[str], harmful: Iterable[str], comment: str, key: str | None, run: str | None
) -> dict[str, Any]:
    return {
        "key": plain(str(key or uuid.uuid4().hex)),
        "helpful": _ids(helpful),
        "harmful": _ids(harmful),
        "comment": clipped(comment or "", COMMENT_CHARS),
        "run_key": plain(str(run or "")),
    }


def score(run_key: str, value: float, comment: str, expected: Any, source: str) -> dict[str, Any]:
    """Return a score's report. Its time makes a repeat count once, and the latest stand."""
    return {
        "run_key": plain(str(run_key)),
        "score": float(value),
        "comment": clipped(comment or "", COMMENT_CHARS),
        "expected": bounded(expected),
        "source": source,
        "at": datetime.now(UTC).isoformat(),
    }


def _ids(ids: Iterable[str]) -> list[str]:
    return [plain(str(one)) for one in ([ids] if isinstance(ids, str) else ids)]
