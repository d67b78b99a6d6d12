"""Examples as JSON objects: one to a line, one after another, or all in one list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.domain.text import is_storable
from playbooks.formats.table import Table

_GAP = re.compile(r"[\s,\ufeff]*")
# No JSON line can start so, since a string cannot span lines.
_FENCE_OR_COMMENT = re.compile(r"^[ \t]*(?:```|#|//).*", re.MULTILINE)
_OPENING = re.compile(r'\s*(?:\[\s*(?:\{|\]\s*$)|\{\s*["\'}])')


class _Number(str):
    """A number as it was typed, since 1.10 as a float would come back as 1.1."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"the field “{name}” is given twice")
        found[name] = value
    return found


_DECODER = json.JSONDecoder(
    parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object
)


def recognises(text: str) -> bool:
    return bool(_OPENING.match(_FENCE_OR_COMMENT.sub("", text[:100_000])))


def read(text: str, limits: Limits) -> Table:
    table = Table("JSONL", limits)
    columns: dict[str, None] = {}
    for line, record in _records(text, limits):
        if not isinstance(record, dict):
            raise Invalid(f"Line {line}: each example must be a JSON object.", field="file")
        try:
            cells = {name: _cell(value, limits.json_depth) for name, value in record.items()}
        except RecursionError as error:
            raise _too_deep(line, limits) from error
        if not is_storable("".join([*cells, *cells.values()])):
            raise Invalid(f"Line {line}: a \\u escape gives NUL or half a character.", field="file")
        columns.update(dict.fromkeys(cells))
        table.add(line, cells)
    table.columns = list(columns)
    return table


def _records(text: str, limits: Limits) -> Iterator[tuple[int, Any]]:
    text = _FENCE_OR_COMMENT.sub("", text).rstrip()
    position = len(text) - len(text.lstrip())
    if text[position] == "[":
        if not text.endswith("]"):
            last = text.count("\n") + 1
            raise Invalid(f"Line {last}: the list is never closed with ].", field="file")
        text, position = text[:-1], position + 1
    line, counted_to = 1, 0
    while (position := _after_gap(text, position)) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            record, position = _DECODER.raw_decode(text, position)
        except RecursionError as error:
            raise _too_deep(line, limits) from error
        except ValueError as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            raise Invalid(f"Line {line} is not valid JSON: {cause}.", field="file") from error
        yield line, record


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _cell(value: Any, depth: int) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str) else _as_json(value, depth - 1)


def _as_json(value: Any, depth_left: int) -> str:
    if isinstance(value, dict | list) and not depth_left:
        raise RecursionError
    if isinstance(value, dict):
        members = (f"{_as_json(k, 0)}: {_as_json(v, depth_left - 1)}" for k, v in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_as_json(item, depth_left - 1) for item in value) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _too_deep(line: int, limits: Limits) -> TooLarge:
    return TooLarge(f"Line {line}: JSON nests deeper than {limits.json_depth}.", field="file")
