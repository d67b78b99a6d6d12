"""Refusing a job that could not work, before it is queued and before any call is paid for."""

from collections import Counter
from collections.abc import Sequence

from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.ops import OpType
from playbooks.domain.programs import ConnectionKind, ModelChoice, ProgramConfig
from playbooks.domain.roles import Ability, Actor
from playbooks.engine.metrics import check_gradable
from playbooks.models import Connection, Dataset, Operation, Playbook
from playbooks.review.selectors import operations

CHECKED_AT_ONCE = 500  # examples; the worker checks the rest before its first call


def dataset_for(
    actor: Actor,
    dataset: Dataset,
    config: ProgramConfig,
    split: Split | None,
    choices: Sequence[ModelChoice],
) -> Dataset:
    """Return the dataset if the job can use it, locked so that the next edit finds it used."""
    actor.require(Ability.EDIT, dataset.team_id)
    rows = Dataset.objects.select_for_update(no_key=True).filter(pk=dataset.pk, deleted_at=None)
    if (locked := rows.first()) is None:
        raise Invalid(f"Dataset {dataset} has been deleted.", field="dataset")
    dataset = locked
    if not (dataset.splits[split] if split else dataset.count):
        raise Invalid(f"Dataset {dataset} has no {split or 'usable'} examples.", field="dataset")
    if not dataset.labels and any(choice.is_builtin for choice in choices):
        raise Invalid(
            f"builtin works only on label tasks, and dataset {dataset} is not one. Choose a "
            "connection in the program, or upload the examples again as a label task.",
            field="dataset",
        )
    for row in datasets.examples(dataset)[:CHECKED_AT_ONCE]:
        check_gradable(config.metric, config.metric_options, row.as_value())
    return dataset


def check_budgets(team_id: int, choices: Sequence[ModelChoice], options: JobOptions) -> None:
    """Refuse a budget of tokens or cost unless each call has a known worst case."""
    if not (options.max_cost or options.max_tokens):
        return
    field = "max_cost" if options.max_cost else "max_tokens"
    ids = [choice.connection_id or 0 for choice in choices]
    for connection in Connection.objects.filter(
        team_id=team_id, pk__in=ids, kind=ConnectionKind.CHAT
    ):
        if not connection.max_tokens:
            message = f"This budget needs a limit on a reply's tokens in connection {connection}."
            raise Invalid(message, field=field)
        if options.max_cost and not connection.price:
            raise Invalid(f"This budget needs the prices of connection {connection}.", field=field)


def measurable_ops(actor: Actor, playbook: Playbook, ids: Sequence[int]) -> list[Operation]:
    """Return the ops, or refuse if one is missing or stale, or two contend for a bullet."""
    rows = list(operations.operations(actor).filter(proposal__playbook=playbook, pk__in=ids))
    if missing := set(ids) - {row.pk for row in rows}:
        raise Invalid(f"There is no op {min(missing)} in this playbook.", field="ops")
    if stale := operations.stale_ids(playbook, rows):
        raise Conflict(f"Op {min(stale)} is stale. Redo it on the current text first.")
    rewriting = [row for row in rows if row.type not in (OpType.BOOST, OpType.DEMOTE)]
    uses = Counter(bullet.id for row in rows for bullet in row.as_value().seen)
    for bullet in (bullet for row in rewriting for bullet in row.as_value().seen):
        if uses[bullet.id] > 1:
            raise Conflict(f"Two of these ops are about bullet {bullet.id}. Choose one of them.")
    return rows
