"""Turning what an app reported into a labeled example."""

from dataclasses import replace

from django.db import transaction

from playbooks.datasets.datasets import dataset_from_examples
from playbooks.datasets.edits import example_add_typed
from playbooks.datasets.selectors import datasets
from playbooks.domain.answers import as_json
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example
from playbooks.domain.fitting import UnusualAnswer
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import as_text
from playbooks.domain.text import fold
from playbooks.engine.metrics import check_gradable
from playbooks.models import Dataset, Playbook, Run, Update
from playbooks.programs import selectors as program_selectors
from playbooks.traffic.selectors.queue_items import own_note


@transaction.atomic
def example_from_live(
    *,
    actor: Actor,
    item: Run | Update,
    dataset_slug: str,
    input_text: str,
    expected: str,
    is_meant: bool = False,
) -> Dataset:
    """Add it to the dataset, which is made if there is none of this slug.

    An answer that the dataset or the playbook's metric makes unlikely needs `is_meant`.
    """
    actor.require(Ability.EDIT, item.playbook.team_id)
    dataset = datasets.datasets(actor).filter(slug=dataset_slug).first()
    inputs = _inputs(input_text, expected, dataset)
    if dataset:
        row = example_add_typed(
            actor=actor, dataset=dataset, inputs=inputs, expected=expected, is_meant=is_meant
        )
        dataset, position = row.dataset, row.position
    else:
        position = 0
        dataset = dataset_from_examples(
            actor=actor,
            slug=dataset_slug,
            examples=[Example(1, inputs, expected)],
            note=own_note(item.playbook),
        )
    if not is_meant:
        _check_scorable(item.playbook, dataset, position)
    made = {"example_in": dataset.slug, "example_position": position}
    type(item).objects.filter(pk=item.pk).update(**made)
    return dataset


def _check_scorable(playbook: Playbook, dataset: Dataset, position: int) -> None:
    """Raise UnusualAnswer if the metric can score the dataset's first example but not this one."""
    config = program_selectors.program(playbook).config
    first, new = datasets.examples(dataset)[0], datasets.example(dataset, position)
    for row in (first, new):
        try:
            check_gradable(config.metric, config.metric_options, replace(row.as_value(), line=0))
        except Invalid as error:
            if row == new:
                raise UnusualAnswer(str(error)) from error
            return


def _inputs(text: str, expected: str, dataset: Dataset | None) -> dict[str, str]:
    """A JSON object's fields are the inputs, but for one that gives the answer away."""
    fields = as_json(text) if text.lstrip().startswith("{") else None
    if not (fields and isinstance(fields, dict)):
        return {"input": text}
    named = {name: as_text(value) for name, value in fields.items()}
    if dataset and named.keys() >= set(dataset.input_columns):
        return {name: named[name] for name in dataset.input_columns}
    return {name: value for name, value in named.items() if fold(value) != fold(expected)} or named
