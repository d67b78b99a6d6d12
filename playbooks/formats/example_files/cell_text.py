"""A worksheet's cell as the text that was typed into it."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from openpyxl.utils.escape import unescape

from playbooks.domain.examples import clean_value
from playbooks.domain.text import make_storable

# Quoted text, an escaped character, a currency, what only colours or pads, and any other character.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)')
_DIGITS = re.compile(r"([#?,0]*)(?:\.([#?0]*))?")


def cell_text(value: object, number_format: str) -> str:
    """Return a cell's text. Dates are ISO 8601, since their look depends on the computer."""
    match value:
        case str():
            return clean_value(make_storable(unescape(value)) if "_x" in value else value)
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case datetime():
            is_day = value.time() == time() and "h" not in number_format.casefold()
            return value.date().isoformat() if is_day else f"{value.date()} {_clock(value.time())}"
        case time():
            return _clock(value)
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value < timedelta() else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case date():
            return value.isoformat()
    return ""


def _clock(value: time) -> str:
    return value.isoformat("auto" if value.second or value.microsecond else "minutes")


def _number(value: float, number_format: str) -> str:
    """Write a number with its format's zeros and units, but never rounded or grouped."""
    # Excel keeps 15 digits. What lies beyond them is the noise of binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    before, digits, after, is_percent = _layout(number_format)
    number *= 100 if is_percent else 1
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    fraction = fraction.rstrip("0")
    if layout := _DIGITS.fullmatch(digits):
        whole = whole.zfill(layout[1].count("0"))
        fraction = fraction.ljust((layout[2] or "").count("0"), "0")
    elif not fraction and len(whole) <= (places := len(re.findall("[0#]", digits))):
        figures = iter(whole.zfill(places))  # a postcode or a telephone number
        whole = re.sub("[0#]", lambda _: next(figures), digits)
    sign = "-" if number < 0 else ""
    return f"{sign}{before}{whole}{'.' if fraction else ''}{fraction}{after}".strip()


@lru_cache(maxsize=256)
def _layout(number_format: str) -> tuple[str, str, str, bool]:
    """What stands before the digits, their pattern, what stands after, and if it is per cent."""
    tokens = []
    for *literal, bare in _TOKEN.findall(number_format[:255]):
        if bare == ";":
            break
        tokens.append((bare, bare or "".join(literal)))
    codes = "".join(bare for bare, _ in tokens)
    places = [place for place, (bare, _) in enumerate(tokens) if bare and bare in "0#?."]
    # Scientific notation, fractions, thousands and conditions would show another number.
    if not places or re.search(r"[eE][+-]|/|[0#],(?![0#?])", codes) or "[<" in number_format:
        return "", "", "", False
    shown = [text for _, text in tokens]
    first, last = places[0], places[-1] + 1
    return "".join(shown[:first]), "".join(shown[first:last]), "".join(shown[last:]), "%" in codes
