"""What every connection shares: its address rule, its retries, and its failures put into words."""

import contextlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from types import TracebackType
from typing import Self, TypeVar

import httpx2
import tenacity

from playbooks.adapters.destinations import check_destination
from playbooks.adapters.transport import Transport
from playbooks.domain.calls import Fault
from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.domain.programs import Price, Target
from playbooks.domain.text import clip, make_storable, one_line
from playbooks.engine.contracts import Model, Reply

T = TypeVar("T")

LONGEST_RETRY_AFTER = 120
_BACKOFF = tenacity.wait_exponential_jitter(multiplier=0.5, max=8, jitter=0.25)


@dataclass(frozen=True)
class Endpoint:
    name: str
    identity: str  # changes whenever the connection is pointed at something else
    base_url: str
    model: str = ""
    api_key: str = field(default="", repr=False)
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float = 60
    auth_header: str = "Authorization"
    retries: int = 0
    target: Target = Target.ACTOR
    price: Price = Price()  # noqa: RUF009 (frozen)


class TransientError(ModelUnavailable):
    """A failure that may pass. `most_retries` is for those that seldom do, or are dear to await."""

    def __init__(
        self, message: str, *, wait: float | None = None, most_retries: int = 1000
    ) -> None:
        super().__init__(message)
        self.wait, self.most_retries = wait, most_retries


class Remote(Model):
    """Safe across threads. Closing it also ends the waits of calls that nobody wants any more."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._key = endpoint.api_key
        try:
            check_destination(endpoint.base_url)
        except Invalid as error:
            raise ModelUnavailable(self._said(f"is not allowed. {error}")) from error
        self.rate_limits = 0  # how many it has met
        self._retrying: dict[int, str] = {}  # the cause, by the thread whose call is retried
        self._closed = threading.Event()
        transport = Transport(endpoint.base_url, seconds=endpoint.timeout)
        self._http = httpx2.Client(transport=transport, follow_redirects=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._closed.set()
        self._http.close()

    @property
    def retrying(self) -> str:
        return next(iter(self._retrying.copy().values()), "")

    def _with_retries(self, attempt: Callable[[], T], notes: list[str]) -> T:
        """Back off, honouring Retry-After. What had to be retried is added to `notes`."""
        outages: list[TransientError] = []

        def is_worth_retrying(error: BaseException) -> bool:
            if not isinstance(error, TransientError) or (error.wait or 0) > LONGEST_RETRY_AFTER:
                return False
            outages.append(error)
            alike = sum(other.most_retries == error.most_retries for other in outages)
            return len(outages) <= self.endpoint.retries and alike <= error.most_retries

        def sleep(seconds: float) -> None:
            self._retrying[threading.get_ident()] = str(outages[-1])
            if self._closed.wait(seconds):
                raise outages[-1]

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_worth_retrying),
            wait=lambda state: _BACKOFF(state) if outages[-1].wait is None else outages[-1].wait,
            sleep=sleep,
        )
        try:
            outcome = retrying(attempt)
        finally:
            self._retrying.pop(threading.get_ident(), None)
        if outages:
            notes.append(f"It took {len(outages) + 1} tries. {outages[-1]}")
        return outcome

    def _naming_a_blank(self, reply: Reply) -> Reply:
        """The reply, with a fault if it is empty for no stated reason, as in some outages."""
        if reply.output or reply.fault:
            return reply
        cause = self._said("gave a blank answer: HTTP 200 with an empty text.")
        return replace(reply, fault=Fault.BLANK, transient=cause)

    def _unreachable(self, error: BaseException) -> TransientError:
        if isinstance(error, httpx2.TimeoutException):
            what = f"gave no answer in {self.endpoint.timeout:g} seconds."
            return TransientError(self._said(what), most_retries=2)
        return TransientError(self._said(f"could not be reached: {error}"), most_retries=6)

    def _refusal(self, status: int, headers: Mapping[str, str], detail: str) -> ModelUnavailable:
        if status in (401, 403):  # the body may echo part of the key, so it is left out
            what = f"refused the API key (HTTP {status}). Check the key"
            if not self._key:
                what = f"has no API key, and its server wants one (HTTP {status})"
            elif status == 403:
                what += ", and what it is allowed to use"
            return ModelUnavailable(self._said(f"{what}."))
        if 300 <= status < 400:
            return ModelUnavailable(
                self._said(f"redirects (HTTP {status}). Give it the final URL.")
            )
        is_broke = status == 402 or "insufficient_quota" in detail
        cause = {404: "found no such model or path", 429: "is rate-limited"}.get(
            status, "failed" if status >= 500 else "refused the request"
        )
        message = self._said(
            f"{'is out of credit' if is_broke else cause} (HTTP {status}). {self._quoted(detail)}"
        )
        if not is_broke and (status in (408, 409, 429) or status >= 500):
            self.rate_limits += status == 429
            return TransientError(message, wait=_retry_after(headers))
        return ModelUnavailable(message)

    def _quoted(self, detail: str) -> str:
        return clip(one_line(detail).replace(self._key or "\0", "[key]"), 300)

    def _said(self, what: str) -> str:
        return make_storable(f"Connection {self.endpoint.name} {what}".strip())


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(),
    ]
    for read in readers:
        with contextlib.suppress(KeyError, ValueError, TypeError):
            if (seconds := read()) > 0:
                return seconds
    return None
