"""The object that an app holds."""

import asyncio
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self, TypeVar, overload

from playbook_desk_client import _runs, _snapshots
from playbook_desk_client._errors import Error, logger
from playbook_desk_client._experiments import Unit, unit_name
from playbook_desk_client._jobs import JobWorker
from playbook_desk_client._process import PerProcess
from playbook_desk_client._reading import Reader
from playbook_desk_client._reporting import Outbox
from playbook_desk_client._runs import Run
from playbook_desk_client._server import Server
from playbook_desk_client._snapshots import Message, Saved, Snapshot
from playbook_desk_client._tasks import Examples, TaskContext, UserProgram
from playbook_desk_client._values import bounded, clipped

Listener = TypeVar("Listener", bound=Callable[[Snapshot], object])
Function = Callable[[dict[str, Any], "Playbook"], Any]
Metric = Callable[[Any, Any], Any]
Kind = Literal["verified_evolve", "evolve"]


@dataclass(frozen=True, kw_only=True)
class Evolution:
    """How a job ended. `before` and `after` hold the scores on train, validation and test."""

    best_score: float | None
    playbook: "Playbook"  # the candidate, which needs no server
    before: Mapping[str, float | None]
    after: Mapping[str, float | None]
    kept: int  # ops, which wait for review
    summary: str
    job_id: int
    url: str  # of the job's page


@dataclass(frozen=True)
class _Link:
    server: Server
    reader: Reader
    outbox: PerProcess[Outbox]


