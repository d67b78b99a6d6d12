"""One timeout for a whole request. httpx times each read, which a dripping server outlasts."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import httpx

_deadline: ContextVar[float] = ContextVar("deadline")


def set_deadline(request: httpx.Request) -> None:
    """A request hook that sets the deadline for the thread which sends the request."""
    seconds = request.extensions["timeout"]["read"]
    _deadline.set(time.monotonic() + (float("inf") if seconds is None else seconds))
    request.extensions["trace"] = _bound_new_stream


def _bound_new_stream(event: str, info: dict[str, Any]) -> None:
    if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        stream = info["return_value"]
        stream.read, stream.write = _bounded(stream.read), _bounded(stream.write)


def _bounded(transfer: Callable[..., Any]) -> Callable[..., Any]:
    def in_time(*data: Any, timeout: float | None = None, **named: Any) -> Any:
        if (left := _deadline.get() - time.monotonic()) <= 0:
            raise httpx.TimeoutException("The request's time is up.")
        return transfer(*data[:1], timeout=timeout and min(timeout, left), **named)

    return in_time
