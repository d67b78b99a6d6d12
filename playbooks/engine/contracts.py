"""What the engine needs from the outside.

A wrong or unusable answer is a value. A model that cannot be reached raises `ModelUnavailable`,
which ends the job: an outage must never be scored as a mistake.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.jobs import JobResult, Progress, Trial, Usage
from playbooks.domain.quality import Lengths


@dataclass(frozen=True)
class Prompt:
    """All that a student is given. It has no place for the expected answer."""

    system: str
    input: str
    playbook: str  # the part of `system` that the playbook supplied
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Reply:
    output: str
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Student(Protocol):
    @property
    def identity(self) -> str:
        """All that decides an answer, apart from the prompt and the run number."""

    def answer(self, prompt: Prompt, run: int) -> Reply:
        """Called from several threads at once."""


@dataclass(frozen=True)
class Failure:
    input: str
    expected: str
    output: str


@dataclass(frozen=True)
class Rejection:
    content: str
    reason: str


@dataclass(frozen=True)
class Lesson:
    weakness: str
    quotes: tuple[str, ...]
    section: str
    content: str


@dataclass(frozen=True)
class Brief:
    """All that a teacher is given. Its failures come from the train split alone."""

    instruction: str
    playbook: str
    failures: tuple[Failure, ...]
    lengths: Lengths
    rejections: tuple[Rejection, ...] = ()
    earlier_bullet: str = ""  # on the second try, what the teacher wrote first
    fault: str = ""  # and what was wrong with it


class UnusableReply(Exception):
    """The teacher answered, but not with a lesson."""


class Teacher(Protocol):
    def teach(self, brief: Brief) -> Lesson:
        """One weakness and one bullet, or `UnusableReply`. The engine checks what comes back."""


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text."""


class RolloutStore(Protocol):
    def load(self, keys: Collection[str]) -> Mapping[str, str]:
        """The outputs already known for any of these keys."""

    def save(self, replies: Mapping[str, Reply]) -> None: ...


class Observer(Protocol):
    """Told how the job goes. Any of these may raise to stop it, as Cancel does."""

    def progressed(self, progress: Progress, usage: Usage) -> None: ...

    def tried(self, trial: Trial) -> None: ...

    def measured(self, result: JobResult) -> None: ...
