"""A conversation's tool calls and results, as the messages of a chat request."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from playbooks.domain.tool_calls import split_calls


def with_tool_calls(turns: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    """Pair each call with the result that follows it.

    Servers refuse a call without its result, and the reverse, so those are sent as text.
    """
    messages: list[dict[str, Any]] = []
    waiting: list[str] = []
    for place, (role, text) in enumerate(turns):
        words, calls = split_calls(text) if role == "assistant" else (text, [])
        after = itertools.islice(turns, place + 1, None)
        results = itertools.takewhile(lambda turn: turn[0] == "tool", after)
        if calls and len(calls) == len(list(results)):
            waiting = [f"c{place:04}{n:04}" for n in range(len(calls))]  # Mistral wants nine
            functions = (
                {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
                for call in calls
            )
            listed = [
                {"id": key, "type": "function", "function": function}
                for key, function in zip(waiting, functions, strict=True)
            ]
            messages.append({"role": role, "content": words or None, "tool_calls": listed})
        elif role == "tool" and waiting:
            messages.append({"role": role, "tool_call_id": waiting.pop(0), "content": text})
        elif role == "tool":
            messages.append({"role": "user", "content": f"A tool returned: {text}"})
        else:
            messages.append({"role": role, "content": text})
    return messages
