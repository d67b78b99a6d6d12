"""The app's values, as JSON that the server will take."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping
from typing import Any

LONGEST_TEXT = 50_000  # characters; three of these fit in a request, at any width
DEEPEST = 30
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def plain(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's types. What has no such form becomes its `str`."""
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if id(value) in within or len(within) > DEEPEST:
        return "…"
    within = (*within, id(value))
    if isinstance(value, Mapping):
        return {plain(str(name)): plain(item, within) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item, within) for item in value]
    if not isinstance(value, type):
        if dataclasses.is_dataclass(value):
            shown = (field.name for field in dataclasses.fields(value) if field.repr)
            return plain({name: getattr(value, name) for name in shown}, within)
        for method in ("model_dump", "tolist"):  # pydantic's and numpy's
            if callable(convert := getattr(value, method, None)):
                return plain(convert(), within)
    return plain(str(value))


def as_text(value: Any) -> str:
    value = plain(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clipped(value: Any, longest: int = LONGEST_TEXT) -> str:
    text = as_text(value)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def bounded(value: Any) -> Any:
    """Return the value as JSON if it is small enough, and otherwise the start of its text."""
    value = plain(value)
    return value if len(as_text(value)) <= LONGEST_TEXT else clipped(value)


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
