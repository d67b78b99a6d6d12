"""From a file, an instruction and a model to a playbook with a verified evolve under way."""

from dataclasses import dataclass
from pathlib import PurePath

from django.db import transaction

from playbooks.content.playbooks import playbook_create
from playbooks.content.quality import prompt_text
from playbooks.content.selectors.playbooks import free_slug
from playbooks.datasets.datasets import dataset_create, dataset_preview
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Invalid
from playbooks.domain.estimates import Estimate
from playbooks.domain.metrics import Metric
from playbooks.domain.programs import BUILTIN, ConnectionKind, ProgramConfig
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clip, one_line
from playbooks.formats.example_files import DatasetDraft
from playbooks.jobs.kinds import DEFAULT_KIND, job_kind
from playbooks.jobs.lifecycle import job_start
from playbooks.models import Dataset, Job, Playbook, Program, Team, Upload
from playbooks.programs.dry_runs import DryRun, sample_grade
from playbooks.programs.programs import check_variables, connection_for, program_set

NAME_CHARS = 190  # of a file's name, which leaves room for a number


@dataclass(frozen=True)
class Improvement:
    """What someone has filled in. Nothing of it is stored until it starts."""

    upload: Upload
    draft: DatasetDraft
    instruction: str
    model: str  # the slug of the connection that is student, teacher and judge
    metric: str = ""  # none: the suggested one
    name: str = ""  # none: that of the file


def improvement_name(actor: Actor, upload: Upload, name: str = "") -> tuple[str, str]:
    """Return the playbook's name, and a slug that no playbook or dataset of the team has."""
    name = name or clip(one_line(PurePath(upload.name).stem), NAME_CHARS) or "Prompt"
    slug, number = free_slug(actor, name, Playbook, Dataset, fallback="prompt")
    return (f"{clip(name, NAME_CHARS)} {number}" if number > 1 else name), slug


def improvement_estimate(*, actor: Actor, improvement: Improvement) -> Estimate:
    dataset, config = _preview(actor, improvement)
    kind, playbook = job_kind(DEFAULT_KIND), Playbook(team_id=actor.team_id)
    return kind.estimate(playbook, config, dataset, kind.options(config, None))


def improvement_try(*, actor: Actor, improvement: Improvement) -> tuple[str, list[DryRun]]:
    """Return the metric, and a few answers that it graded. This calls the model."""
    _require_instruction(improvement)
    dataset, config = _preview(actor, improvement)
    return config.metric, sample_grade(actor=actor, config=config, dataset=dataset)


@transaction.atomic
def improvement_start(*, actor: Actor, improvement: Improvement) -> Job:
    """Make the dataset, playbook, program and job, or none. The upload can be used only once."""
    _require_instruction(improvement)
    preview, config = _preview(actor, improvement)
    check_variables(config.student, config.instruction, preview.input_columns, field="instruction")
    typed = improvement.name and clean_name(improvement.name, field="name")
    # Two people who start from files of one name take turns, and so get two slugs.
    Team.objects.select_for_update(no_key=True).get(pk=actor.team_id)
    name, slug = improvement_name(actor, improvement.upload, typed)
    dataset = dataset_create(
        actor=actor, slug=slug, draft=improvement.draft, upload=improvement.upload
    )
    playbook = playbook_create(actor=actor, slug=slug, name=name, instruction=config.instruction)
    program_set(
        actor=actor,
        playbook=playbook,
        instruction=config.instruction,
        student=improvement.model,
        metric=config.metric,
    )
    return job_start(actor=actor, playbook=playbook, dataset=dataset)


def _require_instruction(improvement: Improvement) -> None:
    if not (improvement.instruction.strip() or improvement.draft.instruction):
        raise Invalid("Write the instruction, in step 2.", field="instruction")


def _preview(actor: Actor, improvement: Improvement) -> tuple[Dataset, ProgramConfig]:
    """Return the dataset and the program as they would be, without storing them."""
    actor.require(Ability.EDIT, improvement.upload.team_id)
    dataset = dataset_preview(actor, improvement.draft)
    if not improvement.model:
        raise Invalid("Choose a model, in step 3.", field="model")
    metric = improvement.metric or datasets.suggested_metric(dataset).metric
    if improvement.model == BUILTIN and (not dataset.labels or metric == Metric.JUDGE):
        raise Invalid(
            "builtin can only choose among labels. This task needs a language model, in step 3.",
            field="model",
        )
    model = connection_for(actor, improvement.model, "student", (ConnectionKind.CHAT,))
    program = Program(
        student=model,
        teacher=model,
        judge=model if metric == Metric.JUDGE else None,
        metric=metric,
    )
    program.instruction = prompt_text(improvement.instruction, "instruction") or dataset.instruction
    return dataset, program.config
