from collections.abc import Iterable
from enum import StrEnum
from typing import Any

import pgtrigger


def choices(members: Iterable[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.value) for member in members]


def append_only() -> list[Any]:
    """Triggers by which the database itself refuses to change or delete a row."""
    return [pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)]
