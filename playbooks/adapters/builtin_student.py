"""A student for label tasks that needs no API key. It is not a language model."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.answers import label_finder, spoken
from playbooks.domain.rendering import bullet_texts
from playbooks.domain.text import fold, quotations, without_quotations
from playbooks.domain.vectors import similarities, stacked
from playbooks.engine.contracts import Embedder, Model, Prompt, Reply


class BuiltinStudent(Model):
    """Answers with the label of the vector nearest the input.

    A label has one vector for its name, and one for each served bullet that names it.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._candidates = lru_cache(maxsize=256)(self._candidates_for)
        self._taught = lru_cache(maxsize=20_000)(self._taught_by)

    @property
    def identity(self) -> str:
        return f"builtin:2:{self._embedder.name}"

    @property
    def is_pinned(self) -> bool:
        return True

    def answer(self, prompt: Prompt, run: int) -> Reply:
        labels, vectors = self._candidates(prompt.labels, prompt.playbook)
        query = self._embedder.embed([prompt.input])[0]
        return Reply(labels[int(np.argmax(similarities(vectors, query)))])

    def _candidates_for(
        self, labels: tuple[str, ...], playbook: str
    ) -> tuple[list[str], NDArray[np.float32]]:
        taught = [pair for text in bullet_texts(playbook) for pair in self._taught(labels, text)]
        names = self._embedder.embed([spoken(label) for label in labels])
        return (
            [*labels, *(label for label, _ in taught)],
            stacked([*names, *(vector for _, vector in taught)]),
        )

    def _taught_by(
        self, labels: tuple[str, ...], bullet: str
    ) -> list[tuple[str, NDArray[np.float32]]]:
        label_of, pattern = label_finder(labels)
        quoted = quotations(bullet)
        mentions = pattern.findall(fold(without_quotations(bullet)))
        # A label in quotation marks is its name, unless the bullet already names one outside them.
        names = [] if mentions else [text for text in quoted if fold(text) in label_of]
        named = dict.fromkeys(label_of[fold(name)] for name in (*mentions, *names))
        if not named:
            return []
        cues = [text for text in quoted if text not in names] or [bullet]
        vectors = self._embedder.embed([*cues, *(spoken(label) for label in named)])
        sums = vectors[len(cues) :] + vectors[: len(cues)].mean(axis=0)
        return list(zip(named, sums / np.linalg.norm(sums, axis=1, keepdims=True), strict=True))
