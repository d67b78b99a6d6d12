"""One chat completion from an OpenAI-compatible server, with every failure put into words."""

import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self

import httpx2
import openai
from django.conf import settings
from openai.types.chat import ChatCompletionMessageParam
from pydantic import BaseModel, Field, ValidationError

from playbooks.domain import addresses
from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.domain.text import clip, make_storable, one_line

_THINKING = re.compile(r"^\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Endpoint:
    name: str
    identity: str  # changes whenever the connection is pointed at something else
    base_url: str
    model: str
    api_key: str = field(default="", repr=False)
    temperature: float | None = None
    timeout: float = 60


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int


class RequestRefused(ModelUnavailable):
    """The server did not like the request itself, so one without its extras may do."""


# The client library checks nothing in a reply, so these say what we rely on.
class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Chat:
    """Retries 429, 5xx and timeouts with backoff, honouring Retry-After. Safe across threads."""

    def __init__(self, endpoint: Endpoint, *, retries: int) -> None:
        self.endpoint = endpoint
        self._check_destination()
        is_servers_own = endpoint.base_url.rstrip("/") == settings.OPENAI_BASE_URL.rstrip("/")
        self._key = endpoint.api_key or (settings.OPENAI_API_KEY if is_servers_own else "")
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",  # given nothing, the library would take the server's key
            timeout=endpoint.timeout,
            max_retries=retries,
            default_headers=None if is_servers_own else _without_ambient_headers(self._key),
            http_client=httpx2.Client(follow_redirects=False),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._client.close()

    def complete(self, messages: Sequence[ChatCompletionMessageParam], **extras: Any) -> Completion:
        if self.endpoint.temperature is not None:
            extras["temperature"] = self.endpoint.temperature
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.endpoint.model, messages=messages, **extras
            ).http_response
        except openai.APIStatusError as error:
            raise self._explain(error) from error
        except openai.APITimeoutError as error:
            raise self._failure(f"gave no answer in {self.endpoint.timeout:g} seconds.") from error
        except openai.APIError as error:
            raise self._failure(f"could not be reached: {error.__cause__ or error}") from error
        try:
            body = _Body.model_validate(response.json())
        except (ValueError, ValidationError) as error:
            raise self._failure(
                "answered with something other than a chat completion. Check that its base URL "
                "is the API's, which usually ends in /v1."
            ) from error
        choice, usage = body.choices[0], body.usage
        return Completion(
            text=make_storable(_THINKING.sub("", choice.message.content or "")).strip(),
            cut_off=choice.finish_reason == "length",
            prompt_tokens=(usage and usage.prompt_tokens) or 0,
            completion_tokens=(usage and usage.completion_tokens) or 0,
        )

    def _check_destination(self) -> None:
        allow_private = settings.ALLOW_PRIVATE_URLS
        try:
            host = addresses.check_url(self.endpoint.base_url, allow_private=allow_private)
            for *_, address in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM):
                addresses.check_address(str(address[0]), allow_private=allow_private)
        except Invalid as error:
            raise self._failure(f"is not allowed. {error}") from error
        except OSError as error:
            raise self._failure(f"names a host that cannot be found: {error}") from error

    def _explain(self, error: openai.APIStatusError) -> ModelUnavailable:
        status = error.status_code
        if status in (401, 403):  # the body may echo part of the key, so it is left out
            return self._failure(f"refused the API key (HTTP {status}). Check the key.")
        if 300 <= status < 400:
            return self._failure(f"redirects (HTTP {status}). Give it the final URL.")
        said = error.body.get("message") if isinstance(error.body, dict) else None
        detail = one_line(str(said or "")).replace(self._key or "\0", "[key]")
        cause = {
            404: "found no such model or path",
            429: "is rate-limited or out of quota",
        }.get(status, "failed" if status >= 500 else "refused the request")
        failure = self._failure(f"{cause} (HTTP {status}). {clip(detail, 300)}")
        return RequestRefused(str(failure)) if status in (400, 422) else failure

    def _failure(self, what: str) -> ModelUnavailable:
        return ModelUnavailable(make_storable(f"Connection {self.endpoint.name} {what}".strip()))


def _without_ambient_headers(key: str) -> dict[str, Any]:
    """The library adds headers from the server's environment, which are for its own URL alone."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
    return {**omitted, "Authorization": f"Bearer {key or 'none'}"}
