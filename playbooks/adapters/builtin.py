"""A student and a teacher for label tasks that need no API key. Neither is a language model."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.rendering import bullet_texts
from playbooks.domain.text import fold, one_line, quotations, without_quotations
from playbooks.engine.contracts import Brief, Embedder, Lesson, Prompt, Reply, UnusableReply

SECTION = "labels"


class BuiltinStudent:
    """Answers with the label of the vector nearest the input.

    A label has one vector for its name, and one for each served bullet that names it.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._candidates = lru_cache(maxsize=256)(self._candidates_for)
        self._taught = lru_cache(maxsize=20_000)(self._taught_by)

    @property
    def identity(self) -> str:
        return f"builtin:1:{self._embedder.name}"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        labels, vectors = self._candidates(prompt.labels, prompt.playbook)
        return Reply(labels[int(np.argmax(vectors @ self._embedder.embed([prompt.input])[0]))])

    def _candidates_for(
        self, labels: tuple[str, ...], playbook: str
    ) -> tuple[list[str], NDArray[np.float32]]:
        taught = [pair for text in bullet_texts(playbook) for pair in self._taught(labels, text)]
        names = self._embedder.embed([_spoken(label) for label in labels])
        return (
            [*labels, *(label for label, _ in taught)],
            np.vstack([names, *(vector for _, vector in taught)]),
        )

    def _taught_by(
        self, labels: tuple[str, ...], bullet: str
    ) -> list[tuple[str, NDArray[np.float32]]]:
        label_of, pattern = _label_finder(labels)
        quoted = quotations(bullet)
        mentions = pattern.findall(fold(without_quotations(bullet)))
        # A label in quotation marks is its name, unless the bullet already names one outside them.
        names = [] if mentions else [text for text in quoted if fold(text) in label_of]
        named = dict.fromkeys(label_of[fold(name)] for name in (*mentions, *names))
        if not named:
            return []
        cues = [text for text in quoted if text not in names] or [bullet]
        meaning = self._embedder.embed(cues).mean(axis=0)
        sums = self._embedder.embed([_spoken(label) for label in named]) + meaning
        return list(zip(named, sums / np.linalg.norm(sums, axis=1, keepdims=True), strict=True))


class BuiltinTeacher:
    """Quotes the most central of the failures, as many as fit in one bullet."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def teach(self, brief: Brief) -> Lesson:
        first = brief.failures[0]
        vectors = self._embedder.embed([failure.input for failure in brief.failures])
        central_first = np.argsort(-(vectors @ vectors.mean(axis=0)), kind="stable")
        cues = [cue for index in central_first if (cue := _cue(brief.failures[index].input))]
        if brief.fault:  # the first bullet led with this cue
            cues = cues[1:]
        quotes: list[str] = []
        for cue in cues:
            if len(_bullet(first.expected, [*quotes, cue])) <= brief.lengths.longest:
                quotes.append(cue)
        if not quotes:
            raise UnusableReply("the builtin teacher found no other message to quote.")
        return Lesson(
            weakness=f"Messages that mean {first.expected} were taken for {first.output}.",
            quotes=tuple(quotes),
            section=SECTION,
            content=_bullet(first.expected, quotes),
        )


def _bullet(label: str, cues: list[str]) -> str:
    return f"Answer {label} for messages like " + ", ".join(f'"{cue}"' for cue in cues)


def _cue(message: str, longest: int = 200) -> str:
    """The longest stretch of the message that can stand between quotation marks."""
    stretch = max(re.split(r'["“”`]', one_line(message)), key=len).strip()
    return stretch if len(stretch) <= longest else stretch[:longest].rsplit(" ", 1)[0]


def _spoken(label: str) -> str:
    return label.replace("_", " ")


@lru_cache(maxsize=8)
def _label_finder(labels: tuple[str, ...]) -> tuple[dict[str, str], re.Pattern[str]]:
    """Each way to write a label, and a pattern that prefers the longest of them."""
    label_of = {fold(_spoken(label)): label for label in labels}
    label_of |= {fold(label): label for label in labels}
    spellings = sorted(filter(None, label_of), key=len, reverse=True)
    return label_of, re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)")
