"""Which columns hold the inputs, the expected answer and the split."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Split
from playbooks.domain.text import fold
from playbooks.formats.table import Table

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
# A name in the first group outranks any in the second: `expected` beside `output` is plain.
_EXPECTED_NAMES = (
    {"expected", "expectedoutput", "expectedanswer", "ideal", "groundtruth", "gold"},
    {"label", "answer", "category", "intent", "class", "target", "output", "completion"},
)
_INPUT_NAMES = {"input", "inputs", "text", "question", "prompt", "query", "message", "utterance"}
_BOOKKEEPING = {"id", "uuid", "index", "metadata", "description", "column1", "unnamed0"}


@dataclass(frozen=True)
class Columns:
    """Empty where nothing was chosen and nothing is plain."""

    inputs: tuple[str, ...] = ()
    expected: str = ""
    split: str = ""


def suggest(table: Table, chosen: Columns) -> Columns:
    """The choice in the file's own spelling, with its gaps filled where that is plain."""
    inputs = tuple(dict.fromkeys(_named(table, name, "input") for name in chosen.inputs))
    expected = chosen.expected and _named(table, chosen.expected, "expected")
    split = chosen.split and _named(table, chosen.split, "split")
    free = [name for name in table.columns if name not in (*inputs, expected, split)]
    split = split or _only(free, {"split"})
    free = [name for name in free if name != split and _plain(name) not in _BOOKKEEPING]
    expected = expected or _only(free, _EXPECTED_NAMES[0]) or _only(free, _EXPECTED_NAMES[1])
    free = [name for name in free if name != expected]
    if not inputs and (
        found := free[0] if expected and len(free) == 1 else _only(free, _INPUT_NAMES)
    ):
        inputs = (found,)
        free.remove(found)
    if not expected and inputs and len(free) == 1:
        expected = free[0]
    return Columns(inputs, expected, split)


def check(table: Table, columns: Columns) -> None:
    available = _listed(table.columns)
    if table.columns == ["messages"]:
        raise Invalid(
            "This is a chat fine-tuning file, with each answer inside “messages”. "
            "Give each row one field for its input and one for its expected answer.",
            field="file",
        )
    if not columns.expected:
        raise Invalid(
            f"Say which column holds the expected answer. The file has {available}.",
            field="expected",
        )
    if not columns.inputs:
        raise Invalid(f"Say which column holds the input. The file has {available}.", field="input")
    if columns.expected in columns.inputs:
        raise Invalid(
            f"“{columns.expected}” cannot be both an input and the expected answer: "
            "the student would be handed its answer.",
            field="input",
        )
    if columns.split in (*columns.inputs, columns.expected):
        raise Invalid(f"“{columns.split}” is already in use for something else.", field="split")


def _named(table: Table, name: str, field: str) -> str:
    if name in table.columns:
        return name
    alike = [column for column in table.columns if fold(column) == fold(name)]
    if len(alike) != 1:
        raise Invalid(
            f"There is no column “{name}”. The file has {_listed(table.columns)}.", field=field
        )
    return alike[0]


def _only(columns: Sequence[str], names: set[str]) -> str:
    found = [column for column in columns if _plain(column) in names]
    return found[0] if len(found) == 1 else ""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(f"“{name}”" for name in columns[:20]) + (", …" if len(columns) > 20 else "")
