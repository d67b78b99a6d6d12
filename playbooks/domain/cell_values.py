"""Whether a JSON value says what a spreadsheet's cell says. A cell is text, whatever it means."""

import math
import re
from datetime import datetime
from fractions import Fraction

from playbooks.domain.answers import GROUPING, is_number, tight
from playbooks.domain.reply_numbers import number_in
from playbooks.domain.text import fold

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def matches_cell(value: object, cell: str) -> bool:
    """2 matches "2", true matches "TRUE" and null matches "". 7 does not match the code "007"."""
    match value:
        case str():
            return tight(value) == tight(cell) or _is_same_time(value.strip(), cell)
        case [_, _, *_] if all(isinstance(item, str) for item in value):  # a cell of tags
            return tight(",".join(map(str, value))) == tight(cell)
        case bool():
            return _BOOLEANS.get(fold(cell)) is value
        case float() if not math.isfinite(value):
            return False
        case int() | float():
            return Fraction(str(value)) in _numbers_meant(cell)
    return not cell.strip() and value in (None, [], {})


def _numbers_meant(cell: str) -> tuple[Fraction, ...]:
    """Return the numbers that a cell can mean: 15% may be given as 15 or as 0.15."""
    text = GROUPING.sub("", cell.strip(" \xa0$€£"))
    if not is_number(text) or (number := number_in(text)) is None:
        return ()
    return (number, number / 100) if text.endswith("%") else (number,)


def _is_same_time(one: str, other: str) -> bool:
    """Whether both are spellings of one ISO 8601 date or time."""
    if not (_ISO_DATE.match(one) and _ISO_DATE.match(other)):
        return False
    try:
        return datetime.fromisoformat(one) == datetime.fromisoformat(other)
    except ValueError:
        return False
