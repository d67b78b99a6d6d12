"""Splitting a long query, whose one vector would say little of the question in it."""

import re
import textwrap
from collections.abc import Iterator

PASSAGE_BYTES = 400  # in UTF-8, where a byte carries about as much meaning in any script
FIRST_KEPT, LAST_KEPT = 6, 18

_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n")
_QUESTION_MARKS = ("?", "？", "؟")


def passages(query: str) -> list[str]:
    """The query, and if it is long, its parts. The middle of a very long one is left out.

    The first and last sentence stand alone, and so does each question. Others go together.
    """
    if len(query.encode()) <= PASSAGE_BYTES:
        return [query]
    sentences = list(_sentences(query))
    parts: list[str] = []
    is_open = False
    for number, sentence in enumerate(sentences):
        is_alone = number in (0, len(sentences) - 1) or sentence.endswith(_QUESTION_MARKS)
        if is_open and not is_alone and len(f"{parts[-1]} {sentence}".encode()) <= PASSAGE_BYTES:
            parts[-1] += f" {sentence}"
        else:
            parts.append(sentence)
        is_open = not is_alone
    if len(parts) > FIRST_KEPT + LAST_KEPT:
        parts = parts[:FIRST_KEPT] + parts[-LAST_KEPT:]
    return list(dict.fromkeys([query, *parts]))


def _sentences(text: str) -> Iterator[str]:
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
        if (size := len(sentence.encode())) <= PASSAGE_BYTES:
            yield sentence
        else:
            yield from textwrap.wrap(sentence, PASSAGE_BYTES * len(sentence) // size)
