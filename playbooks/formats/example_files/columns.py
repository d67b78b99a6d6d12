"""Which columns hold the inputs, the expected answer and the split."""

import re
from collections.abc import Collection, Sequence

from playbooks.domain.errors import Invalid
from playbooks.domain.examples import CONVERSATION, Split
from playbooks.domain.text import clip, fold, listed
from playbooks.formats.example_files.table import Columns, Table

EXPORT_SPLIT = "__split"  # this column marks a file as one of our exports
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
# A name in the first group outranks any in the second: `expected` beside `output` is plain.
SURELY_EXPECTED = {"expected", "expectedoutput", "expectedanswer", "ideal", "groundtruth", "gold"}
_LIKELY_EXPECTED = {
    *("label", "answer", "category", "intent", "class", "target", "output", "completion"),
}
_INPUTS = {
    *("input", "inputs", "text", "question", "prompt", "query", "message", "utterance"),
    *("messages", CONVERSATION),
}
# Beside a plain input, these are part of what is asked.
_COMPANIONS = {"context", "passage", "document", "choices", "options", "instruction", "subject"}
# Unless they are asked for, these never reach the student: they may give the answer away.
_PROSE = {
    *("description", "note", "notes", "comment", "comments", "remark", "remarks"),
    *("explanation", "rationale", "reasoning", "prediction", "labeltext", "labelname"),
}
_BOOKKEEPING = {
    *("id", "uuid", "index", "idx", "column1", "unnamed0", "meta", "metadata"),
    *("createdat", "updatedat", "annotator", "datasetname"),
}
_ID_OR_METADATA = re.compile(r"^__|(?i:^metadata[.:_]|[\s_.-]id$)|[a-z]I[dD]$")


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
        free = [name for name in free if not _is_bookkeeping(name)]
    expected = expected or _guess_expected(free)
    free = [name for name in free if name not in expected]
    was_named = bool(chosen.expected) and len(expected) == 1
    guessed = () if inputs else _guess_inputs(free, expected, was_named=was_named)
    inputs = inputs or guessed
    free = [name for name in free if name not in inputs]
    if not expected and inputs and len(free) == 1 and plain(free[0]) not in _PROSE:
        expected = (free.pop(),)
    doubt = ""
    if guessed and free:
        doubt = f"The student will not see {quoted(free)}. Choose the inputs yourself if it should."
    elif len(guessed) > 1 and not was_named and (len(expected) > 1 or not is_known(guessed)):
        doubt = f"The student will see {quoted(guessed)}. If that is wrong, choose the inputs."
    return Columns(inputs, expected, split, doubt)


def unused(table: Table, columns: Columns) -> list[str]:
    """The columns that were not chosen, other than ids and metadata."""
    used = (*columns.inputs, *columns.expected, columns.split)
    return [name for name in table.columns if name not in used and not _is_bookkeeping(name)]


def _guess_expected(free: Sequence[str]) -> tuple[str, ...]:
    if name := _only(free, SURELY_EXPECTED):
        return (name,)
    if len(fields := tuple(filter(_is_expected_field, free))) > 1:
        return fields
    return (name,) if (name := _only(free, _LIKELY_EXPECTED)) else ()


def _guess_inputs(
    free: Sequence[str], expected: Sequence[str], *, was_named: bool
) -> tuple[str, ...]:
    """Whoever names the one answer means all the rest. Otherwise a plain name beats the others.

    Beside several expected columns, any other may be one more part of the answer.
    """
    if expected and len(free) == 1:
        return (free[0],)
    if not was_named and (main := _only(free, _INPUTS)):
        return tuple(name for name in free if name == main or plain(name) in _COMPANIONS)
    withheld = _PROSE | SURELY_EXPECTED | _LIKELY_EXPECTED
    rest = (name for name in free if plain(name) not in withheld and not _is_expected_field(name))
    return tuple(rest) if expected else ()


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


def is_known(cells: Collection[str]) -> int:
    """How many of an input's name and an answer's name stand among these: 0, 1 or 2."""
    if EXPORT_SPLIT in cells:
        return 2
    names = {plain(cell) for cell in cells if len(cell) < 40}
    has_answer = not names.isdisjoint(SURELY_EXPECTED | _LIKELY_EXPECTED | {"expected1"})
    return has_answer + (not names.isdisjoint(_INPUTS))


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def quoted(names: Sequence[str]) -> str:
    return listed([f"“{clip(name, 60)}”" for name in names], 20)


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


def _only(columns: Sequence[str], names: Collection[str]) -> str:
    found = [column for column in columns if plain(column) in names]
    return found[0] if len(found) == 1 else ""


def _is_bookkeeping(name: str) -> bool:
    return plain(name) in _BOOKKEEPING or bool(_ID_OR_METADATA.search(name))


def _is_expected_field(name: str) -> bool:
    """Such as “Expected team”. “expected 2” is more likely another right answer."""
    return bool(re.match(r"expected\D", plain(name)))
