"""A chat's turns and tools, as OpenAI, Anthropic, Gemini and ShareGPT files write them."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeGuard

from playbooks.domain.tool_calls import NO_TOOLS, ToolCall, calls_in, with_calls
from playbooks.formats.example_files.json_values import as_cell, as_json, structure_in

_ROLES = {
    "developer": "system",
    "human": "user",
    **dict.fromkeys(("ai", "model", "gpt", "chatgpt", "bot", "function_call"), "assistant"),
    **dict.fromkeys(("function", "observation", "function_response"), "tool"),
}
_SPEAKERS = {*_ROLES, *_ROLES.values()}
_CONTENT = ("content", "value", "parts", "tool_calls", "function_call")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")

Turn = tuple[str, str | None]  # the role, and the text unless the turn holds more than text


def is_turns(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    """Whether the value is a list of turns. `from` must name a role, as mails have it too."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(turn, dict) and _speaker(turn) for turn in value)
        and any("role" in turn or _speaker(turn) in _SPEAKERS for turn in value)
        and any(name in turn for turn in value for name in _CONTENT)
    )


def raw_turns(cell: str, depth: int) -> list[dict[str, Any]]:
    value = structure_in(cell, depth) if '"role"' in cell or '"from"' in cell else None
    if isinstance(value, dict) and list(value) == ["messages"]:
        value = value["messages"]
    return value if is_turns(value) else []


def turns_in(cell: str, depth: int) -> list[Turn]:
    return turns_of(raw_turns(cell, depth), depth)


def turns_of(raw: Sequence[dict[str, Any]], depth: int) -> list[Turn]:
    return [turn for item in _results_in_order(raw) for turn in _read(item, depth)]


def as_input(turns: Sequence[Turn]) -> str:
    """Return a lone turn's text, or several turns as JSON."""
    if len(turns) > 1:
        return as_text(turns)
    return (turns[0][1] or "") if turns else ""


def as_text(turns: Sequence[Turn]) -> str:
    return json.dumps([{"role": role, "content": text} for role, text in turns], ensure_ascii=False)


@lru_cache(maxsize=64)
def tools_in(cell: str, depth: int) -> str | None:
    """Return the cell's functions as a request's `tools`, or None if it holds anything else."""
    items = structure_in(cell or NO_TOOLS, depth)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    tools = []
    for item in items:
        declared = item.get("functionDeclarations") or [item.get("function", item)]
        for function in declared if isinstance(declared, list) else [None]:
            if not isinstance(function, dict) or not isinstance(function.get("name"), str):
                return None
            schema = function.get("parameters") or function.get("input_schema")
            schema = schema or {"type": "object", "properties": {}}
            if not isinstance(schema, dict) or schema.get("type") not in ("object", "OBJECT"):
                return None
            kept = {k: function[k] for k in ("name", "description", "strict") if function.get(k)}
            tools.append({"type": "function", "function": kept | {"parameters": schema}})
    return as_json(tools, depth + 4)


def _speaker(turn: dict[str, Any]) -> str:
    name = turn.get("role", turn.get("from"))
    return name.strip().casefold() if isinstance(name, str) else ""


def _read(turn: dict[str, Any], depth: int) -> list[Turn]:
    """One turn, after a turn for each tool's result among its parts."""
    role = _ROLES.get(_speaker(turn), _speaker(turn))
    content = next((turn[name] for name in _CONTENT[:3] if name in turn), None)
    listed = turn.get("tool_calls") or turn.get("function_call") or []
    calls = [_call(call, depth) for call in (listed if isinstance(listed, list) else [listed])]
    texts: list[str] = []
    results: list[Turn] = []
    if _speaker(turn) == "function_call":
        calls = calls_in(_plain(structure_in(as_cell(content, depth), depth), depth))
        content = None if calls else content
    for part in content if _is_parts(content, "parts" in turn) else [as_cell(content, depth)]:
        if isinstance(part, str):
            texts.append(part)
        elif part.get("type") in _THOUGHTS or part.get("thought"):
            continue
        elif part.get("type") == "tool_use" or "functionCall" in part:
            calls.append(_call(part.get("functionCall", part), depth))
        elif part.get("type") == "tool_result" or "functionResponse" in part:
            result = part.get("functionResponse", part.get("content"))
            results += _read({"role": "tool", "content": result}, depth)
        elif (text := _text(part)) is not None:
            texts.append(text)
        else:
            return [(role, None)]
    text = with_calls(as_cell("\n".join(texts), depth), calls)
    return [*results, (role, text)] if text or not results else results


def _is_parts(content: Any, surely: bool) -> TypeGuard[list[Any]]:
    return isinstance(content, list) and all(
        (isinstance(part, dict) and (surely or "type" in part or list(part) == ["text"]))
        or (surely and isinstance(part, str))
        for part in content
    )


def _text(part: dict[str, Any]) -> str | None:
    names = ("text", "value", "content") if str(part.get("type")).endswith("text") else ("text",)
    return next((part[name] for name in names if isinstance(part.get(name), str)), None)


def _call(call: Any, depth: int) -> ToolCall:
    """The tool's name and arguments, without the call's id, which no student could guess."""
    function = call.get("function", call) if isinstance(call, dict) else call
    if not isinstance(function, dict):
        return ToolCall(as_cell(function, depth), {})
    arguments = next((function[k] for k in ("arguments", "input", "args") if k in function), None)
    return ToolCall.of(as_cell(function.get("name"), depth), _plain(arguments, depth))


def _plain(value: Any, depth: int) -> Any:
    """The value with its numbers as numbers, and not as they were typed."""
    return json.loads(as_json(value, depth))


def _results_in_order(raw: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Put the results of parallel calls in the calls' order, since their ids are not kept."""
    turns = list(raw)
    for start, turn in enumerate(turns, 1):
        if isinstance(calls := turn.get("tool_calls"), list) and len(calls) > 1:
            places = {str(c.get("id")): n for n, c in enumerate(calls) if isinstance(c, dict)}
            results = turns[start : start + len(calls)]
            if all(str(result.get("tool_call_id", "")) in places for result in results):
                results.sort(key=lambda result: places[str(result.get("tool_call_id", ""))])
                turns[start : start + len(calls)] = results
    return turns
