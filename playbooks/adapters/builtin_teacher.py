"""A teacher for label tasks that needs no API key. It is not a language model.

It reads the same JSON that a language model is given, and knows one kind of bullet:
`Answer LABEL for messages like "…", "…"`.
"""

import json
import re
from statistics import mode
from typing import Any

import numpy as np

from playbooks.domain.text import one_line, quotations
from playbooks.domain.vectors import similarities
from playbooks.engine import curation, reflection
from playbooks.engine.contracts import Embedder, Model, Prompt, Reply
from playbooks.engine.verified_evolve import prompts

SECTION = "labels"
NEAR_ENOUGH = 0.5  # cosine similarity of a cue to the input, for its bullet to get a tag

Data = dict[str, Any]


class BuiltinTeacher(Model):
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    @property
    def identity(self) -> str:
        return "builtin"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        assert prompt.reply_format is not None
        write = {
            prompts.ONE_FORMAT.name: self._lesson,
            reflection.FORMAT.name: self._reflection,
            curation.FORMAT.name: _curation,
        }[prompt.reply_format.name]
        return Reply(json.dumps(write(json.loads(prompt.input)), ensure_ascii=False))

    def _lesson(self, data: Data) -> Data:
        """Write a bullet that quotes the most central failures of the cluster's commonest label."""
        label = mode(failure.get("expected", "") for failure in data["failures"])
        failures = [run for run in data["failures"] if run.get("expected", "") == label]
        vectors = self._embedder.embed([failure["input"] for failure in failures])
        central_first = np.argsort(-(vectors @ vectors.mean(axis=0)), kind="stable")
        cues = [cue for index in central_first if (cue := _cue(failures[index]["input"]))]
        if "your_last_try" in data:  # the first bullet led with this cue
            cues = cues[1:]
        quotes: list[str] = []
        for cue in cues:
            if len(_bullet(label, [*quotes, cue])) <= data["bullet_length"]["longest"]:
                quotes.append(cue)
        return {
            "weakness": f"Messages that mean {label} were taken for {failures[0]['output']}.",
            "quotes": quotes,
            "section": SECTION,
            "bullet": _bullet(label, quotes),
        }

    def _reflection(self, data: Data) -> Data:
        """Tags the bullets that speak for the given label and quote something like the input."""
        run = data["run"]
        is_right = run.get("score") == 1  # a language model may put words around its label
        given = run.get("expected", run["output"]) if is_right else run["output"]
        is_wrong = run.get("expected", given) != given
        query = self._embedder.embed([run["input"]])[0]
        tags = [
            {"id": bullet["id"], "tag": "harmful" if is_wrong else "helpful"}
            for bullet in data["bullets"]
            if "expected" in run
            and bullet["content"].startswith(_bullet(given, []))
            and (cues := quotations(bullet["content"]))
            and similarities(self._embedder.embed(cues), query).max() >= NEAR_ENOUGH
        ]
        return {
            "error": f"It answered {run['output']}, not {run['expected']}." if is_wrong else "",
            "root_cause": "",
            "key_insight": f"This message means {run['expected']}." if is_wrong else "",
            "bullet_tags": tags,
        }


def _curation(data: Data) -> Data:
    """Adds the input as a cue to its label's last bullet if that has room, or starts another."""
    label, cue = data["run"].get("expected"), _cue(data["run"]["input"])
    if not (label and cue) or "your_last_try" in data:
        return {"operations": []}
    own = [
        bullet for bullet in data["playbook"] if bullet["content"].startswith(_bullet(label, []))
    ]
    if any(cue in quotations(bullet["content"]) for bullet in own):
        return {"operations": []}
    longer = own and f'{own[-1]["content"]}, "{cue}"'
    if longer and len(longer) <= data["bullet_length"]["longest"]:
        return {
            "operations": [{"type": "UPDATE", "bullet_ids": [own[-1]["id"]], "content": longer}]
        }
    return {"operations": [{"type": "ADD", "section": SECTION, "content": _bullet(label, [cue])}]}


def _bullet(label: str, cues: list[str]) -> str:
    return f"Answer {label} for messages like " + ", ".join(f'"{cue}"' for cue in cues)


def _cue(message: str, longest: int = 200) -> str:
    """The longest stretch of the message that can stand between quotation marks."""
    stretch = max(re.split(r'["“”`]', one_line(message)), key=len).strip()
    return stretch if len(stretch) <= longest else stretch[:longest].rsplit(" ", 1)[0]
