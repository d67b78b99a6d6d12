"""Refusing a job that could not work, before it is queued and before any call is paid for."""

from collections import Counter
from collections.abc import Sequence

from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobInput, JobKind, JobOptions
from playbooks.domain.ops import OpType
from playbooks.domain.programs import ConnectionKind, ModelChoice, ProgramConfig
from playbooks.domain.roles import Ability, Actor
from playbooks.engine.metrics import check_gradable
from playbooks.models import Connection, Dataset, Operation, OpStatus, Playbook
from playbooks.selectors import content, datasets, operations, worths
from playbooks.services.setups.programs import STUDENT_KINDS, connection_for

CHECKED_AT_ONCE = 500  # examples; the worker checks the rest before its first call


def models_called(kind: JobKind, setup: ProgramConfig, assignment: JobInput) -> list[ModelChoice]:
    """The models that a job of this kind calls, apart from a client's own functions."""
    scoring = [] if kind is JobKind.UPDATE else [setup.student, setup.judge, assignment.rival]
    choices = (*scoring, setup.teacher if kind.teaches else None)
    return [choice for choice in choices if choice and not choice.is_client]


def dataset_for(
    actor: Actor,
    dataset: Dataset,
    kind: JobKind,
    setup: ProgramConfig,
    options: JobOptions,
    assignment: JobInput,
) -> Dataset:
    """Checked for this job, and locked: whoever edits it next must find that a job has used it."""
    actor.require(Ability.EDIT, dataset.team_id)
    dataset = Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    _check_dataset(kind, setup, dataset, options, assignment)
    _check_budgets(dataset.team_id, models_called(kind, setup, assignment), options)
    return dataset


def _check_dataset(
    kind: JobKind, setup: ProgramConfig, dataset: Dataset, options: JobOptions, assignment: JobInput
) -> None:
    split = options.split if kind is JobKind.EVALUATE else Split.TRAIN
    if not (dataset.splits[split] if split else dataset.count):
        raise Invalid(f"Dataset {dataset} has no {split or 'usable'} examples.", field="dataset")
    if not dataset.labels and any(
        choice.is_builtin for choice in models_called(kind, setup, assignment)
    ):
        raise Invalid(
            f"builtin works only on label tasks, and dataset {dataset} is not one. Choose a "
            "connection in the program, or upload the examples again as a label task.",
            field="dataset",
        )
    for row in datasets.examples(dataset)[:CHECKED_AT_ONCE]:
        check_gradable(setup.metric, setup.metric_options, row.as_value())


def _check_budgets(team_id: int, choices: Sequence[ModelChoice], options: JobOptions) -> None:
    """A budget is hard only if each call has a known worst case."""
    field = "max_cost" if options.max_cost else "max_tokens" if options.max_tokens else None
    slugs = [choice.slug for choice in choices] if field else []
    for connection in Connection.objects.filter(team_id=team_id, slug__in=slugs):
        if connection.kind != ConnectionKind.CHAT:
            continue
        if not connection.max_tokens:
            message = f"This budget needs a limit on a reply's tokens in connection {connection}."
            raise Invalid(message, field=field)
        if options.max_cost and not connection.price:
            raise Invalid(f"This budget needs the prices of connection {connection}.", field=field)


def assignment_for(
    actor: Actor, playbook: Playbook, kind: JobKind, options: JobOptions
) -> tuple[int, JobInput]:
    """The revision that the job starts from, and what else it is to work on."""
    revision = content.revision_number(playbook, options.revision)
    is_confined = kind is JobKind.EVOLVE and not options.allow_dynamic_sections
    if is_confined and not content.sections_at(playbook, revision):
        raise Invalid("This playbook has no section to keep to. Add one, or allow new sections.")
    if kind is JobKind.TIDY:
        return revision, JobInput(spared=worths.defended_ids(playbook))
    if kind not in (JobKind.EVALUATE, JobKind.VERIFY):
        return revision, JobInput()
    rows = _ops(actor, playbook, options.ops)
    ops = {row.pk: row.as_value() for row in rows}
    if kind is JobKind.VERIFY:
        if not rows:
            raise Invalid("Say which ops to verify.", field="ops")
        # An accepted op is measured against the playbook as it was just before.
        return (rows[0].revision or revision + 1) - 1, JobInput(ops=ops)
    if accepted := next((row for row in rows if row.revision), None):
        raise Invalid(f"{accepted} is accepted already. Compare revisions instead.", field="ops")
    content.revision_number(playbook, options.compare_revision)
    rival = None
    if options.compare_student:
        connection = connection_for(actor, options.compare_student, "student", STUDENT_KINDS)
        rival = connection.choice if connection else ModelChoice()
    return revision, JobInput(ops=ops, rival=rival)


def _ops(actor: Actor, playbook: Playbook, ids: Sequence[int]) -> list[Operation]:
    rows = list(operations.operations(actor).filter(proposal__playbook=playbook, pk__in=ids))
    if missing := set(ids) - {row.pk for row in rows}:
        raise Invalid(f"There is no op {min(missing)} in this playbook.", field="ops")
    if len(rows) > 1 and any(row.status == OpStatus.ACCEPTED for row in rows):
        raise Invalid("An op that is already accepted can only be measured alone.", field="ops")
    if stale := operations.stale_ids(playbook, rows):
        raise Conflict(f"Op {min(stale)} is stale. Redo it on the current text first.")
    rewriting = [row for row in rows if row.type not in (OpType.BOOST, OpType.DEMOTE)]
    uses = Counter(bullet.id for row in rows for bullet in row.as_value().seen)
    for bullet in (bullet for row in rewriting for bullet in row.as_value().seen):
        if uses[bullet.id] > 1:
            raise Conflict(f"Two of these ops are about bullet {bullet.id}. Choose one of them.")
    return rows
