"""Tools that a model may call, and its calls of them, as text.

A turn that calls tools is its words, if any, then a line with `[{"name": …, "arguments": {…}}]`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from playbooks.domain.answers import as_json

NO_TOOLS = "[]"


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any  # an object, unless its author wrote something else

    @classmethod
    def of(cls, name: str, arguments: Any) -> "ToolCall":
        """APIs send the arguments as JSON text, and some files quote that text once more."""
        if isinstance(arguments, str) and isinstance(quoted := as_json(f"[{arguments}]"), list):
            arguments = quoted[0] if len(quoted) == 1 else quoted
        if isinstance(arguments, str):
            arguments = parsed if (parsed := as_json(arguments)) is not None else arguments
        return cls(name, arguments or {})


def with_calls(words: str, calls: Sequence[ToolCall]) -> str:
    if not calls:
        return words
    listed = [{"name": call.name, "arguments": call.arguments} for call in calls]
    return f"{words.strip()}\n{json.dumps(listed, ensure_ascii=False)}".strip()


def split_calls(text: str) -> tuple[str, list[ToolCall]]:
    """Return a turn's words and its calls: the reverse of `with_calls`."""
    if '"arguments"' not in text:
        return text, []
    for words, _, last in (("", "", text), text.rpartition("\n")):
        if isinstance(listed := as_json(last), list) and (calls := calls_in(listed)):
            return words, calls
    return text, []


def calls_in(value: Any) -> list[ToolCall]:
    """Return the calls that a JSON value is: one, a list of them, or none."""
    items = value if isinstance(value, list) else [value]
    if all(isinstance(i, dict) and isinstance(i.get("name"), str) for i in items) and all(
        "arguments" in item for item in items
    ):
        return [ToolCall.of(item["name"], item["arguments"]) for item in items]
    return []


@lru_cache(maxsize=64)
def is_tool_list(text: str) -> bool:
    """Whether it is the `tools` of a chat completion request, as JSON."""
    tools = as_json(text)
    return isinstance(tools, list) and all(
        isinstance(tool, dict) and isinstance(tool.get("function"), dict) for tool in tools
    )