class Playbook:
    """One playbook on a server. Make it once: threads, tasks and forked children can share it.

    `url` and `token` default to PLAYBOOK_DESK_URL and PLAYBOOK_DESK_TOKEN. It serves the latest
    revision, or a `label` or `revision`. A copy is served for `ttl` seconds without asking again.
    `fallback`, which is anything that `load` takes, is served if the server is down from the start.
    """

    _link: _Link | Snapshot
    _label = ""
    _task_context: TaskContext | None = None  # if a job has given it to the user's function

    def __init__(
        self,
        slug: str,
        *,
        url: str | None = None,
        token: str | None = None,
        label: str | None = None,
        revision: int | None = None,
        ttl: float = 30,
        timeout: float = 5,
        fallback: Saved | Snapshot | None = None,
    ) -> None:
        if label and revision is not None:
            raise ValueError("Ask for a label or for a revision, not for both.")
        which: dict[str, Any] = {} if revision is None else {"revision": revision}
        server = Server(slug, url, token, timeout)
        spare = None if fallback is None else _snapshots.load(fallback)
        reader = Reader(server, {"label": label} if label else which, ttl, spare)
        self._label = label or ""
        self._link = _Link(server, reader, PerProcess(lambda: Outbox(server)))

    @classmethod
    def load(cls, saved: Saved | Snapshot) -> Self:
        """A playbook with no server: it never changes, and its reports go nowhere.

        It takes what `to_json` gave, or an export in the format native or ax: as a mapping, as
        JSON text or as a file's path.
        """
        playbook = cls.__new__(cls)
        playbook._link = _snapshots.load(saved)
        return playbook

    def __repr__(self) -> str:
        if isinstance(link := self._link, Snapshot):
            return f"<Playbook of {len(link.bullet_ids)} bullets, with no server>"
        return f"<Playbook {link.server.slug} at {link.server.url}>"

    def get(
        self,
        query: str | None = None,
        *,
        k: int | None = None,
        max_tokens: int | None = None,
        unit: Unit = None,
    ) -> Snapshot:
        """The whole playbook; or, for a `query`, its pinned bullets and the best `k` others.

        Under an experiment, `unit` (a user or a conversation) picks the side.

        Raises Refused if the server says no, and Unavailable if it is down and no copy is held.
        """
        if query is None and (k or max_tokens):
            raise ValueError("k and max_tokens choose among bullets, and so need a query.")
        if isinstance(link := self._link, Snapshot):
            if self._task_context:
                self._task_context.was_read = True
            return link
        if query is None:
            return link.reader.whole(unit_name(unit))
        return link.reader.selection(query or " ", k, max_tokens, unit_name(unit))

    async def aget(
        self,
        query: str | None = None,
        *,
        k: int | None = None,
        max_tokens: int | None = None,
        unit: Unit = None,
    ) -> Snapshot:
        """As `get`, with any request made off the event loop."""
        link, is_whole = self._link, (query, k, max_tokens) == (None, None, None)
        now, name = time.monotonic(), unit_name(unit)
        if isinstance(link, _Link) and is_whole and (held := link.reader.cached(now, name)):
            return held
        return await asyncio.to_thread(self.get, query, k=k, max_tokens=max_tokens, unit=unit)

    def render(self, *, unit: Unit = None) -> str:
        """The `## Context Playbook` block."""
        return self.get(unit=unit).text

    def prompt(self, inputs: Mapping[str, Any] | None = None, *, unit: Unit = None) -> str:
        """A whole system prompt: the instruction with its variables filled in, then the block."""
        return self.get(unit=unit).prompt(inputs)

    @overload
    def apply_to(self, prompt: str, *, unit: Unit = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def apply_to(self, prompt: Iterable[Message], *, unit: Unit = None) -> list[Message]: ...
    def apply_to(self, prompt: str | Iterable[Any], *, unit: Unit = None) -> str | list[Any]:
        """A copy of a string, or of OpenAI's or LangChain's messages, with the playbook once."""
        return self.get(unit=unit).apply_to(prompt)

    def to_json(self) -> dict[str, Any]:
        """Return a mapping for `json.dump`, which `load` reads back."""
        return self.get().to_json()

    def on_update(self, callback: Listener) -> Listener:
        """Call back whenever a read of the whole playbook finds it new. Also a decorator."""
        if isinstance(self._link, _Link):
            self._link.reader.listeners.append(callback)
        return callback

    def run(
        self,
        input: Any = None,  # noqa: A002 (the API's name for it)
        *,
        key: str | None = None,
        unit: Unit = None,
        query: str | None = None,
        k: int | None = None,
        max_tokens: int | None = None,
    ) -> Run:
        """For `with` or `async with`, around one run. An exception that leaves it is a signal."""
        link, name = self._link, unit_name(unit)
        source = _runs.RunSource(
            partial(self.get, query, k=k, max_tokens=max_tokens, unit=name),
            partial(self.aget, query, k=k, max_tokens=max_tokens, unit=name),
            lambda: link.reader.held(name) if isinstance(link, _Link) else link,
            self._report,
            self._label,
        )
        return Run(source, input, key, unit)

    def score(
        self,
        run_key: str,
        score: float,
        *,
        comment: str = "",
        expected: Any = None,
        source: Literal["app", "judge"] = "app",
    ) -> None:
        """Score a run from 0 to 1, in the background, however long after. The latest stands."""
        self._report("scores", lambda: _runs.score(run_key, score, comment, expected, source))

    def vote(
        self,
        *,
        helpful: Iterable[str] = (),
        harmful: Iterable[str] = (),
        comment: str = "",
        key: str | None = None,
        run_key: str | None = None,
    ) -> None:
        """Vote on bullets by their ids, in the background. A `key` counts only once."""
        self._report("feedback", lambda: _runs.votes(helpful, harmful, comment, key, run_key))

    def update(self, *, example: Any, prediction: Any, feedback: str, expected: Any = None) -> None:
        """Have the teacher reflect on one interaction, in the background. Ops wait for review."""
        self._report(
            "updates",
            lambda: {
                "key": uuid.uuid4().hex,
                "example": bounded(example),
                "prediction": bounded(prediction),
                "feedback": clipped(feedback, _runs.COMMENT_CHARS),
                "expected": None if expected is None else clipped(expected, _runs.COMMENT_CHARS),
            },
        )

    def flush(self, timeout: float | None = None) -> bool:
        """Wait for the reports so far to be sent. True if all since the last flush were taken.

        Without a `timeout`, it waits until the server has taken none for five seconds.
        """
        return isinstance(self._link, Snapshot) or self._link.outbox.get().flush(timeout)

    @property
    def dropped(self) -> int:
        """How many of this process's reports were refused, or given up on."""
        return 0 if isinstance(self._link, Snapshot) else self._link.outbox.get().dropped

    def close(self) -> None:
        """Flush, give up on what is left, and close the connections. It is optional."""
        if isinstance(link := self._link, _Link):
            self.flush()
            link.outbox.get().discard()
            link.server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def evolve(
        self,
        examples: Examples,
        *,
        run: Function,
        metric: Metric | None = None,
        expected: str | None = "expected",
        kind: Kind = "verified_evolve",
        concurrency: int = 1,
        stop_on: tuple[type[Exception], ...] = (),
        mistakes: tuple[type[Exception], ...] = (),
        retry: bool = True,
        resume: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Evolution:
        """Grow the playbook on examples, or on the dataset of that slug, in this process.

        The job starts from the latest revision, whatever this object serves, unless `revision` is
        among its `options`.

        `run(inputs, playbook)` gets an example without its `expected` field. `metric(output,
        example)` gives a score from 0 to 1. Raises JobFailed if the job does not finish.

        A run that raises is retried. If it keeps raising while other runs succeed, it scores 0 and
        is shown to the teacher; if they raise too, the job fails. One of `mistakes` scores 0 at
        once. One of `stop_on` fails the job at once, as any other does with `retry=False`.
        """
        program = self._program(examples, run, metric, expected, stop_on, mistakes, retry)
        return _evolution(self._worker(program, kind, resume, concurrency, progress, options).run())

    async def aevolve(
        self,
        examples: Examples,
        *,
        run: Function,
        metric: Metric | None = None,
        expected: str | None = "expected",
        kind: Kind = "verified_evolve",
        concurrency: int = 1,
        stop_on: tuple[type[Exception], ...] = (),
        mistakes: tuple[type[Exception], ...] = (),
        retry: bool = True,
        resume: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Evolution:
        """As `evolve`. Async functions run on this loop, and cancelling it cancels the job."""
        program = self._program(examples, run, metric, expected, stop_on, mistakes, retry)
        worker = self._worker(program, kind, resume, concurrency, progress, options)
        worker.awaiter.loop = asyncio.get_running_loop()
        running = asyncio.ensure_future(asyncio.to_thread(worker.run))
        try:
            return _evolution(await asyncio.shield(running))
        except asyncio.CancelledError:
            worker.interrupt()
            with suppress(Error):
                await running
            raise

    def _program(
        self,
        examples: Examples,
        run: Function,
        metric: Metric | None,
        expected: str | None,
        stop_on: tuple[type[Exception], ...],
        mistakes: tuple[type[Exception], ...] = (),
        retry: bool = True,
    ) -> UserProgram:
        def bind(context: TaskContext) -> Playbook:
            playbook = Playbook.load(context.snapshot)
            playbook._task_context = context
            return playbook

        rows = examples if isinstance(examples, str) else list(examples)
        return UserProgram(rows, expected or "", run, metric, stop_on, bind, mistakes, retry)

    def _worker(
        self,
        program: UserProgram,
        kind: Kind,
        resume: int | None,
        concurrency: int,
        progress: bool,
        options: dict[str, Any],
    ) -> JobWorker:
        if isinstance(link := self._link, Snapshot):
            raise Error("A loaded playbook has no server to evolve it. Use Playbook(slug).")
        fields: dict[str, Any] = {"kind": kind} | ({} if resume is None else {"resume": resume})
        return JobWorker(
            link.server, program, fields, options, concurrency=concurrency, progress=progress
        )

    def _report(self, route: str, body: Callable[[], dict[str, Any]]) -> None:
        try:
            if isinstance(self._link, _Link):
                self._link.outbox.get().put(route, body())
            elif self._task_context and route == "runs":
                self._task_context.signals += body()["signals"]
        except Exception:
            logger.exception("A report could not be made.")
            if isinstance(self._link, _Link):
                self._link.outbox.get().count_dropped(1)


def _evolution(job: Any) -> Evolution:
    result, candidate = job["result"], job["candidate"]
    snapshot = Snapshot(
        text=candidate["text"],
        bullet_ids=tuple(candidate["bullet_ids"]),
        instruction=candidate["instruction"],
    )
    return Evolution(
        best_score=result["best_score"],
        playbook=Playbook.load(snapshot),
        before=result["before"] or {},
        after=result["after"] or {},
        kept=result["kept"],
        summary=result["summary"],
        job_id=job["id"],
        url=job["url"],
    )
