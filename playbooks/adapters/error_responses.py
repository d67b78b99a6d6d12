"""Reading an error response. Providers differ in its shape, its status and its words."""

import contextlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from playbooks.domain.answers import as_json

LONGEST_BODY = 200_000


class Cause(Enum):
    OUT_OF_CREDIT = auto()
    DAILY_QUOTA = auto()
    ABOVE_RATE_LIMIT = auto()  # this one request is, so waiting cannot help
    RATE_LIMITED = auto()
    FILTERED = auto()
    NO_ROOM = auto()  # the reply's tokens ran out before any answer
    INVALID_OUTPUT = auto()  # the server checked the model's JSON, and withheld it
    LIMIT_TOO_HIGH = auto()
    TOO_LONG = auto()


_INVALID = (400, 422)
_LIMIT = r"max_(?:completion_|output_)?tokens|maxOutputTokens"
# The first that fits is the cause. Without statuses, a pattern holds for any.
_CAUSES: list[tuple[Cause, tuple[int, ...], str]] = [
    (Cause.RATE_LIMITED, (402,), r"in_flight_budget_exhausted"),
    (Cause.OUT_OF_CREDIT, (402,), r""),
    (Cause.OUT_OF_CREDIT, (), r"insufficient_quota|budget_exceeded|credit.balance"),
    (Cause.OUT_OF_CREDIT, (), r"(?:spend|organization_usage)_limit_exceeded|billing_hard_limit"),
    (Cause.DAILY_QUOTA, (429,), r"quotaId\W+\w+PerDay"),
    (Cause.ABOVE_RATE_LIMIT, (413, 429), r"request too large for"),
    (Cause.RATE_LIMITED, (429,), r""),
    (Cause.RATE_LIMITED, (413,), r"rate_limit_exceeded"),
    (Cause.FILTERED, (400, 403), r"content.?(?:filter|policy)|invalid_prompt|was flagged"),
    (Cause.NO_ROOM, _INVALID, r"could not finish the message|max completion tokens reached"),
    (Cause.INVALID_OUTPUT, _INVALID, r"json_validate_failed|tool_use_failed"),
    (Cause.LIMIT_TOO_HIGH, _INVALID, rf"(?:{_LIMIT})\W+(?:must be less than|value\b)"),
    (Cause.TOO_LONG, (413,), r""),
    (
        Cause.TOO_LONG,
        (*_INVALID, 500),
        r"context.?(?:length|size|window)|maximum (?:model|prompt) length|too many tokens"
        r"|(?:prompt|input) is too long|string_above_max_length|input token count",
    ),
    (
        Cause.LIMIT_TOO_HIGH,
        _INVALID,
        rf"\A(?=.*(?:{_LIMIT}))(?=.*(?:range|too (?:large|high)|less than|at most|exceed|maximum))",
    ),
]


@dataclass(frozen=True)
class ErrorResponse:
    status: int | None  # None for a 200 that names no status of its own
    message: str
    cause: Cause | None = None
    retry_after: float | None = None

    @property
    def is_invalid_request(self) -> bool:
        return self.status in _INVALID


def read(status: int, headers: Mapping[str, str], text: str) -> ErrorResponse:
    """Parse an error. Where a gateway answers 200, the status is taken from the body."""
    error = _error_in(text[:LONGEST_BODY])
    code, message = error.get("code"), str(error.get("message") or error.get("detail") or "")
    metadata = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    if metadata.get("raw"):  # OpenRouter's message is only "Provider returned error"
        message += f": {metadata['raw']}"
    if code and not str(code).isdecimal():
        message += f" ({code})"
    known: int | None = status
    if 200 <= status < 300:
        known = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else None
    # The model's own words are in failed_generation, so only Groq's note there may be evidence.
    generation = re.match("max completion tokens reached", str(error.get("failed_generation")))
    details = (error.get("type"), metadata.get("reason"), error.get("details"))
    evidence = " ".join(map(str, [message, *details, generation and generation[0]]))
    return ErrorResponse(known, message, _cause(known, evidence), retry_after(headers, evidence))


def _error_in(text: str) -> dict[str, Any]:
    body = as_json(text)
    body = body[0] if isinstance(body, list) and body else body  # as Gemini wraps it
    if not isinstance(body, dict):
        return {} if text.lstrip().startswith("<") else {"message": text}
    choices = body.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        body = choices[0] | body
    error = body.get("error", body)
    return error if isinstance(error, dict) else {"message": error}


def _cause(status: int | None, evidence: str) -> Cause | None:
    for cause, statuses, pattern in _CAUSES:
        is_possible = not statuses or status in statuses
        if is_possible and re.search(pattern, evidence, re.IGNORECASE | re.DOTALL):
            return cause
    return None


def retry_after(headers: Mapping[str, str], evidence: str = "") -> float | None:
    """Return the seconds that a server asks to wait, by its headers or its error's words."""
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(),
        lambda: float(re.findall(r"retryDelay\W+([\d.]+)s", evidence)[0]),
    ]
    for reader in readers:
        with contextlib.suppress(LookupError, ValueError, TypeError, OverflowError):
            if (seconds := reader()) > 0:
                return seconds
    return None
