"""Typed access to parsed JSON, where every refusal names its line and path."""

import json
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip
from playbooks.formats.playbook_files import json_text
from playbooks.formats.playbook_files.builder import COUNT_RULE, LARGEST_COUNT


class Node(NamedTuple):
    """A value and its place. A missing field and a null one both have the value None."""

    value: Any
    source: str
    path: json_text.Path = ()

    def where(self) -> str:
        return json_text.place(self.source, self.path)

    def wrong(self, rule: str) -> Invalid:
        if self.value is None:
            return Invalid(f"{self.where()} is missing. It {rule}.", field="file")
        found = clip(json.dumps(self.value, ensure_ascii=False), 60)
        return Invalid(f"{self.where()} {rule}, not {found}.", field="file")

    def get(self, key: str, *aliases: str) -> "Node":
        """The field, or the first of its aliases to have a value."""
        fields = self.fields()
        if aliases:
            key = next((name for name in (key, *aliases) if fields.get(name) is not None), key)
        return Node(fields.get(key), self.source, (*self.path, key))

    def fields(self) -> dict[str, Any]:
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            raise self.wrong("must be an object")
        return self.value

    def without(self, known: Collection[str]) -> dict[str, Any]:
        return {key: value for key, value in self.fields().items() if key not in known}

    def members(self) -> Iterator[tuple[str, "Node"]]:
        return ((key, self.get(key)) for key in self.fields())

    def items(self) -> Iterator["Node"]:
        if not isinstance(self.value, list | None):
            raise self.wrong("must be a list")
        for index, item in enumerate(self.value or ()):
            yield Node(item, self.source, (*self.path, index))

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.wrong("must be text")
        return self.value

    def optional_text(self) -> str | None:
        return None if self.value is None else self.text()

    def texts(self) -> tuple[str, ...] | None:
        return None if self.value is None else tuple(item.text() for item in self.items())

    def flag(self) -> bool | None:
        if not isinstance(self.value, bool | None):
            raise self.wrong("must be true or false")
        return self.value

    def tally(self) -> int | None:
        """Return a count. 3.0 passes, since data frames write whole numbers so."""
        value = self.value
        if value is None:
            return None
        if type(value) not in (int, float) or not 0 <= value <= LARGEST_COUNT or value % 1:
            raise self.wrong(COUNT_RULE)
        return int(value)

    def time(self) -> datetime | None:
        """Return a time in UTC, which is also how one without a zone is read."""
        if self.value in (None, ""):
            return None
        try:
            time = datetime.fromisoformat(self.value)
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except (TypeError, ValueError, OverflowError) as error:
            raise self.wrong("must be a time such as 2026-01-31T09:30:00Z") from error
