"""promptfoo's configuration, as the tests that promptfoo would run from it."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from playbooks.domain.text import clip, make_storable
from playbooks.formats.example_files.table import Table

_TAG = re.compile(r"\{[{%]([^{}]*)[}%]\}")


def is_test(record: dict[str, Any]) -> bool:
    return isinstance(record.get("vars"), dict) or isinstance(record.get("assert"), list)


def is_config(whole: dict[str, Any]) -> bool:
    return any(isinstance(test, dict) and is_test(test) for test in part(whole, "tests", list))


def tests_of(config: dict[str, Any], table: Table) -> list[Any]:
    """A configuration's tests, each with the variables, checks and options of its `defaultTest`."""
    if isinstance(reference := config.get("defaultTest"), str):
        table.notes.add(f"Every test lacks what “defaultTest” has in {unopened(reference)}.")
    if config.get("scenarios"):
        table.notes.add("promptfoo's “scenarios” were left out.")
    table.prompt_variables = _prompt_variables(config.get("prompts"))
    default = part(config, "defaultTest", dict)
    return [
        _merged(default, test) if isinstance(test, dict) and (default or is_test(test)) else test
        for test in config["tests"]
    ]


def expanded(test: dict[str, Any], line: int, table: Table) -> Iterator[dict[str, Any]]:
    """One test for each combination of the variables that are lists of texts."""
    if isinstance(reference := test.get("vars"), str):
        table.notes.add(f"Left out a test whose variables are in {unopened(reference)}", line)
        return
    variables = part(test, "vars", dict)
    options = dict(part(test, "options", dict))
    is_off = options.pop("disableVarExpansion", None) in (True, "true")
    choices = (
        value
        if isinstance(value, list) and value and type(value[0]) is str and not is_off
        else [value]
        for value in variables.values()
    )
    for values in itertools.product(*choices):
        yield test | {"vars": dict(zip(variables, values, strict=True)), "options": options}


def variables_in(template: str) -> set[str]:
    """The names within its {{ }} and {% %}."""
    return {name for tag in _TAG.findall(template) for name in re.findall(r"\w+", tag)}


def unopened(reference: str) -> str:
    return f"{make_storable(clip(reference, 80))}, which is never opened"


def part(mapping: dict[str, Any], name: str, kind: type) -> Any:
    return value if isinstance(value := mapping.get(name), kind) else kind()


def _merged(default: dict[str, Any], test: dict[str, Any]) -> dict[str, Any]:
    merged = default | test
    merged["assert"] = part(default, "assert", list) + part(test, "assert", list)
    for name in ("vars", "options"):
        if not isinstance(test.get(name), str):
            merged[name] = part(default, name, dict) | part(test, name, dict)
    return merged


def _prompt_variables(prompts: Any) -> set[str]:
    """Return the prompts' variables, or none unless every prompt is written out."""
    listed = prompts if isinstance(prompts, list) else [prompts]
    texts = (p.get("raw") if isinstance(p, dict) else p for p in listed)
    used = [variables_in(text) if isinstance(text, str) else set() for text in texts]
    return set().union(*used) if all(used) else set()
