"""Fixing a dataset and adding to it. Each works on the latest version, whichever it is given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.datasets.selectors import datasets
from playbooks.datasets.store import lock_latest, release_claims, use_up, write_changes
from playbooks.domain.audit import Action
from playbooks.domain.checks import Check, described
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Example, Split, clean_value, cleaned
from playbooks.domain.fitting import check_consistent, fitting_answer
from playbooks.domain.roles import Actor
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.formats.example_files import Columns, DatasetDraft, check_room, joined
from playbooks.formats.example_files.columns import quoted
from playbooks.models import Dataset, ExampleRow, Upload


@transaction.atomic
def dataset_append(
    *, actor: Actor, dataset: Dataset, draft: DatasetDraft, upload: Upload | None = None
) -> tuple[Dataset, Sequence[str]]:
    """Add the draft's examples. Returns the dataset as it is now, and warnings about them."""
    dataset = lock_latest(actor, dataset)
    check_room(dataset.count, len(draft.examples), settings.LIMITS)
    use_up(upload)
    held, before = datasets.example_values(dataset), _sizes(dataset)
    whole = joined(datasets.as_draft(dataset, held), draft, settings.LIMITS)
    _write_longer(actor, dataset, held, whole)
    after = _sizes(dataset) | ({"warnings": whole.notes[:20]} if whole.notes else {})
    audit_record(actor, Action.DATASET_EXTENDED, f"dataset {dataset}", before=before, after=after)
    return dataset, whole.notes


@transaction.atomic
def example_add(
    *, actor: Actor, dataset: Dataset, inputs: dict[str, str], expected: str
) -> ExampleRow:
    """Add an example, or return the equal one that is there. A lone input may have any name."""
    dataset = lock_latest(actor, dataset)
    check_room(dataset.count, 1, settings.LIMITS)
    held, was = datasets.example_values(dataset), dataset.version
    new = cleaned(Example(1, inputs, expected), settings.LIMITS)
    addition = DatasetDraft(Columns(tuple(inputs)), [new], is_label_task=False)
    whole = joined(datasets.as_draft(dataset, held), addition, settings.LIMITS)
    new = whole.examples[-1]
    for position, example in held.items():
        if (example.inputs, example.expected) == (new.inputs, new.expected):
            return datasets.example(dataset, position)
    position = _write_longer(actor, dataset, held, whole)
    _audit(actor, Action.EXAMPLE_ADDED, dataset, was, None, new)
    return datasets.example(dataset, position)


@transaction.atomic
def example_add_typed(
    *, actor: Actor, dataset: Dataset, inputs: dict[str, str], expected: str, is_meant: bool = False
) -> ExampleRow:
    """Add it unless its answer contradicts the dataset, or is unusual there and not `is_meant`."""
    dataset = lock_latest(actor, dataset)
    held = list(datasets.example_values(dataset).values())
    if (expected := clean_value(expected)) and not is_meant:
        expected = fitting_answer(expected, held, dataset.labels)
    row = example_add(actor=actor, dataset=dataset, inputs=inputs, expected=expected)
    if (new := row.as_value()) not in held:
        check_consistent(new, held)  # only now are its inputs named as the dataset's are
    return row


