"""Doing what a job asks: calling the user's function, and the user's metric."""

import inspect
import json
import math
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from playbook_desk_client import _runs
from playbook_desk_client._awaiting import Abandoned
from playbook_desk_client._errors import Unavailable, logger
from playbook_desk_client._snapshots import Snapshot
from playbook_desk_client._values import LONGEST_TEXT, as_text, clipped, described, plain

SPLIT = "split"
TRACE_CHARS = 2000
UNREAD_RUNS = 10  # after which a function that has never read its playbook is pointed out

Examples = str | Iterable[Mapping[str, Any]]


@dataclass
class TaskContext:
    """The playbook that one call of the function is given, and what the call did with it."""

    snapshot: Snapshot
    was_read: bool = False
    signals: list[dict[str, str]] = field(default_factory=list)


@dataclass
class UserProgram:
    """The user's side of a job."""

    examples: str | list[Mapping[str, Any]]
    expected: str  # the name of the field that the function must not see
    run: Callable[..., Any]
    metric: Callable[..., Any] | None
    stop_on: tuple[type[Exception], ...]
    bind: Callable[[TaskContext], Any]
    mistakes: tuple[type[Exception], ...] = ()
    retry: bool = True
    instruction: str = ""  # of the job's revision
    failure: Exception | None = None  # that stopped the job
    last_raised: Exception | None = None  # by the function
    _stop: str = ""
    _unread_runs: float = 0

    def __post_init__(self) -> None:
        _check_callable(self.run, "run(inputs, playbook)")
        if self.metric:
            _check_callable(self.metric, "metric(output, example)")
        _check_exceptions(self.stop_on, "stop_on")
        _check_exceptions(self.mistakes, "mistakes")
        if isinstance(self.examples, str):
            return
        for number, example in enumerate(self.examples, 1):
            if not isinstance(example, Mapping):
                raise TypeError(f"Example {number} is a {type(example).__name__}, not a mapping.")
        if self.expected and self.examples and not any(self.expected in e for e in self.examples):
            raise ValueError(
                f"No example has the field {self.expected!r}. Name the one that holds the answer "
                "with expected=, or pass expected=None if the metric needs none."
            )

    def cause_of(self, job_error: str) -> Exception | None:
        """The user's own exception that failed the job, if one did."""
        is_named = self.last_raised and type(self.last_raised).__name__ in job_error
        return self.failure or (self.last_raised if is_named else None)

    def upload(self) -> dict[str, Any]:
        """The parts of the request that starts a job."""
        names = {"function": _name(self.run), "metric": _name(self.metric) if self.metric else ""}
        if isinstance(self.examples, str):
            return {"data": names | {"dataset": self.examples}}
        rows = [
            {
                "inputs": {as_text(k): as_text(v) for k, v in self._inputs(example).items()},
                "expected": as_text(example.get(self.expected, "")) or None,
                "split": example.get(SPLIT),
            }
            for example in self.examples
        ]
        return {"data": names, "files": {"examples": ("examples.json", json.dumps(rows).encode())}}

    def answer(self, task: Any, wait: Callable[[Awaitable[Any]], Any]) -> dict[str, Any]:
        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            result = function(*arguments)
            return wait(result) if inspect.isawaitable(result) else result

        if not self._stop:  # once the job is bound to fail, nothing more is spent on it
            try:
                return (self._run if task["kind"] == "run" else self._score)(task, call)
            except Exception as error:
                who = "function" if task["kind"] == "run" else "metric"
                cause = clipped(described(error), 300).rstrip(".")
                self.failure = error
                self._stop = f"its {who} failed on example {task['example'] + 1}. {cause}."
        return {"stop": self._stop}

    def _inputs(self, example: Mapping[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in example.items() if k not in (self.expected, SPLIT)}

    def _example(self, task: Any) -> Mapping[str, Any]:
        if isinstance(self.examples, str):
            return {**task["inputs"], self.expected or "expected": task["expected"]}
        example: Mapping[str, Any] = self.examples[task["example"]]
        return example

    def _run(self, task: Any, call: Callable[..., Any]) -> dict[str, Any]:
        is_stored = isinstance(self.examples, str)
        inputs = task["inputs"] if is_stored else self._inputs(self._example(task))
        ids = tuple(task["bullet_ids"])
        context = TaskContext(
            Snapshot(text=task["playbook"], bullet_ids=ids, instruction=self.instruction)
        )
        signals = context.signals
        try:
            output = call(self.run, inputs, self.bind(context))
        except Exception as error:
            is_mistake = isinstance(error, self.mistakes)
            if isinstance(error, (Abandoned, Unavailable, self.stop_on)):
                raise
            if not (is_mistake or self.retry):
                raise
            return self._raised(error, signals) | {"final": is_mistake}
        self._note_reading(context)
        text = _packed(output) if self.metric else as_text(output)
        if len(text) > LONGEST_TEXT:
            raise ValueError(
                f"Its output has {len(text):,} characters; the limit is {LONGEST_TEXT:,}"
            )
        return {"output": text, "signals": signals[: _runs.MOST_SIGNALS], "final": not self.retry}

    def _raised(self, error: Exception, signals: list[dict[str, str]]) -> dict[str, Any]:
        if self.last_raised is None:
            logger.warning(
                "The function raised. Such a run scores 0, unless that proves to be an outage.",
                exc_info=error,
            )
        self.last_raised = error
        last = _runs.signal("error_turn", "", error)
        if all(signal["message"] != last["message"] for signal in signals):
            signals.append(last)
        trace = plain("".join(traceback.format_exception(error))[-TRACE_CHARS:])
        return {"raised": True, "signals": signals[-_runs.MOST_SIGNALS :], "trace": trace}

    def _note_reading(self, context: TaskContext) -> None:
        self._unread_runs += math.inf if context.was_read else 1
        if self._unread_runs == UNREAD_RUNS:
            logger.warning(
                "The function has not read the playbook that it is given as its second argument, "
                "so no bullet can change its answers."
            )

    def _score(self, task: Any, call: Callable[..., Any]) -> dict[str, Any]:
        given = call(self.metric, _unpacked(task["output"]), self._example(task))
        said = plain(given if isinstance(given, Mapping) else {"score": given})
        if not (isinstance(score := said.get("score"), int | float) and 0 <= score <= 1):
            raise ValueError(f"It gave {given!r}, not a score from 0 to 1")
        return {"score": float(score), "reason": clipped(said.get("reason") or "", 500)}


def _packed(output: Any) -> str:
    """Text that `_unpacked` restores, even in the process that resumes the job.

    A string stays as it is, for people to read, unless it could be taken for JSON or be trimmed.
    """
    value = plain(output)
    if isinstance(value, str) and value == value.strip() and _unpacked(value) is value:
        return value
    return json.dumps(value, ensure_ascii=False)


def _unpacked(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _name(function: Callable[..., Any]) -> str:
    return clipped(getattr(function, "__name__", type(function).__name__), 100)


def _check_exceptions(classes: Any, name: str) -> None:
    """Raise TypeError unless these are exception classes, before the job is under way."""
    try:
        isinstance(None, classes)
    except TypeError:
        raise TypeError(f"{name} must be a tuple of exception classes, not {classes!r}.") from None


def _check_callable(function: Callable[..., Any], shape: str) -> None:
    """Raise TypeError unless it takes two arguments, or it would fail on every example."""
    try:
        inspect.signature(function).bind(None, None)
    except ValueError:  # a built-in that tells no signature
        return
    except TypeError as error:
        raise TypeError(f"It must be possible to call {shape}: {error}.") from None
