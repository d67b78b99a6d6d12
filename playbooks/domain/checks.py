"""What a row asks of an answer when that is not plain equality, as promptfoo's rows do."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from playbooks.domain import patterns
from playbooks.domain.answers import STANDARD_JSON, json_values
from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip


class CheckKind(StrEnum):
    EQUALS = "equals"
    STARTS_WITH = "starts-with"
    CONTAINS = "contains"
    CONTAINS_ANY = "contains-any"
    CONTAINS_ALL = "contains-all"
    ICONTAINS = "icontains"
    ICONTAINS_ANY = "icontains-any"
    ICONTAINS_ALL = "icontains-all"
    REGEX = "regex"
    IS_JSON = "is-json"
    CONTAINS_JSON = "contains-json"
    LLM_RUBRIC = "llm-rubric"


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    value: str = ""  # for the -any and -all kinds, a list as one line of CSV
    negated: bool = False

    @classmethod
    def parse(cls, text: str) -> "Check":
        """The reverse of `str`. Refuses a check that could not be run."""
        name, _, value = (part.strip() for part in text.partition(":"))
        try:
            check = cls(CheckKind(name.removeprefix("not-")), value, name.startswith("not-"))
        except ValueError:
            raise Invalid(
                f"“{clip(name, 40)}” is not a check. Use one of {', '.join(CheckKind)}.",
                field="checks",
            ) from None
        if check.kind in (CheckKind.IS_JSON, CheckKind.CONTAINS_JSON):
            if value:
                raise Invalid(f"“{name}” cannot take a schema.", field="checks")
        elif not value or not check._terms():
            raise Invalid(f"“{name}” needs a value after a colon.", field="checks")
        if check.kind is CheckKind.REGEX:
            patterns.compiled(value)
        return check

    def __str__(self) -> str:
        name = f"{'not-' if self.negated else ''}{self.kind}"
        return f"{name}: {self.value}" if self.value else name

    @property
    def needs_judge(self) -> bool:
        return self.kind is CheckKind.LLM_RUBRIC

    def passes(self, output: str) -> bool:
        """Run a check that needs no judge."""
        assert not self.needs_judge
        return self._holds(output) != self.negated

    def _holds(self, output: str) -> bool:
        match self.kind:
            case CheckKind.EQUALS:
                wanted = _json(self.value) if self.value.startswith(("{", "[")) else None
                return _json(output) == wanted if wanted else output.strip() == self.value
            case CheckKind.STARTS_WITH:
                return output.lstrip().startswith(self.value)
            case CheckKind.REGEX:
                return patterns.search(self.value, output) is not None
            case CheckKind.IS_JSON:
                return _json(output) is not None
            case CheckKind.CONTAINS_JSON:
                return next(json_values(output, anywhere=True), None) is not None
        terms = self._terms()
        if self.kind.startswith("icontains"):
            output, terms = output.casefold(), [term.casefold() for term in terms]
        return (any if self.kind.endswith("-any") else all)(term in output for term in terms)

    def _terms(self) -> list[str]:
        if not self.kind.endswith(("-any", "-all")):
            return [self.value]
        rows = csv.reader(self.value.splitlines(keepends=True), skipinitialspace=True)
        return [term.strip() for row in rows for term in row if term.strip()]


def as_list(terms: Iterable[str]) -> str:
    """The value of an -any or -all check."""
    return ", ".join(
        '"' + term.replace('"', '""') + '"' if re.search('[,"\n]', term) else term for term in terms
    )


def described(checks: Iterable[Check]) -> str:
    """What stands as the expected answer of an example that has checks."""
    return "\n".join(map(str, checks))


def _json(text: str) -> tuple[Any] | None:
    """The value in a tuple, since `null` is JSON too."""
    try:
        return (STANDARD_JSON.decode(text),)
    except (ValueError, RecursionError):
        return None
