"""promptfoo's tests. A check that is code or a reference is named, and never run or opened."""

import re
from functools import lru_cache
from typing import Any

from playbooks.domain.checks import Check, CheckKind, as_list, described
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.text import clip
from playbooks.formats.example_files.json_values import as_cell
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


def is_test(record: dict[str, Any]) -> bool:
    return isinstance(record.get("vars"), dict) or isinstance(record.get("assert"), list)


def tests_of(config: dict[str, Any]) -> list[Any]:
    """A configuration's tests, each with the variables and checks of its `defaultTest`."""
    default = _part(config, "defaultTest", dict)
    return [
        test
        | {
            "vars": _part(default, "vars", dict) | _part(test, "vars", dict),
            "assert": _part(default, "assert", list) + _part(test, "assert", list),
        }
        if isinstance(test, dict) and (default or is_test(test))
        else test
        for test in config["tests"]
    ]


def flattened(test: dict[str, Any], depth: int) -> dict[str, Any]:
    """A test from YAML or JSON, as the row that it would be in CSV."""
    fields = dict(_part(test, "vars", dict))
    fields |= {f"__{name}": test[name] for name in ("threshold", "options") if name in test}
    for number, item in enumerate(_part(test, "assert", list), 1):
        item = item if isinstance(item, dict) else {}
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
        if any(row.cells.get(name, "").startswith("file://") for name in inputs):
            row.fault = "an input in another file, which is never opened"
        for name in _NOT_APPLIED:
            if row.cells.get(name):
                table.notes.add(f"promptfoo's “{name[2:]}” is not applied", row.line)
    table.columns = [*inputs, EXPECTED]
    table.dictated = Columns(inputs, (EXPECTED,))
    table.format = f"promptfoo {table.format}"


def _check(table: Table, row: Row, column: str, text: str) -> Check | None:
    # A bare word such as "cost" or "similar" is far more likely a label than a check.
    names_a_check = column.startswith(_FROM_ASSERT) or (_PREFIX.match(text) and not text.isalpha())
    kind, _, value = text.partition(":") if names_a_check else ("equals", "", text)
    value = _filled(value, row, table.limits.cell_chars).strip()
    if kind == "file" or value.startswith(("file://", "package:")):
        what = "A check in another file (file://) is never opened"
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
    """With the row's own value for each `{{name}}`."""
    if len(value) + sum(len(row.cells.get(n, "")) for n in _VARIABLE.findall(value)) > longest:
        raise TooLarge(f"Line {row.line}: a check has over {longest:,} characters.", field="file")
    return _VARIABLE.sub(lambda found: row.cells.get(found[1], found[0]), value)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Check | str:
    try:
        return Check.parse(text)
    except Invalid as error:
        return str(error)


def _part(mapping: dict[str, Any], name: str, kind: type) -> Any:
    return value if isinstance(value := mapping.get(name), kind) else kind()
