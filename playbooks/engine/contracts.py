"""What the engine needs from the outside.

A wrong or unusable answer is a value. A model that cannot be reached raises `ModelUnavailable`,
which ends the job: an outage must never be scored as a mistake.
"""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.jobs import JobResult, Progress, Trial, Usage
from playbooks.domain.signals import Signal


@dataclass(frozen=True)
class ResponseFormat:
    """A reply that must be a JSON object. Without a schema, any object will do."""

    name: str
    schema: Mapping[str, Any] | None = None
    is_long: bool = False  # it can take a model minutes to write


@dataclass(frozen=True, slots=True)
class Prompt:
    """All that a model is given. A student's has no place for the expected answer."""

    system: str
    input: str
    playbook: str = ""  # the end of `system`, which the playbook supplied
    labels: tuple[str, ...] = ()
    bullet_ids: tuple[str, ...] = ()  # of the bullets in `playbook`
    inputs: Mapping[str, str] = field(default_factory=dict)  # what `input` was made from
    turns: tuple[tuple[str, str], ...] = ()  # stand for `input`, if it is a conversation
    reply_format: ResponseFormat | None = None
    tools: str = ""  # the functions that the model may call, as JSON

    @property
    def is_long(self) -> bool:
        return self.reply_format is not None and self.reply_format.is_long

    @property
    def messages(self) -> tuple[tuple[str, str], ...]:
        opening = (("system", self.system),) if self.system else ()
        return opening + (self.turns or (("user", self.input),))


Request = tuple[Prompt, int]  # and the run's number


@dataclass(frozen=True, slots=True)
class Reply:
    output: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    fault: Fault | None = None
    signals: tuple[Signal, ...] = ()
    trace: str = ""  # an agent's steps, or a model's thinking
    transient: str = ""  # what went wrong, if an outage may be why: see `outages`
    note: str = ""  # what had to be retried or left out to get it
    cost: float = 0
    is_borrowed: bool = False  # from an earlier job, so the model may have changed since

    def plus_usage(self, *others: "Reply") -> "Reply":
        """Return this reply with the others' tokens and cost added to its own."""
        paid = (self, *others)
        return replace(
            self,
            prompt_tokens=sum(reply.prompt_tokens for reply in paid),
            completion_tokens=sum(reply.completion_tokens for reply in paid),
            cost=sum(reply.cost for reply in paid),
        )


@dataclass(frozen=True, slots=True)
class Spend:
    tokens: float = 0
    cost: float = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.tokens + other.tokens, self.cost + other.cost)


class Model(Protocol):
    """A student, a teacher or a judge."""

    @property
    def identity(self) -> str:
        """All that decides an answer, apart from the prompt and the run number."""

    @property
    def is_pinned(self) -> bool:
        """Whether its identity fixes its answers for good. A server's model can be swapped."""
        return False

    def answer(self, prompt: Prompt, run: int) -> Reply:
        """Return the model's reply. It is called from several threads at once."""

    def most_spent_on(self, prompt: Prompt) -> Spend:
        """Return the most that one answer can spend. The default counts no tokens."""
        return Spend()

    @property
    def retrying(self) -> str:
        """Why a call of its own is being retried right now, if one is."""
        return ""

    @property
    def outage_advice(self) -> str:
        """How to go on with a job that its outage has failed."""
        return "Resume asks for them again."


@dataclass(frozen=True, slots=True)
class Call:
    role: ModelRole
    key: str
    prompt: Prompt
    reply: Reply
    seconds: float


def call_key(identity: str, prompt: Prompt, run: int) -> str:
    parts = json.dumps([identity, text_digest(prompt.system), prompt.input + prompt.tools, run])
    return hashlib.sha256(parts.encode()).hexdigest()


@lru_cache(maxsize=256)
def text_digest(text: str) -> str:
    """Hash the text, with a cache, since thousands of examples share one system message."""
    return hashlib.sha256(text.encode()).hexdigest()


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text. Two calls' widths may differ: see `vectors`."""


class CallStore(Protocol):
    def load(
        self, role: ModelRole, keys: Collection[str], *, may_borrow: bool = False
    ) -> Mapping[str, Reply]:
        """The job's own replies for any of these keys, and if it may borrow, earlier jobs' too."""

    def save(self, calls: Sequence[Call]) -> None: ...


class Throttle(Protocol):
    """Shares a model's simultaneous calls among all jobs. The default limits nothing."""

    def claim(self, model: Model, wanted: int, in_flight: int) -> int:
        """How many calls this job may have in flight until it asks again."""
        return wanted

    def release(self, model: Model) -> None:
        return None


class Unthrottled(Throttle):
    pass


class Observer(Protocol):
    """Told how the job goes. Any of these may raise to stop it, as Cancel does."""

    def progressed(self, progress: Progress, usage: Usage) -> None: ...

    def tried(self, trial: Trial) -> None:
        """Show a trial on the page of a running job. Only the trials that it returns are ops."""

    def measured(self, result: JobResult) -> None: ...


class Unrecorded:
    """A store and an observer that keep nothing."""

    def load(
        self, role: ModelRole, keys: Collection[str], *, may_borrow: bool = False
    ) -> Mapping[str, Reply]:
        return {}

    def save(self, calls: Sequence[Call]) -> None: ...

    def progressed(self, progress: Progress, usage: Usage) -> None: ...

    def tried(self, trial: Trial) -> None: ...

    def measured(self, result: JobResult) -> None: ...
