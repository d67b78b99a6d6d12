"""Reading and rewriting messages: OpenAI's and LangChain's, in each form that those take."""

import copy
import sys
from collections.abc import Iterable, Mapping
from typing import Any

SYSTEM_ROLES = ("system", "developer")
_PAIR_ROLES = (*SYSTEM_ROLES, "human", "user", "ai", "assistant", "placeholder")


def listed(prompt: Any) -> list[Any]:
    """Return the messages in a new list, or raise TypeError for what is not known to be any."""
    if callable(to_messages := getattr(prompt, "to_messages", None)):  # LangChain's PromptValue
        prompt = to_messages()
    is_one = isinstance(prompt, Mapping | bytes) or hasattr(prompt, "model_dump")
    if is_one or not isinstance(prompt, Iterable):
        raise TypeError(f"Give a string or a list of messages, not {type(prompt).__name__}.")
    messages = list(prompt)
    only_texts = all(isinstance(message, str) for message in messages)
    for place, message in enumerate(messages):
        if only_texts or role_of(message) is None:
            raise TypeError(
                f"Message {place}, a {type(message).__name__}, is in neither OpenAI's form nor "
                "LangChain's. Give apply_to the text of your system prompt instead."
            )
    return messages


def role_of(message: Any) -> str | None:
    """Return the role, or the type of an item that has none, such as a tool call."""
    role: Any
    if isinstance(message, str):
        role = "user"  # as LangChain reads it
    elif isinstance(message, Mapping):
        is_gemini = "parts" in message  # whose system prompt is no message
        role = None if is_gemini else message.get("role") or message.get("type")
    elif isinstance(message, tuple | list):
        role = message[0] if len(message) == 2 and message[0] in _PAIR_ROLES else None
    elif _is_langchain(message):
        role = getattr(message, "role", message.type).removesuffix("MessageChunk").lower()
    else:  # of other objects, only a model's own output can be sent back as it is
        role = getattr(message, "role", None)
        role = getattr(message, "type", None) if role is None else role == "assistant" and role
        role = None if role in SYSTEM_ROLES else role
    return role if isinstance(role, str) else None


def content_of(message: Any) -> Any:
    if isinstance(message, Mapping):
        return message.get("content") or ""
    return (message[1] if isinstance(message, tuple | list) else message.content) or ""


def with_content(message: Any, content: Any) -> Any:
    if isinstance(message, Mapping):
        return {**message, "content": content}
    if isinstance(message, tuple | list):
        return (message[0], content)
    changed = copy.copy(message)
    changed.content = content
    return changed


def system_message(text: str, *, like: list[Any]) -> Any:
    """Return a new one, in the form that the other messages have."""
    langchain = sys.modules.get("langchain_core.messages")
    if langchain and any(map(_is_langchain, like)):
        return langchain.SystemMessage(text)
    if any(isinstance(message, tuple) for message in like):
        return ("system", text)
    return {"role": "system", "content": text}


def _is_langchain(message: Any) -> bool:
    has_fields = hasattr(message, "content") and hasattr(message, "additional_kwargs")
    return has_fields and isinstance(getattr(message, "type", None), str)
