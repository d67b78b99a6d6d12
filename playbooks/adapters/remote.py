"""What every connection shares: its address rule, its retries, and its failures put into words."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import httpx2
import tenacity

from playbooks.adapters.destinations import allowed_addresses
from playbooks.adapters.error_responses import Cause, ErrorResponse
from playbooks.adapters.network_errors import cause_of
from playbooks.adapters.transport import Transport
from playbooks.domain.calls import Fault
from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.domain.programs import Price, Target
from playbooks.domain.text import clip, make_storable, one_line
from playbooks.engine.contracts import Model, Reply

T = TypeVar("T")

LONGEST_RETRY_AFTER = 120
_BACKOFF = tenacity.wait_exponential_jitter(multiplier=0.5, max=8, jitter=0.25)
_FINAL = {
    Cause.OUT_OF_CREDIT: "is out of credit",
    Cause.DAILY_QUOTA: "has used up its quota for the day",
    Cause.ABOVE_RATE_LIMIT: "got one request that is larger than its whole rate limit",
    Cause.LIMIT_TOO_HIGH: "has a higher limit on a reply's tokens than its server takes",
}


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
    """A model behind a URL. Safe across threads. Closing it ends its calls and their waits."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._key = endpoint.api_key
        try:
            allowed_addresses(endpoint.base_url)
        except Invalid as error:
            raise ModelUnavailable(self._message(f"is not allowed. {error}")) from error
        self.rate_limits = 0  # how many it has met
        self._retrying: dict[int, str] = {}  # the cause, by the thread whose call is retried
        self._closed = threading.Event()
        self._http = httpx2.Client(
            transport=Transport(endpoint.base_url), timeout=endpoint.timeout, follow_redirects=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._http.close()

    @property
    def retrying(self) -> str:
        return next(iter(self._retrying.copy().values()), "")

    def _with_retries(self, attempt: Callable[[], T], notes: list[str]) -> T:
        """Call `attempt` with backoff, honouring Retry-After, and add any retries to `notes`."""
        outages: list[TransientError] = []

        def should_retry(error: BaseException) -> bool:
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
            retry=tenacity.retry_if_exception(should_retry),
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

    def _flag_if_blank(self, reply: Reply) -> Reply:
        """The reply, with a fault if it is empty for no stated reason, as in some outages."""
        if reply.output or reply.fault:
            return reply
        cause = self._message("gave a blank answer: HTTP 200 with an empty text.")
        return replace(reply, fault=Fault.BLANK, transient=cause)

    def _unreachable(self, error: BaseException, timeout: float = 0) -> TransientError:
        if isinstance(error, httpx2.TimeoutException):
            what = f"gave no answer in {timeout or self.endpoint.timeout:g} seconds."
            return TransientError(self._message(what), most_retries=2)
        what = f"could not be reached: {cause_of(error)}."
        return TransientError(self._message(what), most_retries=6)

    def _refusal(self, error: ErrorResponse) -> ModelUnavailable:
        status = error.status or 0
        if status in (401, 403) and not error.cause:  # the body may echo the key: leave it out
            what = f"refused the API key (HTTP {status}). Check the key"
            if not self._key:
                what = f"has no API key, and its server wants one (HTTP {status})"
            elif status == 403:
                what += ", and what it is allowed to use"
            return ModelUnavailable(self._message(f"{what}."))
        if 300 <= status < 400:
            return ModelUnavailable(
                self._message(f"redirects (HTTP {status}). Give it the final URL.")
            )
        detail = f"(HTTP {status}). {self._quoted(error.message)}"
        if error.cause in _FINAL:
            return ModelUnavailable(self._message(f"{_FINAL[error.cause]} {detail}"))
        if error.cause is Cause.RATE_LIMITED:
            self.rate_limits += 1
            return TransientError(
                self._message(f"is rate-limited {detail}"), wait=error.retry_after
            )
        if status in (408, 409) or status >= 500:
            return TransientError(self._message(f"failed {detail}"), wait=error.retry_after)
        what = "found no such model or path" if status == 404 else "refused the request"
        return ModelUnavailable(self._message(f"{what} {detail}"))

    def _quoted(self, detail: str) -> str:
        return clip(one_line(detail).replace(self._key or "\0", "[key]"), 300)

    def _message(self, what: str) -> str:
        return make_storable(f"Connection {self.endpoint.name} {what}".strip())


def decoded(response: httpx2.Response, content: bytes) -> str:
    """The body as text, by the charset that the response declares, or else as UTF-8."""
    with contextlib.suppress(LookupError, ValueError):
        charset = response.charset_encoding or "utf-8"
        return content.decode(charset, errors="replace").removeprefix("\ufeff")
    return content.decode("utf-8-sig", errors="replace")
