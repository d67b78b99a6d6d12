"""An instruction's `{{variables}}`, which each input fills in."""

import re
from collections.abc import Collection, Mapping

from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip

# A name is words, parted by single spaces, dots or hyphens. So `{{"a": 1}}` is no variable.
_VARIABLE = re.compile(r"(?P<escape>\\?)\{\{ *(?P<name>\w+(?:[ .-]\w+)*) *\}\}")


def variables(instruction: str) -> list[str]:
    """Return the names in order of first use. A backslash before the braces makes them text."""
    found = (match["name"] for match in _VARIABLE.finditer(instruction) if not match["escape"])
    return list(dict.fromkeys(found))


def filled(instruction: str, inputs: Mapping[str, str]) -> str:
    """Put in each variable's input, in one pass: braces within an input stay as they are.

    A variable that has no input stays too. `require_inputs` refuses that beforehand.
    """

    def value(match: re.Match[str]) -> str:
        return match[0][1:] if match["escape"] else inputs.get(match["name"], match[0])

    return _VARIABLE.sub(value, instruction)


def require_inputs(instruction: str, names: Collection[str], *, field: str) -> None:
    """Raise Invalid if the instruction has a variable that is not among the inputs' names."""
    if missing := [name for name in variables(instruction) if name not in names]:
        variable = f"{{{{{clip(missing[0], 80)}}}}}"
        raise Invalid(
            f"The instruction has the variable {variable}, but there is no such input. The inputs "
            f"are: {clip(', '.join(names), 300) or 'none'}. For plain text, write \\{variable}.",
            field=field,
        )
