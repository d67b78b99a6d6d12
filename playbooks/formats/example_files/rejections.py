"""Rows that their own file rules out: archived items, and replies that were marked as bad."""

import re
from typing import Any

from playbooks.formats.example_files.chat import ANSWER
from playbooks.formats.example_files.column_names import plain
from playbooks.formats.example_files.json_values import as_cell, structure_in
from playbooks.formats.example_files.table import Columns, Table

# What a model said. A verdict on it says nothing against a label or a corrected answer beside it.
_REPLIES = {"output", "outputs", "completion", "response", "reply", "answer", plain(ANSWER)}
_VERDICT = re.compile(
    r"(?:user|human)?(?:feedback|thumbs?|thumbsup|vote|rating)(?:score|value)?|userscore|ktotag"
    r"|(?:is|was)?(?:accepted|approved|correct|helpful|liked|good)"
)
_DOWN = {"false", "no", "0", "-1", "down", "thumbsdown", "👎", "bad", "negative", "dislike"}
_UP = {"true", "yes", "1", "up", "thumbsup", "👍", "good", "positive", "like"}
_DEPTH = 6


def faults(table: Table, columns: Columns) -> dict[int, str]:
    """Return, by line, why a row is to be left out. A chosen column is data, and no verdict."""
    is_reply = len(columns.expected) == 1 and plain(columns.expected[0]) in _REPLIES
    found: dict[int, str] = {}
    for name in table.columns:
        if name in (*columns.inputs, *columns.expected):
            continue
        if (key := plain(name)) == "status":
            found |= _marked(table, name, {"archived", "deleted"}, {"active"}, "an archived item")
        elif key in ("archived", "isarchived", "deleted", "isdeleted"):
            found |= _marked(table, name, {"true", "yes", "1"}, _DOWN, "an archived item")
        elif is_reply and key == "label":  # 0 and “negative” may be classes
            found |= _marked(table, name, {"false"}, {"true"}, "a reply marked as bad")
        elif is_reply and (_VERDICT.fullmatch(key) or key in ("scores", "feedbackstats")):
            found |= _marked(table, name, _DOWN, _UP, "a reply marked as bad")
    return found


def _marked(table: Table, name: str, bad: set[str], good: set[str], what: str) -> dict[int, str]:
    """Return the lines marked as bad, or none if the column holds other numbers, as ratings do."""
    marks = {row.line: _mark(row.cells.get(name, "")) for row in table.rows}
    if any(re.fullmatch(r"[-\d.]+", mark) for mark in set(marks.values()) - bad - good):
        return {}
    return {line: f"{what} (“{name}”)" for line, mark in marks.items() if mark in bad}


def _mark(cell: str) -> str:
    if (value := structure_in(cell, _DEPTH)) is not None:
        cell = _verdict_in(value)
    return re.sub(r"(?<=[a-z])[ _-]|\.0+\Z", "", cell.casefold())


def _verdict_in(value: Any) -> str:
    """The last of a trace's scores that is a verdict, as Langfuse and LangSmith export them."""
    if isinstance(value, list):
        return next(filter(None, map(_verdict_in, reversed(value))), "")
    if not isinstance(value, dict):
        return as_cell(value, _DEPTH)
    if name := value.get("name") or value.get("key"):
        value = {str(name): value.get("value", value.get("score"))}
    verdicts = (v for k, v in value.items() if _VERDICT.fullmatch(plain(k)) or k == "avg")
    return _verdict_in(list(verdicts))
