"""What a review form says its sender saw. A form that names no version saw the op's first."""

import re
from collections.abc import Iterable

from django.http import QueryDict

_OP = re.compile(r"(?:([0-9]{1,9}):)?([0-9]{1,18})")


def shown_version(data: QueryDict) -> int:
    text = data.get("version", "")
    return int(text[:9]) if text.isdecimal() else 1


def shown_versions(values: Iterable[str]) -> dict[int, int]:
    """Versions by op id, in the order given, from fields that hold `version:id`."""
    matches = (_OP.fullmatch(value) for value in values)
    return {int(match[2]): int(match[1] or 1) for match in matches if match}
