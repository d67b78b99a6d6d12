"""A JSON answer as one control for each field, so that nobody has to type JSON."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from playbooks.domain.answers import as_json, json_values
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import clean_value
from playbooks.domain.runs import as_text

MOST_CONTROLS, MOST_OPTIONS, DEEPEST = 60, 50, 4
Path = tuple[str, ...]
Kind = Literal["text", "number", "boolean", "list", "json"]


@dataclass(frozen=True)
class Control:
    path: Path
    kind: Kind
    value: Any
    options: tuple[str, ...]  # what other answers have here

    @property
    def name(self) -> str:
        return "field" + json.dumps(self.path)

    @property
    def label(self) -> str:
        return " › ".join(self.path)

    @property
    def text(self) -> str:
        if self.kind == "list":
            return "\n".join(self.value or ())
        is_json = self.kind == "json" and self.value is not None
        return (
            json.dumps(self.value, ensure_ascii=False, indent=2) if is_json else as_text(self.value)
        )

    @property
    def is_long(self) -> bool:
        return self.kind in ("list", "json") or "\n" in self.text or len(self.text) > 100

    def read(self, typed: str) -> Any:
        """Return the typed text as a value of the field's kind. Raises Invalid if it is none."""
        if (typed := clean_value(typed)) == clean_value(self.text):
            return self.value
        if self.kind == "list":
            return [line.strip() for line in typed.splitlines() if line.strip()]
        if self.kind == "text" or not typed:
            return typed or None
        try:
            value = json.loads(typed)
        except (ValueError, RecursionError):
            value = None
        if value is None or (self.kind != "json" and _kind(value) != self.kind):
            wanted = {"number": "a number, such as 12.5", "boolean": "yes or no"}
            raise Invalid(f"“{self.label}” must be {wanted.get(self.kind, 'valid JSON')}.")
        return value


def controls_for(output: str, others: Sequence[str]) -> list[Control]:
    """Return a control for each field of the output, and for each that most other answers have.

    There are none unless the output is a JSON object, or all the other answers are.
    """
    objects = [value for value in map(as_json, others) if isinstance(value, dict)]
    if not (isinstance(as_json(output), dict) or (objects and len(objects) == len(others))):
        return []
    own = dict(_leaves(_object_in(output)))
    seen: dict[Path, list[Any]] = {path: [] for path in own}
    for path, value in (leaf for one in objects for leaf in _leaves(one)):
        seen.setdefault(path, []).append(value)
    paths = [path for path in seen if path in own or 2 * len(seen[path]) > len(objects)]
    paths = [p for p in paths if not any(p != q and p == q[: len(p)] for q in paths)]
    controls = [_control(path, own.get(path), seen[path]) for path in paths[: MOST_CONTROLS + 1]]
    return controls if len(controls) <= MOST_CONTROLS else []


def answer_from(output: str, controls: Sequence[Control], typed: Mapping[str, str]) -> str:
    """Return the output's object with what was typed into its controls."""
    answer = _object_in(output)
    for control in controls:
        if control.name in typed and (value := control.read(typed[control.name])) != control.value:
            inner = answer
            for name in control.path[:-1]:
                if not isinstance(inner.get(name), dict):
                    inner[name] = {}
                inner = inner[name]
            inner[control.path[-1]] = value
    return json.dumps(answer, ensure_ascii=False) if answer else ""


def _object_in(output: str) -> dict[str, Any]:
    if isinstance(whole := as_json(output), dict):
        return whole
    return next((v for v in reversed(list(json_values(output))) if isinstance(v, dict)), {})


def _leaves(value: dict[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, item in value.items():
        if isinstance(item, dict) and item and len(above) < DEEPEST:
            yield from _leaves(item, (*above, name))
        else:
            yield (*above, name), item


def _control(path: Path, value: Any, others: Sequence[Any]) -> Control:
    kind = _kind(next((one for one in (value, *others) if one not in (None, [])), value))
    texts = sorted({one for one in others if isinstance(one, str) and one and "\n" not in one})
    return Control(path, kind, value, tuple(texts[:MOST_OPTIONS]) if kind == "text" else ())


def _kind(value: Any) -> Kind:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return "number"
    if isinstance(value, list) and all(isinstance(v, str) and "\n" not in v for v in value):
        return "list"
    return "text" if value is None or isinstance(value, str) else "json"
