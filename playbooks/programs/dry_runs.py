"""Running a few inputs while someone waits. Nothing is stored, and nothing is reused."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from playbooks.adapters.embeddings import embedder
from playbooks.content.selectors import content
from playbooks.datasets.selectors import datasets
from playbooks.db import connection_release
from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.calls import ModelRole
from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.domain.evidence import Answer
from playbooks.domain.examples import Example, Split
from playbooks.domain.programs import ProgramConfig
from playbooks.domain.ranking import ServingMode
from playbooks.domain.roles import Ability, Actor
from playbooks.engine.budget import Budget
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Prompt, Reply, Unrecorded
from playbooks.engine.gate import CASE_CHARS
from playbooks.engine.metrics import check_gradable
from playbooks.engine.progress import ProgressReporter
from playbooks.models import Dataset, Playbook
from playbooks.programs import selectors as program_selectors
from playbooks.programs.model_factory import ModelFactory
from playbooks.programs.programs import check_variables, config_with_metric
from playbooks.rate_limits import model_use_count

SAMPLE_SIZE = 5


@dataclass(frozen=True)
class DryRun:
    example: Example
    prompt: Prompt
    bullets: list[Bullet]
    reply: Reply
    answer: Answer | None  # with its score, if an expected answer was given
    seconds: float

    @property
    def note(self) -> str:
        fault = self.reply.fault.described if self.reply.fault else ""
        return f"{self.answer.note if self.answer else fault} {self.reply.note}".strip()


def input_try(
    *,
    actor: Actor,
    playbook: Playbook,
    example: Example,
    dataset: Dataset | None = None,
    revision: int | None = None,
) -> DryRun:
    """Run one input. `dataset` adds to the prompt what a job on it would: labels or JSON keys."""
    actor.require(Ability.EDIT, playbook.team_id)
    model_use_count(actor)
    config = program_selectors.program(playbook).config
    return _try(actor, content.content_at(playbook, revision), config, dataset, [example])[0]


def sample_try(*, actor: Actor, playbook: Playbook, dataset: Dataset, metric: str) -> list[DryRun]:
    """Run a few train examples from all over the dataset, and grade them with this metric."""
    actor.require(Ability.EDIT, playbook.team_id)
    config = config_with_metric(actor=actor, playbook=playbook, metric=metric)
    return sample_grade(
        actor=actor, config=config, dataset=dataset, served=content.content_at(playbook)
    )


def sample_grade(
    *, actor: Actor, config: ProgramConfig, dataset: Dataset, served: Content | None = None
) -> list[DryRun]:
    """Run and grade a sample for a program and dataset that need not be stored."""
    actor.require(Ability.EDIT, dataset.team_id)
    if not (size := dataset.splits[Split.TRAIN]):
        raise Invalid("There are no train examples to grade.", field="dataset")
    places = sorted({size * n // SAMPLE_SIZE for n in range(SAMPLE_SIZE)})
    examples = [
        datasets.example_slice(dataset, slice(place, place + 1), split=Split.TRAIN)[0]
        for place in places
    ]
    model_use_count(actor)
    return _try(actor, served or Content(), config, dataset, examples)


def _try(
    actor: Actor,
    served: Content,
    config: ProgramConfig,
    dataset: Dataset | None,
    examples: Sequence[Example],
) -> list[DryRun]:
    _check(config, dataset, has_bullets=bool(served.bullets))
    instruction = config.instruction if served.instruction is None else served.instruction
    check_variables(config.student, instruction, examples[0].inputs)
    is_graded = all(example.expected for example in examples)
    if is_graded:
        for example in examples:
            check_gradable(config.metric, config.metric_options, example)
    calls = Calls(
        Unrecorded(), ProgressReporter(Unrecorded(), Budget()), SAMPLE_SIZE, retries=False
    )
    with ModelFactory(
        actor.team_id, config, dataset, scope=uuid.uuid4().hex, for_a_page=True
    ) as factory:
        rollouts = factory.rollouts(calls, timezone.now())
        prompts = rollouts.prompter.prompts(served, examples)
        connection_release()
        started = time.monotonic()
        answers: Sequence[Answer | None] = [None] * len(examples)
        if is_graded:
            results = rollouts.run(served, examples)
            replies = [result.worst.reply for result in results]
            answers = [result.answers(CASE_CHARS)[0] for result in results]
        else:
            replies = calls.ask(
                ModelRole.STUDENT, rollouts.student, [(prompt, 0) for prompt in prompts]
            )
    seconds, by_id = time.monotonic() - started, served.by_id()
    if config.student.is_agent:  # it is sent the playbook alone, and writes its own prompt
        prompts = [replace(prompt, system=prompt.playbook) for prompt in prompts]
    return [
        DryRun(example, prompt, [by_id[key] for key in prompt.bullet_ids], reply, answer, seconds)
        for example, prompt, reply, answer in zip(examples, prompts, replies, answers, strict=True)
    ]


def _check(config: ProgramConfig, dataset: Dataset | None, *, has_bullets: bool) -> None:
    if config.student.is_builtin and not (dataset and dataset.labels):
        raise Invalid(
            "builtin can only choose among labels. Pick a dataset that is a label task, or choose "
            "a connection in the program.",
            field="dataset",
        )
    embeds = config.student.is_builtin or (has_bullets and config.serving.mode is ServingMode.TOP_K)
    if embeds and not embedder().is_at_hand():
        raise ModelUnavailable(
            "The embedding model has not been downloaded yet. The first job that needs it does so."
        )
