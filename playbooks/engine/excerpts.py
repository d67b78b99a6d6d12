"""Shortening inputs for the teacher, while keeping what sets each apart."""

import re
from collections import Counter
from collections.abc import Sequence

from playbooks.domain.examples import Example

GAP = "…"
SHORTEST_SHARED = 40  # characters, below which a passage is cheaper to repeat than to explain
FEWEST_SHARING = 3
SHARED_CHARS = 20_000
_AFTER_SENTENCE = re.compile(r"(?<=\n)|(?<=\\n)|(?<=[.!?] )|(?<=[。！？])|(?<=\", )")


class Excerpts:
    def __init__(self, examples: Sequence[Example]) -> None:
        texts = list(dict.fromkeys(_text_of(example) for example in examples))
        self._inputs = len(texts)
        self._counts = Counter(piece for text in texts for piece in set(_pieces(text)))
        self.shared = self._shared_passages(texts[0]) if len(texts) >= FEWEST_SHARING else []

    def of(self, example: Example, longest: int) -> str:
        """Return the input, cut to size, without shared passages. A chat keeps its last turns."""
        text = _text_of(example)
        for passage in self.shared:
            text = text.replace(passage, f" {GAP} ")
        if len(text := text.strip()) <= longest:
            return text
        if example.turns:
            return GAP + text[1 - longest :]
        pieces, excess = _pieces(text), len(text) - longest
        for n in sorted(range(len(pieces)), key=lambda n: -self._counts[pieces[n]]):
            if excess <= 0 or self._counts[pieces[n]] < 2:
                break
            excess -= len(pieces[n]) - 1
            pieces[n] = GAP
        return both_ends(re.sub(f"{GAP}+", GAP, "".join(pieces)), longest)

    def standalone(self, example: Example, longest: int) -> str:
        """Return the input, cut to size, with as much of the shared text as then fits."""
        if len(example.input_text) <= longest:
            return example.input_text
        own = self.of(example, longest * 3 // 4 if self.shared else longest)
        room = longest - len(own) - 1
        return f"{both_ends(GAP.join(self.shared), room)}\n{own}" if self.shared else own

    def _shared_passages(self, text: str) -> list[str]:
        """The runs of sentences of one input that all the others hold too."""
        runs = [""]
        for piece in _pieces(text):
            if self._counts[piece] == self._inputs:
                runs[-1] += piece
            elif runs[-1]:
                runs.append("")
        return [run for run in runs if len(run) >= SHORTEST_SHARED]

    def shared_text(self, room: int) -> list[str]:
        each = min(room, SHARED_CHARS) // max(len(self.shared), 1)
        return [both_ends(passage.strip(), each) for passage in self.shared]


def both_ends(text: str, longest: int) -> str:
    """Shorten the text by cutting its middle, where a question seldom stands."""
    half = max(longest // 2, 1)
    return text if len(text) <= longest else text[: half - 1] + GAP + text[-half:]


def _text_of(example: Example) -> str:
    return "\n".join(f"{role}: {text}" for role, text in example.turns) or example.input_text


def _pieces(text: str) -> list[str]:
    return [piece for piece in _AFTER_SENTENCE.split(text) if piece]
