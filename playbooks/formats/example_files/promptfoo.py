"""promptfoo's tests. A check that is code or a reference is named, and never run or opened."""

import re
from functools import lru_cache
from typing import Any

from playbooks.domain.checks import Check, CheckKind, as_list, described
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.text import clip
from playbooks.formats.example_files.column_names import tells_the_answer
from playbooks.formats.example_files.columns import quoted
from playbooks.formats.example_files.json_values import as_cell
from playbooks.formats.example_files.promptfoo_tests import part, unopened, variables_in
from playbooks.formats.example_files.table import Columns, Row, Table

EXPECTED = "__expected"
_FROM_ASSERT = f"{EXPECTED}:"  # starts the name of a column whose cells surely name a check
_NOT_APPLIED = ("__prefix", "__suffix", "__threshold", "__options")
_OTHER_KINDS = (
    *("javascript", "fn", "eval", "python", "ruby", "webhook", "file", "promptfoo", "grade"),
    *("search-rubric", "g-eval", "factuality", "answer-relevance", "classifier"),
    *("moderation", "guardrails", "pi", "similar", "levenshtein", "bleu", "gleu", "meteor"),
    *("cost", "latency", "perplexity", "perplexity-score", "finish-reason", "word-count"),
    *("assert-set", "select-best", "max-score", "f-score", "tool-call-f1", "is-refusal"),
    *("conversation-relevance", "trajectory", r"rouge-\w", "(?:is|contains)-(?:html|sql|xml)"),
    r"context-(?:faithfulness|recall|relevance)",
    r"(?:is-valid|model-graded|trace)-[\w-]+",
)
_PREFIX = re.compile(
    rf"(?:not-)?(?:{'|'.join([*CheckKind, *_OTHER_KINDS])})(?:\([\d.]+\))?(?=:|\Z)"
)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_COMPARED = re.compile(
    r"(?:(?:equals|similar|levenshtein|factuality|bleu|rouge-\w)(?:\([\d.]+\))?:)?\s*"
    + _VARIABLE.pattern
)


def flattened(test: dict[str, Any], depth: int) -> dict[str, Any]:
    """A test from YAML or JSON, as the row that it would be in CSV."""
    fields = dict(part(test, "vars", dict))
    fields |= {f"__{name}": test[name] for name in ("threshold", "options") if test.get(name)}
    for number, item in enumerate(part(test, "assert", list), 1):
        item = item if isinstance(item, dict) else {}
        if item.get("weight") in ("0", "0.0"):  # promptfoo passes it whatever the answer
            continue
        kind, value = as_cell(item.get("type"), depth) or "unnamed", item.get("value")
        if kind.endswith(("-any", "-all")) and isinstance(value, list):
            value = as_list(as_cell(term, depth) for term in value)
        kind += " with a transform" if "transform" in item else ""
        fields[f"{_FROM_ASSERT}{number}"] = f"{kind}: {as_cell(value, depth)}"
    return fields


def recognises(table: Table) -> bool:
    return any(name.startswith(EXPECTED) for name in table.columns)


def reshape(table: Table) -> None:
    """Gather each row's checks under one expected column."""
    sources = [name for name in table.columns if name.startswith(EXPECTED)]
    inputs = tuple(name for name in table.columns if not name.startswith("__"))
    seen, doubt = _seen_by_the_model(table, inputs, sources)
    for row in table.rows:
        cells = {name: text for name in sources if (text := row.cells.pop(name, ""))}
        found = (_check(table, row, name, text) for name, text in cells.items())
        checks = tuple(dict.fromkeys(check for check in found if check))
        if len(checks) == 1 and checks[0] == Check(CheckKind.EQUALS, checks[0].value):
            row.cells[EXPECTED] = checks[0].value
        else:
            row.cells[EXPECTED], row.checks = described(checks), checks
        if cells and not checks:
            row.fault = "no check that can be run here"
        for name in seen:
            if (text := row.cells.get(name, "")).startswith("file://"):
                row.fault = "an input in another file"
                table.notes.add(f"“{clip(name, 60)}” is in {unopened(text)}", row.line)
        for name in _NOT_APPLIED:
            if row.cells.get(name):
                table.notes.add(f"promptfoo's “{name[2:]}” is not applied", row.line)
    table.columns = [*inputs, EXPECTED]
    table.dictated = Columns(seen, (EXPECTED,), doubt=doubt)
    table.format = f"promptfoo {table.format}"


def _seen_by_the_model(
    table: Table, variables: tuple[str, ...], sources: list[str]
) -> tuple[tuple[str, ...], str]:
    """The variables that are inputs, and a warning about the others.

    They are those that the prompts use. Where the prompts are unknown, they are all but those
    that a check compares the answer with, or that are named like an answer.
    """
    checked: set[str] = set()
    if used := table.prompt_variables:
        texts = (row.cells.get(n, "") for row in table.rows for n in variables if n in used)
        used = used.union(*(variables_in(text) for text in texts if "{" in text))
    else:
        checks = {row.cells.get(name, "") for row in table.rows for name in sources}
        checked = checked.union(*(variables_in(check) for check in checks if "{" in check))
        compared = {found[1] for check in checks if (found := _COMPARED.fullmatch(check))}
        used = {name for name in variables if name not in compared and not tells_the_answer(name)}
    seen = tuple(name for name in variables if name in used or not name.isidentifier()) or variables
    doubts = []
    if others := [name for name in variables if name not in seen]:
        doubts.append(f"The student will not see {quoted(others)}.")
    if len(seen) > 1 and (both := [name for name in seen if name in checked]):
        doubts.append(f"The student will see {quoted(both)}, which a check uses too.")
    return seen, " ".join([*doubts, "If that is wrong, choose the inputs."]) if doubts else ""


def _check(table: Table, row: Row, column: str, text: str) -> Check | None:
    # A bare word such as "cost" or "similar" is far more likely a label than a check.
    names_a_check = column.startswith(_FROM_ASSERT) or (_PREFIX.match(text) and not text.isalpha())
    kind, _, value = text.partition(":") if names_a_check else ("equals", "", text)
    value = _filled(value, row, table.limits.cell_chars).strip()
    if kind == "file" or value.startswith(("file://", "package:")):
        what = f"A check is in {unopened(text if kind == 'file' else value)}"
    elif re.search(r"\{%|\{\{", value) and re.search(r"%\}|\}\}", value):
        what = f"The check “{clip(kind, 40)}” holds a template that cannot be filled in"
    elif isinstance(check := _parsed(f"{kind}: {value}"), Check):
        return check
    elif kind.removeprefix("not-") in tuple(CheckKind):
        what = f"{check} That check cannot be run"
    else:
        what = f"The check “{clip(kind, 40)}” cannot be run here"
    table.notes.add(f"{what}, and was left out", row.line)
    return None


def _filled(value: str, row: Row, longest: int) -> str:
    """Fill in each `{{name}}` with the row's own value."""
    if len(value) + sum(len(row.cells.get(n, "")) for n in _VARIABLE.findall(value)) > longest:
        raise TooLarge(f"Line {row.line}: a check has over {longest:,} characters.", field="file")
    return _VARIABLE.sub(lambda found: row.cells.get(found[1], found[0]), value)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Check | str:
    try:
        return Check.parse(text)
    except Invalid as error:
        return str(error)
