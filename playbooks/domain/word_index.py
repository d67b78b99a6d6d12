"""Which texts share the rarest words with a query. It stands in for vectors not yet made."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

STEM = 5  # letters, since endings vary
_UNSPACED = r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"  # Thai, Lao, Japanese, Chinese, Korean
_PAIR, _WORD = re.compile(f"(?=({_UNSPACED}{{2}}))"), re.compile(r"\w+")


class WordIndex:
    def __init__(self, texts: Sequence[str]) -> None:
        self._count = len(texts)
        self._holders: dict[str, list[int]] = defaultdict(list)
        for place, text in enumerate(texts):
            for term in set(_terms(text)):
                self._holders[term].append(place)

    def scores(self, query: str) -> NDArray[np.float64]:
        """For each text, the sum of the inverse document frequencies of the terms it shares."""
        scores = np.zeros(self._count)
        for term in set(_terms(query)) & self._holders.keys():
            holders = self._holders[term]
            scores[holders] += math.log(1 + self._count / len(holders))
        return scores


def _terms(text: str) -> Iterator[str]:
    yield from _PAIR.findall(text)
    for word in _WORD.findall(text.casefold()):
        yield word if word.isdecimal() else word[:STEM].removesuffix("s")
