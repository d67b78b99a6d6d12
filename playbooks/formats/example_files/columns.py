"""Which columns hold the inputs, the expected answer and the split."""

from collections.abc import Collection, Sequence

from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Split
from playbooks.domain.text import clip, fold, listed
from playbooks.formats.example_files import column_names as names
from playbooks.formats.example_files.column_names import is_bookkeeping, is_known, plain
from playbooks.formats.example_files.leaks import gives_away, is_training_text
from playbooks.formats.example_files.table import Columns, Table

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


def suggest(table: Table, chosen: Columns, *, like: Columns | None = None) -> Columns:
    """The choice in the file's own spelling, with its gaps filled where that is plain.

    `like` holds the columns of the dataset that the file is to join.
    """
    inputs = tuple(dict.fromkeys(_named(table, name, "input") for name in chosen.inputs))
    named = {_named(table, name, "expected") for name in chosen.expected}
    split = chosen.split and _named(table, chosen.split, "split")
    if like and not (named or table.dictated.expected):
        named = {_spelled(table, name) for name in like.expected}
    expected = tuple(name for name in table.columns if name in named) or table.dictated.expected
    if like and not inputs and all(found := tuple(_spelled(table, n) for n in like.inputs)):
        inputs = found
    inputs = inputs or tuple(name for name in table.dictated.inputs if name not in expected)

    free = [name for name in table.columns if name not in (*inputs, *expected, split)]
    split = split or table.dictated.split or _only(free, {"split"})
    free = [name for name in free if name != split]
    if table.header != 0:
        free = [name for name in free if not is_bookkeeping(name)]
    expected = expected or _guess_expected(free)
    free = [name for name in free if name not in expected]
    was_named = bool(chosen.expected) and len(expected) == 1
    guessed = () if inputs else _guess_inputs(table, free, expected, was_named=was_named)
    inputs = inputs or guessed
    free = [name for name in free if name not in inputs]
    doubt = "" if chosen.inputs else table.dictated.doubt
    if not expected and inputs and len(free) == 1 and plain(free[0]) not in names.PROSE:
        if chosen.inputs or like:
            expected = (free.pop(),)
        elif plain(free[0]) in names.EXPECTED_IF_ALONE or names.may_be_the_answer(free[0]):
            expected = (free.pop(),)
            doubt = f"{quoted(expected)} is the only other column, so it was taken as the answer."
    if guessed and free:
        doubt = f"The student will not see {quoted(free)}. Choose the inputs yourself if it should."
    elif len(guessed) > 1 and not was_named and (len(expected) > 1 or not is_known(guessed)):
        doubt = f"The student will see {quoted(guessed)}. If that is wrong, choose the inputs."
    if len(guessed) > 1 and (replies := list(filter(names.may_be_the_answer, guessed))):
        warning = f"The student will see {quoted(replies)}, which may give the answer away."
        doubt = f"{warning} {doubt or 'If so, choose the inputs.'}"
    return Columns(inputs, expected, split, doubt)


def unused(table: Table, columns: Columns) -> list[str]:
    """The columns that were not chosen, other than ids and metadata."""
    used = (*columns.inputs, *columns.expected, columns.split)
    return [name for name in table.columns if name not in used and not is_bookkeeping(name)]


def _guess_expected(free: Sequence[str]) -> tuple[str, ...]:
    if name := _only(free, names.SURELY_EXPECTED):
        return (name,)
    if len(fields := tuple(filter(names.is_expected_field, free))) > 1:
        return fields
    likely = [name for name in free if plain(name) in names.SURELY_EXPECTED | names.LIKELY_EXPECTED]
    found = likely or [name for name in free if plain(name) in names.MAYBE_EXPECTED]
    if len(found) != 1:
        return ()
    has_rival = plain(found[0]) in names.GROUPINGS and any(map(names.may_be_the_answer, free))
    return () if has_rival else (found[0],)


def _guess_inputs(
    table: Table, free: Sequence[str], expected: Sequence[str], *, was_named: bool
) -> tuple[str, ...]:
    """Guess the inputs: columns with the usual names, or else all that give no answer away.

    Where the user named the one answer, the usual names count for no more than the others.
    """
    if expected and len(free) == 1:
        return (free[0],)
    free = [n for n in free if not any(is_training_text(table, n, answer) for answer in expected)]
    asked = [n for n in free if plain(n) in names.INPUTS or names.is_companion(n, free)]
    if not was_named and _only(free, names.INPUTS):
        return tuple(asked)

    def is_withheld(name: str) -> bool:
        return (
            plain(name) in names.PROSE | names.LIKELY_EXPECTED
            or names.tells_the_answer(name)
            or any(gives_away(table, name, answer) for answer in expected)
        )

    return (
        tuple(name for name in free if name in asked or not is_withheld(name)) if expected else ()
    )


def check(table: Table, columns: Columns) -> None:
    available = f"The file has {quoted(table.columns)}."
    if table.header and not is_known(table.columns):
        available += f" If line {table.header} is not the header, set “header” to its line, or 0."
    if not columns.expected:
        raise Invalid(
            f"Say which column holds the expected answer. It may be several. {available}",
            field="expected",
        )
    if not columns.inputs:
        raise Invalid(f"Say which column holds the input. {available}", field="input")
    if both := [name for name in columns.expected if name in columns.inputs]:
        raise Invalid(
            f"{quoted(both)} cannot be both an input and the expected answer: "
            "the student would be handed its answer.",
            field="input",
        )
    if columns.split in (*columns.inputs, *columns.expected):
        raise Invalid(f"“{columns.split}” is already in use for something else.", field="split")


def spellings(wanted: Sequence[str], offered: Collection[str]) -> dict[str, str] | None:
    """Map each wanted name to its spelling among those offered. None unless they pair up."""
    folded = {fold(name): name for name in offered}
    found = {name: name if name in offered else folded.get(fold(name), "") for name in wanted}
    return found if sorted(found.values()) == sorted(offered) else None


def quoted(columns: Sequence[str]) -> str:
    return listed([f"“{clip(name, 60)}”" for name in columns], 20)


def _named(table: Table, name: str, field: str) -> str:
    if not (found := _spelled(table, name)):
        raise Invalid(
            f"There is no column “{clip(name, 60)}”. The file has {quoted(table.columns)}.",
            field=field,
        )
    return found


def _spelled(table: Table, name: str) -> str:
    if name in table.columns:
        return name
    alike = [column for column in table.columns if fold(column) == fold(name)]
    return alike[0] if len(alike) == 1 else ""


def _only(columns: Sequence[str], wanted: Collection[str]) -> str:
    found = [column for column in columns if plain(column) in wanted]
    return found[0] if len(found) == 1 else ""