@transaction.atomic
def example_edit(
    *,
    actor: Actor,
    dataset: Dataset,
    position: int,
    inputs: dict[str, str] | None = None,
    expected: str | None = None,
    alternatives: Sequence[str] | None = None,
    checks: Sequence[str] | None = None,
    split: Split | None = None,
    version: Version | None = None,
) -> ExampleRow:
    """Change what is given. Equal inputs stay together: a new split moves them all.

    A new `expected` takes the place of any checks.
    """
    dataset = lock_latest(actor, dataset)
    old = _as_seen(dataset, position, version)
    if unknown := [name for name in inputs or {} if name not in old.inputs]:
        raise Invalid(
            f"There is no input {quoted(unknown)}. The dataset has {quoted(list(old.inputs))}.",
            field="inputs",
        )
    new = _edited(old, inputs or {}, expected, alternatives, checks)
    held, was = datasets.example_values(dataset), dataset.version
    peers = {p: e for p, e in held.items() if p != position and e.input_key == new.input_key}
    if split in (None, old.split):
        if peers and new.input_key != old.input_key:
            new = new.in_split(next(iter(peers.values())).split)
        peers = {}
    else:
        dataset.has_own_splits = True
        new = new.in_split(split)
        peers = {p: e.in_split(split) for p, e in peers.items() if e.split != split}
    if new != old:
        after = held | peers | {position: new}
        write_changes(actor, dataset, held, after, datasets.as_draft(dataset, after))
        moved = {"lines_moved_along": [e.line for e in peers.values()]} if peers else {}
        _audit(actor, Action.EXAMPLE_EDITED, dataset, was, old, new, **moved)
    return datasets.example(dataset, position)


@transaction.atomic
def example_delete(
    *, actor: Actor, dataset: Dataset, position: int, version: Version | None = None
) -> Dataset:
    dataset = lock_latest(actor, dataset)
    old = _as_seen(dataset, position, version)
    if dataset.count == 1:
        raise Conflict("This is the last example, and a dataset needs at least one.")
    held, was = datasets.example_values(dataset), dataset.version
    after = {p: example for p, example in held.items() if p != position}
    write_changes(actor, dataset, held, after, datasets.as_draft(dataset, after))
    release_claims(dataset, example_position=position)
    _audit(actor, Action.EXAMPLE_DELETED, dataset, was, old, None)
    return dataset


def example_version(example: Example) -> str:
    return version_of(_fields(example))


def _as_seen(dataset: Dataset, position: int, version: Version | None) -> Example:
    example = datasets.example(dataset, position).as_value()
    require_version(version, example_version(example), "This example")
    return example


def _edited(
    old: Example,
    inputs: dict[str, str],
    expected: str | None,
    alternatives: Sequence[str] | None,
    checks: Sequence[str] | None,
) -> Example:
    new = replace(old, inputs=old.inputs | inputs)
    if expected not in (None, old.expected):
        new = replace(new, expected=expected or "", checks=())
    if alternatives is not None:
        new = replace(new, alternatives=tuple(alternatives))
    if checks is not None:
        new = replace(new, checks=tuple(Check.parse(text) for text in checks if text.strip()))
    if old.checks and not new.checks and new.expected == described(old.checks):
        raise Invalid("Without checks, the example needs an expected answer.", field="expected")
    return cleaned(new, settings.LIMITS)


def _write_longer(
    actor: Actor, dataset: Dataset, held: dict[int, Example], whole: DatasetDraft
) -> int:
    """Store the examples beyond those held, and return the last one's position."""
    first = max(dataset.positions_used, max(held) + 1)
    positions = [*held, *range(first, first + len(whole.examples) - len(held))]
    write_changes(actor, dataset, held, dict(zip(positions, whole.examples, strict=True)), whole)
    return positions[-1]


def _audit(
    actor: Actor,
    action: Action,
    dataset: Dataset,
    version_before: int,
    old: Example | None,
    new: Example | None,
    **more: object,
) -> None:
    example = new or old
    assert example is not None
    before = _fields(old) | {"version": version_before} if old else None
    after = _fields(new) | {"version": dataset.version, **more} if new else None
    if before and not new:
        before["gone_from_version"] = dataset.version
    subject = f"line {example.line} of dataset {dataset}"
    audit_record(actor, action, subject, before=before, after=after)


def _fields(example: Example) -> dict[str, Any]:
    return {
        "inputs": example.inputs,
        "expected": example.expected,
        "alternatives": " | ".join(example.alternatives),
        "split": example.split.value,
    }


def _sizes(dataset: Dataset) -> dict[str, Any]:
    return {"version": dataset.version, "count": dataset.count, **dataset.splits}
