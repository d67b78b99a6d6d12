"""From a playbook and an input to the prompt that a student gets."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate

from playbooks.domain.answers import as_json
from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.domain.instructions import filled
from playbooks.domain.passages import passages
from playbooks.domain.ranking import RECENCY_FLOOR, Ranker, Serving, ServingMode
from playbooks.domain.rendering import TITLE, render
from playbooks.domain.tool_calls import NO_TOOLS
from playbooks.engine.contracts import Embedder, Prompt, ResponseFormat

_ANY_OBJECT = ResponseFormat("answer")
_Served = tuple[str, tuple[str, ...]]  # the playbook's text, and the ids of the bullets in it


def ranker_for(
    content: Content, embedder: Embedder, now: datetime, recency_floor: float = RECENCY_FLOOR
) -> Ranker:
    vectors = embedder.embed([bullet.content for bullet in content.bullets])
    return Ranker(content, vectors, now, recency_floor)


@dataclass(frozen=True)
class AnswerFormat:
    """What a student is told of the answers: their labels, or that they are JSON, or nothing."""

    labels: tuple[str, ...] = ()
    keys: tuple[str, ...] | None = None  # of a JSON object

    @classmethod
    def of(cls, labels: Sequence[str], train: Sequence[Example]) -> "AnswerFormat":
        """Infer the format from train. Rare keys are left out, as one may itself be an answer."""
        objects = [value for e in train if isinstance(value := as_json(e.expected), dict)]
        if not objects or len(objects) < len(train):
            return cls(tuple(labels))
        counts = Counter(key for value in objects for key in value)
        return cls(keys=tuple(k for k, n in counts.items() if n > 1 and n * 2 > len(objects)))

    @property
    def request(self) -> str:
        if self.keys is not None:
            keys = json.dumps(self.keys, ensure_ascii=False)
            request = "Reply with one JSON object, and nothing else."
            return f"{request} Its keys are: {keys}" if self.keys else request
        if not self.labels:
            return ""
        choices = json.dumps(self.labels, ensure_ascii=False)
        return f"Reply with exactly one of these labels, and nothing else: {choices}"


@dataclass(frozen=True)
class Prompter:
    instruction: str  # for a content that states none
    answers: AnswerFormat
    serving: Serving
    embedder: Embedder
    now: datetime
    recency_floor: float = RECENCY_FLOOR
    dataset_instruction: str = ""  # stands in for an empty one

    def perturbed(self, prompt: Prompt, replicate: int) -> Prompt:
        """Add a line that means nothing, since at temperature 0 a repeat would be a copy."""
        rest = prompt.playbook.removeprefix(TITLE)
        playbook = f"{TITLE}\nVariant {replicate}.{rest}"
        opening = prompt.system.removesuffix(prompt.playbook).removesuffix("\n\n")
        return replace(prompt, system=_joined(opening, playbook), playbook=playbook)

    def prompts(self, content: Content, examples: Sequence[Example]) -> list[Prompt]:
        instruction = self.instruction if content.instruction is None else content.instruction
        systems: dict[tuple[str, str], str] = {}  # so that equal prompts share one long string
        prompts = []
        for example, (playbook, ids) in zip(examples, self._served(content, examples), strict=True):
            opening = self.dataset_instruction
            if instruction:
                opening = filled(instruction, example.inputs)
            if (opening, playbook) not in systems:
                # What changes least comes first, where a provider's prefix cache can reuse it.
                systems[opening, playbook] = _joined(opening, self.answers.request, playbook)
            prompts.append(self._prompt(example, systems[opening, playbook], playbook, ids))
        return prompts

    def _served(self, content: Content, examples: Sequence[Example]) -> list[_Served]:
        if self.serving.mode is ServingMode.FULL or not content.bullets:
            return [(render(content), tuple(b.id for b in content.bullets))] * len(examples)
        ranker = ranker_for(content, self.embedder, self.now, self.recency_floor)
        split = [passages(example.input_text) for example in examples]
        vectors = self.embedder.embed([passage for parts in split for passage in parts])
        ends = accumulate(map(len, split))
        queries = [vectors[end - len(parts) : end] for parts, end in zip(split, ends, strict=True)]
        rendered: dict[frozenset[str], _Served] = {}
        served = []
        for query in queries:
            best = ranker.best(query, self.serving)
            ids = frozenset(item.bullet.id for item in best)
            if ids not in rendered:
                rendered[ids] = ranker.text(best), tuple(sorted(ids))
            served.append(rendered[ids])
        return served

    def _prompt(self, example: Example, system: str, playbook: str, ids: tuple[str, ...]) -> Prompt:
        return Prompt(
            system,
            example.input_text,
            playbook,
            self.answers.labels,
            ids,
            example.inputs,
            example.turns,
            None if self.answers.keys is None else _ANY_OBJECT,
            "" if example.tools == NO_TOOLS else example.tools,
        )


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
