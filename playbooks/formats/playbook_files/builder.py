"""A document while it is being read, held to the rules that every format shares."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from playbooks.domain.documents import LONGEST_NAME, Document, Entry, Extras, Format
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.domain.text import listed, one_line

DEFAULT_SECTION = "general"
LARGEST_COUNT = 2**53  # past this, JavaScript cannot tell one whole number from the next
COUNT_RULE = f"must be a whole number from 0 to {LARGEST_COUNT:,}"

# Names a place in the file. It is called only to refuse, since finding a line in JSON is slow.
Where = Callable[[], str]


class NotAPlaybook(Invalid):
    """The file may be sound, but it holds no playbook. In a zip, such a file is passed over."""


class DocumentBuilder:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.sections: dict[str, None] = {}
        self.entries: list[Entry] = []
        self.warnings: list[str] = []

    def add_section(self, name: str, where: Where) -> str:
        """Add a section unless it exists, and return its name with single, plain spaces."""
        if name not in self.sections:
            _check_name(name, "section name", where)
            name = one_line(name)
            self.sections[name] = None
            if len(self.sections) > self.limits.bullets:
                raise TooLarge(
                    f"{where()}: the file has more sections than a playbook can have bullets.",
                    field="file",
                )
        return name

    def add(self, entry: Entry, where: Where) -> None:
        self.check_room(len(self.entries) + 1)
        if not entry.content.strip():
            raise Invalid(f"{where()}: the bullet has no text.", field="file")
        if len(entry.content) > self.limits.bullet_chars:
            raise TooLarge(
                f"{where()}: the bullet has {len(entry.content):,} characters; "
                f"the limit is {self.limits.bullet_chars:,}.",
                field="file",
            )
        if entry.id is not None:
            _check_name(entry.id, "id", where)
        section = self.add_section(entry.section, where)
        self.entries.append(entry if section == entry.section else replace(entry, section=section))

    def check_room(self, bullets: int) -> None:
        if bullets > self.limits.bullets:
            raise TooLarge(
                f"The file has more than the limit of {self.limits.bullets:,} bullets.",
                field="file",
            )

    def warn_of_lines(self, message: str, lines: Sequence[int]) -> None:
        if lines:
            label = "line" if len(lines) == 1 else "lines"
            self.warnings.append(f"{message}: {label} {listed(lines)}.")

    def finish(
        self,
        file_format: Format,
        *,
        description: str | None = None,
        extras: Extras | None = None,
        export_mark: str | None = None,
    ) -> Document:
        if not self.sections:
            message = " ".join(["The file has no bullets and no sections.", *self.warnings])
            raise NotAPlaybook(message, field="file")
        return Document(
            format=file_format,
            sections=tuple(self.sections),
            entries=tuple(self.entries),
            description=description,
            extras=extras or {},
            warnings=tuple(self.warnings),
            export_mark=export_mark or "",
        )


def at_line(number: int) -> Where:
    return partial("Line {}".format, number)


def extras_of(file_format: Format, fields: dict[str, Any]) -> Extras:
    return {file_format.value: fields} if fields else {}


def _check_name(name: str, kind: str, where: Where) -> None:
    if not name.strip():
        problem = "is empty"
    elif name.splitlines() != [name]:
        problem = "must be one line"
    elif len(name) > LONGEST_NAME:
        problem = f"has {len(name):,} characters; the limit is {LONGEST_NAME}"
    else:
        return
    raise Invalid(f"{where()}: the {kind} {problem}.", field="file")
