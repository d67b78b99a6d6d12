"""The difference between two texts, word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

# Chinese and Japanese have no spaces, so each of their characters is a word.
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_CJK}]+|\s+|.", re.DOTALL)


@dataclass(frozen=True)
class Span:
    kind: Literal["same", "del", "ins"]
    text: str


def word_diff(before: str, after: str) -> list[Span]:
    """Spans that spell `before` without the "ins" ones, and `after` without the "del" ones."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    spans: list[Span] = []
    removed = added = ""
    steps = SequenceMatcher(a=old, b=new).get_opcodes()
    for index, (tag, i1, i2, j1, j2) in enumerate(steps):
        was, now = "".join(old[i1:i2]), "".join(new[j1:j2])
        # A lone space between two changed words would cut one replaced phrase into confetti.
        if tag != "equal" or (was.isspace() and 0 < index < len(steps) - 1):
            removed, added = removed + was, added + now
        else:
            spans += [Span("del", removed), Span("ins", added), Span("same", was)]
            removed = added = ""
    spans += [Span("del", removed), Span("ins", added)]
    return [span for span in spans if span.text]
