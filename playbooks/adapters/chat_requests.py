"""Building a chat request, without the parts that its server has refused."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from playbooks.adapters.tool_messages import with_tool_calls
from playbooks.engine.contracts import Prompt, ResponseFormat


class Feature(StrEnum):
    """A part of a request that a server may refuse. The value is the note on calls without it."""

    MAX_TOKENS = "max_tokens was refused, so max_completion_tokens was sent."
    MAX_COMPLETION_TOKENS = "A limit on tokens was refused, and left out."
    TEMPERATURE = "temperature was refused, and left out."
    SEED = "seed was refused, and left out."
    SYSTEM = "A system message was refused, so its text opens the first user message."
    MAX_ITEMS = "maxItems was refused, and left out of the reply's schema."
    JSON_SCHEMA = "json_schema was refused as response_format."
    JSON_OBJECT = "json_object was refused as response_format."


_FORMATS = (Feature.MAX_ITEMS, Feature.JSON_SCHEMA, Feature.JSON_OBJECT)
_UNKNOWN = (
    r"\A(?=.*(?:unsupported|not support|unrecogni[sz]ed|unknown|unexpected"
    r"|not (?:permitted|allowed)|deprecated|instead))"
)
_FORMAT = r"response.format|json.?(?:schema|object|mode)|structured output"
_NAMED_BY = {
    Feature.MAX_TOKENS: _UNKNOWN + ".*max_tokens",
    Feature.MAX_COMPLETION_TOKENS: _UNKNOWN + ".*max_completion_tokens",
    Feature.TEMPERATURE: r"\btemperature\b",
    Feature.SEED: r"\bseed\b",
    Feature.SYSTEM: r"\bsystem\b|developer instruction",
    Feature.MAX_ITEMS: "maxItems",
    Feature.JSON_SCHEMA: _FORMAT,
    Feature.JSON_OBJECT: _FORMAT,
}

_Key = tuple[Feature, str]  # a format is refused or taken for one form of reply, by its name


@dataclass(frozen=True)
class ChatRequest:
    body: dict[str, Any]
    features: dict[Feature, _Key]
    notes: list[str]  # on what it leaves out

    def named_in(self, message: str) -> Feature | None:
        """The part of the request that an error's message blames."""
        for feature, pattern in _NAMED_BY.items():
            if feature in self.features and re.search(pattern, message, re.IGNORECASE | re.DOTALL):
                return feature
        return None

    @property
    def format(self) -> Feature | None:
        return next((f for f in _FORMATS[1:] if f in self.features), None)


class RequestBuilder:
    """Learns from one server's answers. Safe across threads.

    What the server has once accepted is never dropped, so both sides of a comparison get the same
    request.
    """

    def __init__(self, temperature: float | None) -> None:
        self._temperature = temperature
        self._refused: set[_Key] = set()
        self._accepted: set[_Key] = set()
        self._has_answered = False

    def build(self, prompt: Prompt, *, limit: int | None, seed: int | None) -> ChatRequest:
        request, wanted = ChatRequest({}, {}, []), prompt.reply_format

        def uses(feature: Feature) -> bool:
            key = feature, wanted.name if wanted and feature in _FORMATS else ""
            if key in self._refused:
                request.notes.append(feature)
                return False
            request.features[feature] = key
            return True

        body, messages = request.body, list(prompt.messages)
        if limit and uses(Feature.MAX_TOKENS):
            body["max_tokens"] = limit
        elif limit and uses(Feature.MAX_COMPLETION_TOKENS):
            body["max_completion_tokens"] = limit
        if self._temperature is not None and uses(Feature.TEMPERATURE):
            body["temperature"] = self._temperature
        if seed is not None and uses(Feature.SEED):
            body["seed"] = seed
        if wanted and wanted.schema and uses(Feature.JSON_SCHEMA):
            is_whole = "maxItems" not in str(wanted.schema) or uses(Feature.MAX_ITEMS)
            body["response_format"] = _json_schema(wanted, is_whole=is_whole)
        elif wanted and uses(Feature.JSON_OBJECT):
            body["response_format"] = {"type": "json_object"}
        if any(role == "system" for role, _ in messages) and not uses(Feature.SYSTEM):
            messages = _without_system(messages)
        body["messages"] = with_tool_calls(messages)
        if prompt.tools:
            body["tools"] = json.loads(prompt.tools)
        return request

    def note_accepted(self, request: ChatRequest) -> None:
        self._accepted.update(request.features.values())
        self._has_answered = True

    def is_known_good(self, request: ChatRequest) -> bool:
        """Whether the server has accepted every part of it but its text."""
        return self._has_answered and self._accepted.issuperset(request.features.values())

    def drop(self, request: ChatRequest, feature: Feature | None) -> bool:
        """Leave the feature out from now on, if it may be."""
        if feature is None or request.features[feature] in self._accepted:
            return False
        self._refused.add(request.features[feature])
        return True


def _json_schema(wanted: ResponseFormat, *, is_whole: bool) -> dict[str, Any]:
    schema = wanted.schema if is_whole else _unbounded(wanted.schema)
    named = {"name": wanted.name, "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": named}


def _unbounded(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {name: _unbounded(inner) for name, inner in schema.items() if name != "maxItems"}
    return [_unbounded(inner) for inner in schema] if isinstance(schema, list) else schema


def _without_system(messages: list[tuple[str, str]]) -> list[tuple[str, str]]:
    system = [text for role, text in messages if role == "system"]
    (role, first), *rest = [m for m in messages if m[0] != "system"] or [("user", "")]
    return [(role, "\n\n".join([*system, first])), *rest]
