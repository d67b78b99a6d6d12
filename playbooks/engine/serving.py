"""From a playbook and an input to the prompt that a student gets."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from playbooks.domain.bullets import Content
from playbooks.domain.ranking import Ranker, Serving, ServingMode
from playbooks.domain.rendering import render
from playbooks.engine.contracts import Embedder, Prompt


def ranker_for(content: Content, embedder: Embedder, now: datetime) -> Ranker:
    return Ranker(content, embedder.embed([bullet.content for bullet in content.bullets]), now)


@dataclass(frozen=True)
class Prompter:
    instruction: str
    labels: tuple[str, ...]
    serving: Serving
    embedder: Embedder
    now: datetime

    def for_content(self, content: Content) -> Callable[[str], Prompt]:
        """A function from an input to its prompt under this content."""
        if self.serving.mode is ServingMode.FULL or not content.bullets:
            whole = render(content)
            return lambda text: Prompt(self._system(whole), text, whole, self.labels)
        ranker = ranker_for(content, self.embedder, self.now)

        def prompt(text: str) -> Prompt:
            served = ranker.text(ranker.best(self.embedder.embed([text])[0], self.serving))
            return Prompt(self._system(served), text, served, self.labels)

        return prompt

    def _system(self, playbook: str) -> str:
        return _system_message(self.instruction, self.labels, playbook)


@lru_cache(maxsize=64)
def _system_message(instruction: str, labels: tuple[str, ...], playbook: str) -> str:
    # What never changes comes first, where a provider's prefix cache can reuse it.
    choices = labels and (
        "Reply with exactly one of these labels, and nothing else: "
        + json.dumps(labels, ensure_ascii=False)
    )
    return "\n\n".join(part for part in (instruction, choices, playbook) if part)
