"""A pattern that finds one text however it was written down."""

import html
import json
import unicodedata
from html.entities import codepoint2name

import regex

CLIPPED_AFTER = 12  # so much of the text, followed by an ellipsis, is a shortened copy of it

_UNIT = regex.compile(r"[\s\x1c-\x1f]+|\\+|[sS]{2}|\X")
_SLASH = r"\\{1,8}"  # JSON within JSON doubles it each time
_SPACE = rf"[\s+]|{_SLASH}(?:[nrtf]|u00(?:a0|20|0[9ad]))|%20|%0[9ad]|&nbsp;|&\#(?:10|160);"
# These put no space between words, or none before a particle, so a word has no edge to look for.
_UNSPACED = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_EDGELESS = "".join(rf"\p{{{script}}}" for script in _UNSPACED) + r"\u30fc\ufe0f"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_EDGELESS}]]"
_ESCAPED_LETTER = r"\\u0(?:0[c-f]|[1-4][0-9a-f])[0-9a-f]"  # Latin, Greek or Cyrillic, in JSON
_ESCAPE = r"\\[nrtfb]|%[0-9a-f]{2}|\\u[0-9a-f]{4}"
_WORD_START = rf"(?:(?<!{_LETTER})|(?<={_ESCAPE})(?<!{_ESCAPED_LETTER}))"
_WORD_END = rf"(?!{_LETTER}|{_ESCAPED_LETTER})"


def pattern_for(text: str, *, whole_words: bool) -> regex.Pattern[str]:
    """In any case, spacing or Unicode form; escaped for JSON, a URL, HTML or CSV; or cut short."""
    units = [_unit(unit) for unit in _UNIT.findall(text)]
    whole, rest = units[:CLIPPED_AFTER], units[CLIPPED_AFTER:]
    pattern = "".join([*whole, *(f"(?:{unit}|(?=…))" for unit in rest)])
    if whole_words and regex.match(_LETTER, text[0], regex.V1):
        pattern = _WORD_START + pattern
    if whole_words and regex.match(_LETTER, text[-1], regex.V1):
        pattern += _WORD_END
    # The library's cache would keep the text in memory.
    return regex.compile(f"(?V1i-f){pattern}", cache_pattern=False)


def _unit(unit: str) -> str:
    if unit.isspace():
        return f"(?>{'|'.join([_SPACE, *map(_character, sorted(set(unit) - {' '}))])})+"
    if unit.startswith("\\"):
        return r"(?:\\|%5c){1,64}"
    if unit.lower() == "ss":
        return f"(?:{_unit('s') * 2}|{_character('ß')})"
    cases = (unit, unit.lower(), unit.upper(), unit.casefold())
    forms = {unicodedata.normalize(form, case) for form in ("NFC", "NFD") for case in cases}
    if len(unit) == 1 and unit.isascii():
        return _character(*forms)
    # Atomic, or each of these overlapping choices would multiply the cost of a near miss.
    longest_first = sorted(forms, key=lambda form: (-len(form), form))
    return f"(?>{'|'.join(''.join(map(_character, form)) for form in longest_first)})"


def _character(*cases: str) -> str:
    spellings = {spelling.lower(): spelling for case in cases for spelling in _spellings(case)}
    longest_first = sorted(spellings.values(), key=lambda spelling: (-len(spelling), spelling))
    return f"(?:{'|'.join(longest_first)})"


def _spellings(character: str) -> list[str]:
    code, wide = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    found = [regex.escape(character), "".join(f"{_SLASH}u{half}" for half in wide)]
    if character.isascii() and character.isalnum():
        return found
    written = {
        "".join(f"%{byte:02x}" for byte in character.encode()),
        html.escape(character),
        f"&#{code};",
        f"&#x{code:x};",
        f"&{codepoint2name.get(code, 'apos' if code == 39 else f'#{code}')};",
        *([character * 2] if character in "\"'" else []),
    }
    if character.isascii():  # as JSON, Markdown and regular expressions escape it
        found.append(_SLASH + regex.escape(json.dumps(character)[1:-1].removeprefix("\\")))
    return [*found, *map(regex.escape, written)]
