"""A language model on an OpenAI-compatible server, however well that server keeps to the API."""

import os
import re
from dataclasses import replace
from enum import StrEnum
from typing import Any

import httpx2
import openai
from django.conf import settings

from playbooks.adapters import completions
from playbooks.adapters.remote import Endpoint, Remote, TransientError
from playbooks.domain.calls import Fault
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.rendering import estimate_tokens
from playbooks.engine.contracts import Prompt, Reply, Spend

MORE_ROOM = 4  # times the limit on a reply's tokens, for the one retry of a reply with no answer
TEMPLATE_TOKENS = 500  # what a server may put around the messages, a reply's schema included

_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:model|prompt) length|too many tokens"
    r"|(?:prompt|input) is too long|string_above_max_length",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt|was flagged")


class _Quirk(StrEnum):
    """What a server will not take. Each is learned from one refusal, and noted on each call."""

    MAX_TOKENS = "max_tokens was refused, so max_completion_tokens was sent."
    ANY_LIMIT = "A limit on tokens was refused, and left out."
    TEMPERATURE = "temperature was refused, and left out."
    SEED = "seed was refused, and left out."
    SYSTEM = "A system message was refused, so its text opens the first user message."
    MAX_ITEMS = "maxItems was refused, and left out of the reply's schema."
    FORMAT = "response_format was refused, and left out."


_PARAMETERS = {
    "max_tokens": _Quirk.MAX_TOKENS,
    "max_completion_tokens": _Quirk.ANY_LIMIT,
    "temperature": _Quirk.TEMPERATURE,
    "seed": _Quirk.SEED,
}


class _Adapted(Exception):
    pass


class Chat(Remote):
    def __init__(self, endpoint: Endpoint, *, seed: int | None = None) -> None:
        super().__init__(endpoint)
        self._seed = seed
        self._quirks: frozenset[_Quirk] = frozenset()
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
        limit = self.endpoint.max_tokens
        reply = self._complete(prompt, run, limit, notes)
        if reply.fault is Fault.NO_ANSWER:
            first, reply = reply, self._complete(prompt, run, limit and limit * MORE_ROOM, notes)
            notes.append(
                "The first reply ran out of tokens before any answer, and was asked again."
            )
            reply = replace(
                reply,
                prompt_tokens=first.prompt_tokens + reply.prompt_tokens,
                completion_tokens=first.completion_tokens + reply.completion_tokens,
            )
        note = " ".join([*notes, *sorted(self._quirks), reply.note]).strip()
        cost = self.endpoint.price.of(reply.prompt_tokens, reply.completion_tokens)
        return self._naming_a_blank(replace(reply, note=note, cost=cost))

    def most_spent_on(self, prompt: Prompt) -> Spend:
        """No token is shorter than a byte, and a reply without an answer is asked for twice."""
        read = 2 * (len(prompt.system.encode()) + len(prompt.input.encode()) + TEMPLATE_TOKENS)
        written = (self.endpoint.max_tokens or 0) * (1 + MORE_ROOM)
        return Spend(read + written, self.endpoint.price.of(read, written))

    def _complete(self, prompt: Prompt, run: int, limit: int | None, notes: list[str]) -> Reply:
        while True:  # each turn drops something from the request, so this ends
            try:
                return self._with_retries(lambda: self._send(self._body(prompt, run, limit)), notes)
            except _Adapted:
                continue

    def _body(self, prompt: Prompt, run: int, limit: int | None) -> dict[str, Any]:
        quirks, messages = self._quirks, list(prompt.messages)
        if _Quirk.SYSTEM in quirks:
            system = [text for role, text in messages if role == "system"]
            (role, first), *rest = [m for m in messages if m[0] != "system"] or [("user", "")]
            messages = [(role, "\n\n".join([*system, first])), *rest]
        extras = {
            "max_completion_tokens" if _Quirk.MAX_TOKENS in quirks else "max_tokens": limit,
            "temperature": self.endpoint.temperature,
            # With one seed for all of them, separate runs would be copies.
            "seed": None if self._seed is None else self._seed + run,
        }
        body: dict[str, Any] = {
            name: value
            for name, value in extras.items()
            if value is not None and _PARAMETERS[name] not in quirks
        }
        if (form := prompt.form) and _Quirk.FORMAT not in quirks:
            shape = _unbounded(form.schema) if _Quirk.MAX_ITEMS in quirks else form.schema
            schema = {"name": form.name, "strict": True, "schema": shape}
            strict = {"type": "json_schema", "json_schema": schema}
            body["response_format"] = strict if form.schema else {"type": "json_object"}
        return body | {"messages": [{"role": role, "content": text} for role, text in messages]}

    def _send(self, body: dict[str, Any]) -> Reply:
        try:
            # Not chat.completions.create, whose checking of types costs more than the request.
            response = self._client.post(
                "/chat/completions",
                body={"model": self.endpoint.model, **body},
                cast_to=httpx2.Response,
                options={"security": {"bearer_auth": True}},  # never OPENAI_ADMIN_KEY
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError as error:
            raise self._unreachable(error.__cause__ or error) from error
        if response.is_success and (reply := completions.read(response.content)):
            if reply.prompt_tokens:
                return reply
            read = sum(estimate_tokens(message["content"]) for message in body["messages"])
            written = estimate_tokens(reply.trace + reply.output)
            note = "The server counted no tokens, so they are estimated."
            return replace(reply, prompt_tokens=read, completion_tokens=written, note=note)
        code, detail = completions.error_in(response.content)
        status = code if response.is_success else response.status_code  # some gateways say 200
        if not status:
            raise TransientError(
                self._said(
                    "answered with something other than a chat completion. Check that its base "
                    "URL is the API's, which usually ends in /v1."
                ),
                most_retries=1,
            )
        if status in (400, 403) and _FILTERED.search(detail):  # OpenRouter's moderation is a 403
            note = self._said(f"filtered the request (HTTP {status}). {self._quoted(detail)}")
            return Reply("", fault=Fault.REFUSED, note=note)
        failure = self._refusal(status, response.headers, detail)
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(detail)):
            return Reply("", fault=Fault.TOO_LONG, note=str(failure))
        if status in (400, 422):
            self._adapt(body, detail, failure)
        raise failure

    def _adapt(self, body: dict[str, Any], detail: str, failure: ModelUnavailable) -> None:
        """A server that names nothing may simply not know structured outputs."""
        named = [quirk for name, quirk in _PARAMETERS.items() if name in body and name in detail]
        has_system = any(message["role"] == "system" for message in body["messages"])
        if has_system and re.search(r"\bsystem\b|developer instruction", detail, re.IGNORECASE):
            named.append(_Quirk.SYSTEM)
        if "maxItems" in detail and "maxItems" in str(body.get("response_format")):  # as on Azure
            named.append(_Quirk.MAX_ITEMS)
        if named or "response_format" in body:
            self._quirks |= {named[0] if named else _Quirk.FORMAT}
            raise _Adapted from failure


def _unbounded(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {name: _unbounded(inner) for name, inner in schema.items() if name != "maxItems"}
    return [_unbounded(inner) for inner in schema] if isinstance(schema, list) else schema


def _without_ambient_headers(key: str) -> dict[str, Any]:
    """The library adds headers from the server's environment, which are for its own URL alone."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
    return {**omitted, "Authorization": f"Bearer {key or 'none'}"}
