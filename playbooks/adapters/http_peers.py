"""The team's own servers: an agent as the student, and an endpoint as the metric."""

import json
from dataclasses import replace
from typing import Any

import httpx2
from pydantic import BaseModel, Field, ValidationError

from playbooks.adapters import completions, error_responses
from playbooks.adapters.remote import Endpoint, Remote, decoded
from playbooks.domain.answers import as_json
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.runs import as_text
from playbooks.domain.signals import Signal, SignalKind
from playbooks.domain.text import clip
from playbooks.engine.contracts import Prompt, Reply, call_key, text_digest

LARGEST_BODY = 5_000_000
SIGNALS_KEPT, MESSAGE_CHARS = 50, 2000


class _Peer(Remote):
    def _post(self, body: Any) -> Reply:
        """Post the body, with retries, and return the response's text as a reply's output."""
        notes: list[str] = []
        text = self._with_retries(lambda: self._send(body), notes)
        return Reply(text, note=" ".join(notes))

    def _send(self, body: Any) -> str:
        name, headers = self.endpoint.auth_header, {}
        if key := self._key:
            is_bare_token = name.lower() == "authorization" and " " not in key
            headers[name] = f"Bearer {key}" if is_bare_token else key
        content = bytearray()
        try:
            with self._http.stream(
                "POST", self.endpoint.base_url, json=body, headers=headers
            ) as got:
                for chunk in got.iter_bytes():
                    content += chunk
                    if len(content) > LARGEST_BODY:
                        raise ModelUnavailable(self._message("answered with more than 5 MB."))
        except httpx2.HTTPError as error:
            raise self._unreachable(error) from error
        text = decoded(got, bytes(content))
        if not got.is_success:
            raise self._refusal(error_responses.read(got.status_code, got.headers, text))
        return text


class MetricEndpoint(_Peer):
    @property
    def identity(self) -> str:
        return self.endpoint.identity

    def answer(self, prompt: Prompt, run: int) -> Reply:
        reply = self._post(json.loads(prompt.input))
        return replace(reply, output=completions.storable(reply.output))


class _Reported(BaseModel):
    kind: SignalKind
    tool: str | None = None
    message: str


class _AgentAnswer(BaseModel):
    output: Any
    signals: list[_Reported] | None = Field(None)
    trace: Any = None


class Agent(_Peer):
    """A student behind a URL. Within the job that `scope` names, a rollout keeps its id."""

    def __init__(self, endpoint: Endpoint, *, scope: str) -> None:
        super().__init__(endpoint)
        self._scope = scope

    @property
    def identity(self) -> str:
        return f"{self.endpoint.identity}:{self.endpoint.target}"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        request = {
            "rollout_id": text_digest(self._scope + call_key(self.identity, prompt, run))[:32],
            "inputs": dict(prompt.inputs),
            "playbook": prompt.playbook,
            "target": self.endpoint.target,
            "evaluation": True,
        }
        reply = self._post(request)
        try:
            answer = _AgentAnswer.model_validate(as_json(reply.output))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            detail = f"{place}: {first['msg']}." if place else "It is not a JSON object."
            said = f"did not answer with {{output, signals?, trace?}}. {detail}"
            raise ModelUnavailable(self._message(said)) from error
        signals = tuple(
            Signal(
                kind=signal.kind,
                tool=clip(_text(signal.tool), 200),
                message=clip(_text(signal.message), MESSAGE_CHARS),
            )
            for signal in (answer.signals or [])[:SIGNALS_KEPT]
        )
        return self._flag_if_blank(
            replace(reply, output=_text(answer.output), signals=signals, trace=_text(answer.trace))
        )


def _text(value: Any) -> str:
    return completions.storable(as_text(value))
