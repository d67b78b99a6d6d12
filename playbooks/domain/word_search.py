"""A search by words as regular expressions, in the syntax that Python and Postgres share."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

MOST_TERMS = 20
LONGEST_TERM = 200

_TERM = re.compile(r'["“„«]([^"“”„«»]*)["”“»]|(\S+)')
_ACCENTS = r"[\u0300-\u036f]*"
_ACCENTED = (range(0xC0, 0x250), range(0x386, 0x3CF), range(0x1E00, 0x1F00), (0x401, 0x451))
_ALIKE = ("'’‘ʼ", '"“”„«»', "-‐‑–—", "oø", "lł", "dđ", "iı", "σς")


def terms(query: str) -> list[str]:
    """Its words, and its phrases in quotation marks."""
    found = (phrase.strip() or word.strip('"“”') for phrase, word in _TERM.findall(query))
    return [term[:LONGEST_TERM] for term in found if term][:MOST_TERMS]


def pattern(term: str) -> str:
    """Finds the term whatever its accents, spaces and apostrophes. Match it ignoring case."""
    text = unicodedata.normalize("NFC", term.lower()).replace("ß", "ss")
    return "".join(_pattern_of(piece) for piece in re.findall(r"s{2}(?!s)|\s+|.", text))


def _pattern_of(piece: str) -> str:
    if piece == "ss":
        return f"(?:ß|{_pattern_of('s') * 2})"
    if piece.isspace():
        return r"[\s\u00a0\u202f]+"
    if variants := _variants().get(piece):
        return f"[{re.escape(variants)}]{_ACCENTS}"
    return re.escape(piece)


@cache
def _variants() -> dict[str, str]:
    """For each character that has them, all that count as the same."""
    groups = defaultdict(set, {alike[0]: set(alike) for alike in _ALIKE})
    for letter in (chr(code) for codes in _ACCENTED for code in codes):
        base, *accents = list(unicodedata.normalize("NFD", letter))
        if accents and base.isalpha():
            groups[base.lower()] |= {base.lower(), base, letter}
    return {member: "".join(sorted(group)) for group in groups.values() for member in group}
