"""Vectors from a text's character n-grams, for scripts that the embedding model cannot read."""

import hashlib
import unicodedata
from collections.abc import Iterator

import numpy as np
import regex

from playbooks.domain.vectors import Vector

SIZE = 1664  # at a model's own 384, chance collisions weigh as much as a shared word
# The similarity of two texts that share nothing. With it, one shared word in a short sentence
# reaches the relevance floor, and the other thresholds mean about what they do for a model.
BASELINE = 1 / 3
MINOR = 0.3  # the weight of what is mostly grammar

_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# The commonest function words of Chinese and Thai, where no space sets them apart.
_GRAMMAR = regex.compile(
    r"[的了吗嗎呢吧啊是在我你您他她它们們这這那个個么麼怎请請想和就都也还還把被不没沒]"
    r"|ให้|ได้|ไม่|การ|ที่(?!ยว)|ต้อง|ครับ|ค่ะ|อยาก|ไหม|อย่างไร|อะไร|และ|ของ|ถ้า|เมื่อ|สำหรับ|ด้วย"
)
_SCRIPT_RUN = regex.compile(
    r"(?P<han>\p{Han}+)|(?P<hiragana>\p{Hiragana}+)|(?P<katakana>[\p{Katakana}ー]+)"
    rf"|(?P<hangul>\p{{Hangul}}+)|(?P<unspaced>[{_UNSPACED}]+)"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}\p{{Hangul}}{_UNSPACED}]]+",
    regex.VERSION1,
)


def lexical_vector(text: str) -> Vector:
    """Return a unit vector. Each n-gram adds to two places, chosen and signed by its hash."""
    weights: dict[str, float] = {}
    for gram, weight in _features(unicodedata.normalize("NFC", text).casefold().replace("ё", "е")):
        weights[gram] = max(weight, weights.get(gram, 0))
    vector = np.zeros(SIZE, dtype=np.float32)
    for gram, weight in weights.items():
        digest = hashlib.blake2b(gram.encode(), digest_size=8).digest()
        for part in (digest[:4], digest[4:]):
            place, is_negative = divmod(int.from_bytes(part), 2)
            vector[1 + place % (SIZE - 1)] += -weight if is_negative else weight
    vector *= (1 - BASELINE) ** 0.5 / (np.linalg.norm(vector) or 1)
    vector[0] = BASELINE**0.5
    return vector


def _features(text: str) -> Iterator[tuple[str, float]]:
    yield from ((word, MINOR) for word in _GRAMMAR.findall(text))
    for run in _SCRIPT_RUN.finditer(_GRAMMAR.sub(" ", text)):
        letters = run[0]
        match run.lastgroup:
            case "han":
                yield from _grams(letters, {1: 0.7, 2: 1})
            case "hiragana":
                yield from _grams(letters, {2: MINOR / 2, 3: MINOR / 2})
            case "katakana":
                yield from _grams(letters, {3: 1})
            case "hangul":
                yield from _grams(letters, {2: MINOR})
                yield from _prefixes(letters, {1: MINOR, 2: 1, 3: 0.7})
            case "unspaced":
                yield from _grams(letters, {4: 1})
            case _ if len(letters) < 3:
                yield letters, MINOR
            case _:
                yield from _prefixes(letters, {3: 0.7, 4: 1, 5: 1})
                yield letters, MINOR


def _grams(letters: str, weights: dict[int, float]) -> Iterator[tuple[str, float]]:
    for length, weight in weights.items():
        for start in range(len(letters) - length + 1):
            yield letters[start : start + length], weight
    if len(letters) < min(weights):
        yield letters, max(weights.values())


def _prefixes(letters: str, weights: dict[int, float]) -> Iterator[tuple[str, float]]:
    """Yield a word's weighted prefixes, which stand in for its stem."""
    for length, weight in weights.items():
        if length <= len(letters):
            yield letters[:length], weight
