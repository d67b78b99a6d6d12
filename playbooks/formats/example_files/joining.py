"""New examples for a dataset that has some already. Those never move."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.example_findings import at_lines
from playbooks.domain.examples import CONVERSATION, Example
from playbooks.domain.limits import Limits
from playbooks.formats.example_files.answer_fields import fields_of, with_fields
from playbooks.formats.example_files.columns import quoted, spellings
from playbooks.formats.example_files.drafting import DatasetDraft, with_splits


def check_room(held: int, new: int, limits: Limits) -> None:
    if held + new > limits.examples:
        raise TooLarge(
            f"A dataset holds at most {limits.examples:,} examples, and this one has {held:,}.",
            field="file",
        )


def joined(held: DatasetDraft, new: DatasetDraft, limits: Limits) -> DatasetDraft:
    """Return both as one, the new examples last and numbered on, with notes on those alone."""
    check_room(len(held.examples), len(new.examples), limits)
    names, old = held.columns.inputs, held.examples
    # Only an input of this name is sent to a student as turns.
    if len(names) == 1 and names != (CONVERSATION,) and any(e.turns for e in new.examples):
        names = (CONVERSATION,)
        old = [replace(example, inputs={CONVERSATION: example.input_text}) for example in old]
    sources = matched(names, new.columns.inputs)
    added = [
        replace(example, inputs={name: example.inputs.get(sources[name], "") for name in names})
        for example in _with_same_fields(held, new, limits)
    ]
    split_of = {example.input_key: example.split for example in reversed(old)}
    moved = [
        example.line
        for example in added
        if example.line in new.given_splits
        and split_of.get(example.input_key, example.split) != example.split
    ]
    given = set(new.given_splits).difference(moved)
    added = with_splits(added, given, by_label=held.is_label_task, settled=old)

    notes = list(new.notes)
    if moved:
        notes.append(f"Rows went to the split that already has their input: {at_lines(moved)}.")
    if held.is_label_task and (labels := {e.expected for e in added} - set(held.labels)):
        notes.append(f"New labels: {quoted(sorted(labels))}.")
    if new.instruction not in ("", held.instruction):
        notes.append("The file has another instruction. The dataset keeps its own.")
    return replace(
        held,
        columns=replace(held.columns, inputs=names),
        examples=[*old, *_numbered(added, after=max(example.line for example in old))],
        notes=notes,
        has_own_splits=held.has_own_splits or (new.has_own_splits and bool(given)),
    )


def matched(names: Sequence[str], offered: Sequence[str]) -> dict[str, str]:
    """For each of a dataset's inputs, its name among those offered. A lone one may have any."""
    if len(names) == len(offered) == 1:
        return {names[0]: offered[0]}
    if (sources := spellings(names, offered)) is None:
        raise Invalid(
            f"The dataset's inputs are {quoted(names)}, but these are {quoted(offered) or 'none'}.",
            field="input",
        )
    return sources


def _with_same_fields(held: DatasetDraft, new: DatasetDraft, limits: Limits) -> list[Example]:
    """The new examples. Where either side has several expected columns, the fields must agree."""
    names = held.columns.expected
    if len(names) < 2:
        if len(new.columns.expected) < 2:
            return new.examples
        names = tuple({name: None for old in held.examples for name in fields_of(old, limits)})
        if not names:
            raise Invalid(
                f"The dataset's answers are not JSON objects, so {quoted(new.columns.expected)} "
                "cannot be their fields. Choose one expected column.",
                field="expected",
            )
    return [with_fields(example, names, limits) for example in new.examples]


def _numbered(examples: Sequence[Example], *, after: int) -> list[Example]:
    return [replace(example, line=line) for line, example in enumerate(examples, after + 1)]
