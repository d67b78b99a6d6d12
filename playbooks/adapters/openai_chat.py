"""A language model on an OpenAI-compatible server, however well that server keeps to the API."""

import os
import re
from dataclasses import replace
from typing import Any

import httpx2
import openai
from django.conf import settings

from playbooks.adapters import completions, error_responses
from playbooks.adapters.chat_requests import ChatRequest, RequestBuilder
from playbooks.adapters.error_responses import Cause, ErrorResponse
from playbooks.adapters.remote import Endpoint, Remote, TransientError, decoded
from playbooks.domain.calls import Fault
from playbooks.domain.rendering import estimate_tokens
from playbooks.engine.contracts import Prompt, Reply, Spend

MORE_ROOM = 4  # times the limit on a reply's tokens, for the one retry of a reply with no answer
LONG_TIMES, LONG_SECONDS = 10, 600  # a long reply gets so many timeouts, up to so many seconds
TEMPLATE_TOKENS = 500  # what a server may put around the messages, a reply's schema included
HARMLESS_INPUT = "Reply with the word OK."
_ABOUT_ACCOUNT = (Cause.OUT_OF_CREDIT, Cause.DAILY_QUOTA, Cause.RATE_LIMITED)


class Chat(Remote):
    def __init__(self, endpoint: Endpoint, *, seed: int | None = None) -> None:
        super().__init__(endpoint)
        self._seed = seed
        self._requests = RequestBuilder(endpoint.temperature)
        self._highest_limit: int | None = None  # known once the server has refused a higher one
        is_servers_own = endpoint.base_url.rstrip("/") == settings.OPENAI_BASE_URL.rstrip("/")
        self._key = endpoint.api_key or (settings.OPENAI_API_KEY if is_servers_own else "")
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",  # given nothing, the library would take the server's key
            timeout=endpoint.timeout,
            max_retries=0,  # its own retries can be neither cancelled nor told of
            default_headers=None if is_servers_own else _without_ambient_headers(self._key),
            http_client=self._http,
        )

    @property
    def identity(self) -> str:
        return f"{self.endpoint.identity}:seed={self._seed}"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        notes: list[str] = []
        limit = self._limit_for(prompt)
        reply = self._complete(prompt, run, limit, notes)
        if reply.fault is Fault.NO_ANSWER:
            again = self._complete(prompt, run, limit and limit * MORE_ROOM, notes)
            if again.fault is not Fault.TOO_LONG:  # which only the added room made it
                reply = again.plus_usage(reply)
            notes.append(
                "The first reply ran out of tokens before any answer, and was asked again."
            )
        note = " ".join(dict.fromkeys([*notes, reply.note])).strip()
        return self._flag_if_blank(replace(reply, note=note))

    def most_spent_on(self, prompt: Prompt) -> Spend:
        """Bound the spend at a token a byte, with the retry of a reply that has no answer."""
        read = 2 * (len((prompt.system + prompt.input + prompt.tools).encode()) + TEMPLATE_TOKENS)
        written = (self._limit_for(prompt) or 0) * (1 + MORE_ROOM)
        return Spend(read + written, self.endpoint.price.of(read, written))

    def _limit_for(self, prompt: Prompt) -> int | None:
        """The limit on the reply's tokens. The connection's own is meant for one answer."""
        limit = self.endpoint.max_tokens
        return limit * MORE_ROOM if limit and prompt.is_long else limit

    def _complete(self, prompt: Prompt, run: int, limit: int | None, notes: list[str]) -> Reply:
        """Ask, and again without whatever the server refuses."""
        while True:  # each turn lowers the limit or drops something from the request
            if limit and self._highest_limit and limit > self._highest_limit:
                limit = self._highest_limit
                notes.append(f"The server takes a limit of at most {limit:,} tokens.")
            request, outcome = self._ask(prompt, run, limit, notes)
            if isinstance(outcome, Reply):
                notes += request.notes
                return outcome
            if outcome.cause in (Cause.LIMIT_TOO_HIGH, Cause.ABOVE_RATE_LIMIT):
                self._lower_limit(limit, outcome)
            elif outcome.cause:
                return self._as_reply(outcome, prompt, limit)
            elif self._requests.drop(request, request.named_in(outcome.message)):
                continue
            elif self._requests.is_known_good(request):
                return self._rejected(outcome)
            else:  # another text shows whether the fault is this one's
                other = replace(prompt, input=HARMLESS_INPUT, turns=())
                _, control = self._ask(other, run, limit, notes)
                if isinstance(control, Reply):
                    return self._rejected(outcome).plus_usage(control)
                if not self._requests.drop(request, request.format):
                    raise self._refusal(outcome)

    def _ask(
        self, prompt: Prompt, run: int, limit: int | None, notes: list[str]
    ) -> tuple[ChatRequest, Reply | ErrorResponse]:
        # With one seed for all of them, separate runs would be copies.
        seed = None if self._seed is None else self._seed + run
        request = self._requests.build(prompt, limit=limit, seed=seed)
        outcome = self._with_retries(lambda: self._send(request, prompt), notes)
        if isinstance(outcome, Reply) or outcome.cause is Cause.INVALID_OUTPUT:
            self._requests.note_accepted(request)
        return request, outcome

    def _send(self, request: ChatRequest, prompt: Prompt) -> Reply | ErrorResponse:
        """Send one request. Return an error about the request; raise one about the connection."""
        response = self._post(request, prompt)
        text = decoded(response, response.content)
        if response.is_success and (completion := completions.read(text)):
            if reason := completion.interruption:
                raise TransientError(self._message(f"broke off its reply ({reason})."))
            return completion.reply(prompt, self.endpoint.price)
        error = error_responses.read(response.status_code, response.headers, text)
        if not error.status:
            raise TransientError(
                self._message(
                    "answered with something other than a chat completion. Check that its base "
                    "URL is the API's, which usually ends in /v1."
                ),
                most_retries=1,
            )
        if error.cause in _ABOUT_ACCOUNT or not (error.cause or error.is_invalid_request):
            raise self._refusal(error)
        return error

    def _post(self, request: ChatRequest, prompt: Prompt) -> httpx2.Response:
        timeout = self.endpoint.timeout
        if prompt.is_long:
            timeout = max(timeout, min(LONG_TIMES * timeout, LONG_SECONDS))
        try:
            # Not chat.completions.create, whose checking of types costs more than the request.
            return self._client.post(
                "/chat/completions",
                body={"model": self.endpoint.model, **request.body},
                cast_to=httpx2.Response,
                # Bearer alone, so never OPENAI_ADMIN_KEY.
                options={"security": {"bearer_auth": True}, "timeout": timeout},
            )
        except openai.APIStatusError as error:
            return error.response
        except openai.APIError as error:
            raise self._unreachable(error.__cause__ or error, timeout) from error

    def _lower_limit(self, limit: int | None, error: ErrorResponse) -> None:
        """Go down to the limit that the server names, but never below the connection's own."""
        own = self.endpoint.max_tokens
        if not (own and limit and limit > own):
            raise self._refusal(error)
        named = [int(number) for number in re.findall(r"\b\d{1,9}\b", error.message)]
        self._highest_limit = max([own, *(number for number in named if number < limit)])

    def _as_reply(self, error: ErrorResponse, prompt: Prompt, limit: int | None) -> Reply:
        match error.cause:
            case Cause.FILTERED:
                said = f"filtered the request (HTTP {error.status}). {self._quoted(error.message)}"
                return Reply("", fault=Fault.REFUSED, note=self._message(said))
            case Cause.TOO_LONG:
                return Reply("", fault=Fault.TOO_LONG, note=str(self._refusal(error)))
            case Cause.NO_ROOM:  # the tokens are spent, though the error counts none
                read, written = estimate_tokens(prompt.system + prompt.input), limit or 0
                cost = self.endpoint.price.of(read, written)
                return Reply("", read, written, Fault.NO_ANSWER, cost=cost)
        return self._rejected(error)

    def _rejected(self, error: ErrorResponse) -> Reply:
        """Return the error as a transient reply, which counts only if other calls succeed."""
        cause = str(self._refusal(error))
        return Reply("", fault=Fault.REJECTED, transient=cause, note=cause)


def _without_ambient_headers(key: str) -> dict[str, Any]:
    """Return headers that cancel those that the library takes from the server's environment."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
    return {**omitted, "Authorization": f"Bearer {key or 'none'}"}
