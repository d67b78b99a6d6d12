"""An instruction's `{{variables}}`, filled in as the server does it in a job."""

import json
import re
from collections.abc import Mapping
from typing import Any

_VARIABLE = re.compile(r"(?P<escape>\\?)\{\{ *(?P<name>\w+(?:[ .-]\w+)*) *\}\}")


def filled(instruction: str, inputs: Mapping[str, Any]) -> str:
    """Put in each variable's input, in one pass. One that is no string goes in as JSON."""

    def value(match: re.Match[str]) -> str:
        if match["escape"]:
            return match[0][1:]
        if match["name"] not in inputs:
            given = ", ".join(map(str, inputs)) or "none"
            raise ValueError(f"The instruction needs the input {match[0]}. Given: {given}.")
        given = inputs[match["name"]]
        return (
            given if isinstance(given, str) else json.dumps(given, ensure_ascii=False, default=str)
        )

    return _VARIABLE.sub(value, instruction)
