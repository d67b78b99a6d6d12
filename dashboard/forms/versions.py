"""What a form says its sender saw. Unlike the API, a form cannot leave that open."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from pydantic import TypeAdapter, ValidationError

from dashboard.forms.base import Form
from playbooks.domain.versions import Change, Outdated, Version

Values = list[str]  # of one field, as a browser sends them

_OP = re.compile(r"(?:([0-9]{1,9}):)?([0-9]{1,18})")
_SHOWN = TypeAdapter(dict[str, Values])


def posted_version(data: QueryDict) -> str:
    """Return the form's version. A missing one is empty, which matches nothing."""
    return data.get("version", "")


def shown_version(data: QueryDict) -> int:
    """Return a counted version. A form that names none saw the first."""
    text = data.get("version", "")
    return int(text[:9]) if text.isdecimal() else 1


def shown_decision(data: QueryDict) -> UUID:
    """Return the id of the decision that an Undo names. A missing one matches none."""
    try:
        return UUID(posted_version(data))
    except ValueError:
        return UUID(int=0)


def shown_versions(values: Iterable[str]) -> dict[int, int]:
    """Versions by op id, in the order given, from fields that hold `version:id`."""
    matches = (_OP.fullmatch(value) for value in values)
    return {int(match[2]): int(match[1] or 1) for match in matches if match}


class VersionedForm(Form):
    """Edits something that a teammate may change meanwhile. `forms/_version.html` goes in it.

    `initial` and `version` are of the thing as it is now. When a service finds the posted version
    outdated, the form lists what changed, takes the new values into the fields that were not
    retyped, and can be sent again.
    """

    def __init__(self, *args: Any, version: Version, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._current_version = str(version)

    @property
    def version(self) -> str:
        """The version that the sender saw."""
        return self.data.get("version", "") if self.is_bound else self._current_version

    @property
    def shown(self) -> str:
        """The fields' values at that version, as JSON."""
        if self.is_bound:
            return str(self.data.get("shown", ""))
        return json.dumps(self._current(), ensure_ascii=False)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        with super().showing_refusals():
            try:
                yield
            except Outdated as error:
                self.refusal = error
                self.catch_up()

    def catch_up(self) -> None:
        """Move the form to the current version, keeping what was typed."""
        try:
            shown = _SHOWN.validate_json(self.shown)
        except ValidationError:
            shown = {}
        current, changes = self._current(), []
        data = QueryDict(mutable=True)
        data.update(self.data)
        for name, now in current.items():
            typed = _values(self[name].data)
            if (was := shown.get(name, []) if shown else typed) == now:
                continue
            kept = self.merged(name, was, typed, now) if shown else typed
            data.setlist(name, kept)
            note = "" if kept == now else "Saving replaces this with what the form holds."
            field = self[name]
            changes.append(Change(str(field.label), _worded(field, was), _worded(field, now), note))
        data["version"] = self._current_version
        data["shown"] = json.dumps(current, ensure_ascii=False)
        self.data = data
        self.outdated = Outdated(
            "Nothing was changed: someone has saved this since you opened it. "
            "The form now holds their changes and yours. Check it, and send it again.",
            changes,
        )

    def merged(self, name: str, was: Values, typed: Values, now: Values) -> Values:
        """Return what a field that someone else has changed is to hold."""
        return now if typed == was else typed

    def _current(self) -> dict[str, Values]:
        return {field.name: _values(field.initial) for field in self.visible_fields()}


def _values(value: object) -> Values:
    if isinstance(value, list | tuple):
        return sorted(map(str, value))
    if value is None or value is False or value == "":
        return []
    return ["on" if value is True else str(value).replace("\r\n", "\n")]


def _worded(field: forms.BoundField, values: Values) -> str:
    if isinstance(field.field, forms.BooleanField):
        return "on" if values else "off"
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
    return ", ".join(labels.get(value, value) for value in values or [""])
