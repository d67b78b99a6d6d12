"""Setting a playbook's program: its instruction, models, metric and serving."""

from collections.abc import Collection, Mapping
from typing import Any

from django.conf import settings
from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.instructions import instruction_write
from playbooks.content.quality import prompt_text
from playbooks.content.revisions import playbook_lock
from playbooks.domain import patterns
from playbooks.domain.audit import Action
from playbooks.domain.errors import Forbidden, Invalid
from playbooks.domain.instructions import require_inputs
from playbooks.domain.metrics import OWN_PREFIX, Metric, MetricOptions
from playbooks.domain.programs import BUILTIN, ConnectionKind, ModelChoice, ProgramConfig, Target
from playbooks.domain.ranking import Serving
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.versions import Version, require_version
from playbooks.models import Connection, Playbook, Program
from playbooks.programs import selectors as program_selectors

STUDENT_KINDS = (ConnectionKind.CHAT, ConnectionKind.AGENT)
INSTRUCTION_WAITS = (
    "Edits to this playbook wait for review. Propose a new instruction on the Instruction page, "
    "or with PUT /playbooks/{slug}/instruction."
)


def may_set_instruction(actor: Actor, playbook: Playbook) -> bool:
    """Whether it needs no review: edits do not wait, or the actor could accept their own."""
    may_accept = actor.can(Ability.REVIEW) and not playbook.second_reviewer
    return may_accept or not playbook.edits_wait


def metric_names() -> list[str]:
    return [*Metric, *(OWN_PREFIX + name for name in settings.METRICS)]


@transaction.atomic
def program_set(
    *,
    actor: Actor,
    playbook: Playbook,
    instruction: str,
    student: str,
    teacher: str | None = None,
    metric: str | None = None,
    metric_options: Mapping[str, Any] | None = None,
    judge: str | None = None,
    target: Target | None = None,
    serving: Serving | None = None,
    version: Version | None = None,
) -> Program:
    """Store the program. Models are named by their connections' slugs.

    Without a teacher, the student teaches. Without a judge, the teacher judges. A new instruction
    makes a revision.
    """
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    program = program_selectors.program(playbook)
    before = program.config
    require_version(version, before.version, "The program")
    serving = serving or Serving()
    program.instruction = prompt_text(instruction, "instruction")
    is_reworded = program.instruction != before.instruction
    if is_reworded and not may_set_instruction(actor, playbook):
        raise Forbidden(INSTRUCTION_WAITS)
    if serving != before.serving and playbook.edits_wait and not actor.can(Ability.REVIEW):
        raise Forbidden(
            "Edits to this playbook wait for review, so its serving takes the reviewer role."
        )
    program.student = connection_for(actor, student, "student", STUDENT_KINDS)
    program.teacher = connection_for(actor, teacher or student, "teacher", (ConnectionKind.CHAT,))
    program.target = target or Target.ACTOR
    program.mode, program.k, program.max_tokens = serving.mode, serving.k, serving.max_tokens
    _set_metric(actor, program, metric or Metric.EXACT_MATCH, metric_options or {}, judge)
    if not program.has_chosen_models:
        program.has_chosen_models = True
        program.save(update_fields=["has_chosen_models", "student", "teacher"])
    if is_reworded:
        instruction_write(actor, playbook, program.instruction)
    _save_change(actor, program, before.model_copy(update={"instruction": program.instruction}))
    return program


def config_with_metric(*, actor: Actor, playbook: Playbook, metric: str) -> ProgramConfig:
    """The program as it would be with another metric, and the options that it has now."""
    program = program_selectors.program(playbook)
    if metric != program.metric:
        _set_metric(actor, program, metric, program.metric_options, None)
    return program.config


@transaction.atomic
def program_set_metric(
    *, actor: Actor, playbook: Playbook, metric: str, version: Version | None = None
) -> Program:
    """Change only the metric. A program that follows the team's default model goes on doing so."""
    actor.require(Ability.EDIT, playbook.team_id)
    program = program_selectors.program(playbook_lock(playbook))
    before = program.config
    require_version(version, before.version, "The program", f"Its metric is {before.metric}.")
    if metric != program.metric:
        _set_metric(actor, program, metric, program.metric_options, None)
    _save_change(actor, program, before)
    return program


def _save_change(actor: Actor, program: Program, before: ProgramConfig) -> None:
    if program.config != before:
        program.save()
        audit_record(
            actor,
            Action.PROGRAM_CHANGED,
            f"program of {program.playbook.slug}",
            before=before.described(),
            after=program.config.described(),
            playbook=program.playbook,
        )


def _set_metric(
    actor: Actor, program: Program, metric: str, options: Mapping[str, Any], judge: str | None
) -> None:
    if metric not in (known := metric_names()):
        raise Invalid(
            f"There is no metric “{metric}”. Choose from: {', '.join(known)}.", field="metric"
        )
    parsed = MetricOptions.parse(options)
    try:
        patterns.compiled(parsed.pattern)
    except Invalid as error:
        raise Invalid(str(error), field="pattern") from error
    prompt_text(parsed.rubric, "rubric")
    program.metric, program.judge = metric, None
    program.metric_options = parsed.model_dump(mode="json", exclude_defaults=True)
    if metric == Metric.JUDGE:
        program.judge = program.teacher
        if judge:
            program.judge = connection_for(actor, judge, "judge", (ConnectionKind.CHAT,))
        if program.judge is None:
            message = "A judge must be a language model, and builtin is not one. Add a connection."
            raise Invalid(message, field="metric")
    elif metric == Metric.ENDPOINT:
        if not judge or judge == BUILTIN:
            message = "In the program, name a connection of kind metric as the judge."
            raise Invalid(message, field="judge")
        program.judge = connection_for(actor, judge, "judge", (ConnectionKind.METRIC,))


def connection_for(
    actor: Actor, slug: str, role: str, kinds: tuple[ConnectionKind, ...]
) -> Connection | None:
    """Return the connection of this slug, or None for `builtin`. Refuses one of another kind."""
    known = {connection.slug: connection for connection in program_selectors.connections(actor)}
    fitting = {name: connection for name, connection in known.items() if connection.kind in kinds}
    if slug != BUILTIN and slug not in fitting:
        fault = f"There is no connection “{slug}”."
        if slug in known:
            fault = f"Connection {slug} is of kind {known[slug].kind}, and cannot be the {role}."
        names = ", ".join(fitting if role == "judge" else [BUILTIN, *fitting]) or "none so far"
        raise Invalid(f"{fault} Choose from: {names}.", field=role)
    return fitting.get(slug)


def check_variables(
    student: ModelChoice, instruction: str, inputs: Collection[str], *, field: str = "dataset"
) -> None:
    """Refuse a variable that no input fills. An agent is not sent the instruction."""
    if not student.is_agent:
        require_inputs(instruction, inputs, field=field)
