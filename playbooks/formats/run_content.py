"""A run's input and output, which apps send as any JSON: as a chat, and as an example's parts."""

import re
from collections.abc import Iterator
from typing import Any

from playbooks.domain.answers import parsed
from playbooks.domain.examples import CONVERSATION, TOOLS
from playbooks.domain.runs import as_text
from playbooks.domain.text import is_storable, make_storable, one_line
from playbooks.domain.tool_calls import NO_TOOLS
from playbooks.formats.example_files import turns
from playbooks.formats.example_files.turns import Turn

DEPTH = 100
NOT_TEXT = "[an image, a sound or a file]"
# What stands beside a chat's messages in a request to a model, and is no input of the task.
_REQUEST = re.compile(
    r"messages|conversation|system|model|temperature|top_[pk]|max_\w+|n|seed|stop\w*|stream\w*|user"
    r"|tools|tool_choice|parallel_tool_calls|functions|response_format|\w+_penalty|\w*logprobs|logit_bias"
    r"|reasoning\w*|thinking|metadata|store|timeout|service_tier|extra_\w+"
)


def chat_in(value: Any) -> list[tuple[str, str]]:
    """Return the role and text of each turn, or nothing if the value is no chat."""
    return [(role, NOT_TEXT if text is None else text) for role, text in _turns(value)]


def fields_in(value: Any) -> dict[str, str]:
    """Return an object's fields as text, or nothing if the value is no object."""
    value = _unwrapped(value)
    if not isinstance(value, dict):
        return {}
    return {one_line(name) or "unnamed": as_text(item) for name, item in value.items()}


def inputs_of(value: Any) -> dict[str, str]:
    """Return a run's input as an example's inputs.

    A chat loses its system turns, which hold the playbook that was served: a job brings its own.
    """
    chat = [turn for turn in chat_in(value) if turn[0] != "system"]
    if not chat:
        return fields_in(value) or {"input": as_text(_unwrapped(value))}
    if context := _beside_chat(value):
        return context | {CONVERSATION: turns.as_input(chat)}
    tools = turns.tools_in(fields_in(value).get("tools", ""), DEPTH)
    if tools and tools != NO_TOOLS:
        return {CONVERSATION: turns.as_input(chat), TOOLS: tools}
    return {CONVERSATION if len(chat) > 1 else "input": turns.as_input(chat)}


def answer_of(value: Any) -> str:
    """Return a run's output as an answer: of a chat or a completion, what the assistant said."""
    reply = parsed(value)
    if isinstance(reply, dict) and isinstance(choices := reply.get("choices"), list) and choices:
        reply = choices[0].get("message") if isinstance(choices[0], dict) else None
    chat = chat_in([reply] if isinstance(reply, dict) and "role" in reply else reply)
    return chat[-1][1] if chat and chat[-1][0] == "assistant" else as_text(value)


def gist_of(value: Any) -> str:
    """Return what a list shows of an input: a chat's last question, or an object's values."""
    if chat := chat_in(value):
        return next((text for role, text in reversed(chat) if role == "user"), chat[-1][1])
    return " · ".join(filter(None, inputs_of(value).values()))


def parts_of(value: Any) -> list[tuple[str, str, bool]]:
    """Return the parts to show: the name and text of each, and whether it is a turn."""
    if chat := chat_in(value):
        context = [(name, text, False) for name, text in _beside_chat(value).items()]
        return context + [(role, text, True) for role, text in chat]
    if isinstance(value := _unwrapped(value), dict) and value:
        return [(name, text, False) for name, text in _readable(value)]
    return [("", text, False)] if (text := as_text(value, indent=2)) else []


def storable_json(value: Any, depth: int) -> Any:
    """Replace NUL and half characters throughout. Raises RecursionError past `depth`."""
    if isinstance(value, str):
        return value if is_storable(value) else make_storable(value)
    if isinstance(value, dict | list) and depth <= 0:
        raise RecursionError
    if isinstance(value, dict):
        return {make_storable(name): storable_json(item, depth - 1) for name, item in value.items()}
    return [storable_json(item, depth - 1) for item in value] if isinstance(value, list) else value


def _readable(fields: dict[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    """Each field's name and text, with an inner object's fields apart, and a list as lines."""
    for name, item in fields.items():
        if isinstance(item, dict) and item and not above:
            yield from _readable(item, f"{name} › ")
        elif isinstance(item, list) and all(isinstance(one, str) for one in item):
            yield above + name, "\n".join(item)
        else:
            yield above + name, as_text(item, indent=2)


def _beside_chat(value: Any) -> dict[str, str]:
    return {name: text for name, text in fields_in(value).items() if not _REQUEST.fullmatch(name)}


def _turns(value: Any) -> list[Turn]:
    value = _unwrapped(value)
    if isinstance(value, dict):
        value = parsed(value.get("messages", value.get(CONVERSATION)))
    try:
        return turns.turns_of(value, DEPTH) if turns.is_turns(value) else []
    except RecursionError:
        return []


def _unwrapped(value: Any) -> Any:
    """Return what a traced function was given, where it is recorded as `args` and `kwargs`."""
    value = parsed(value)
    if not (isinstance(value, dict) and value.keys() == {"args", "kwargs"}):
        return value
    args, kwargs = value["args"], value["kwargs"]
    if not (isinstance(args, list) and isinstance(kwargs, dict)):
        return value
    if len(args) == 1 and not kwargs:
        return parsed(args[0])
    return {f"argument {n}": item for n, item in enumerate(args, 1)} | kwargs
