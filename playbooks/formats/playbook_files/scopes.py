"""When a rule file applies, as its front matter tells Cursor, Copilot, Claude Code and others.

It is read by line, as those tools do: Cursor's own `globs: *.py` is not valid YAML.
"""

import re

from playbooks.domain.text import one_line

_FIELD = re.compile(r"""^["']?([\w-]+)["']? ?[:=](.*(?:\n(?:[ \t]|- |\]).*)*)""", re.MULTILINE)
_GLOB = re.compile(r"""(?:\{[^{}\n]*\}|[^,\n"'])+""")
_FILE_FIELDS = ("globs", "applyto", "paths", "filematchpattern")
_EVERY_FILE = {"*", "**", "**/*", "**/**", "**/*.*"}


def scope_in(front_matter: str) -> str:
    """Return a heading that says when the rules apply, or "" if they always do."""
    fields = {
        name.casefold(): re.sub(r"(?m)\s#\s.*", "", value).strip()
        for name, value in _FIELD.findall(front_matter)
    }
    always = fields.get("alwaysapply", "").casefold()
    if always == "true" or fields.get("trigger") == "always_on":
        return ""
    globs = [glob for name in _FILE_FIELDS for glob in _globs(fields.get(name, ""))]
    if globs:
        is_everywhere = not _EVERY_FILE.isdisjoint(globs)
        return "" if is_everywhere else f"Only for files matching {', '.join(globs)}"
    occasion = one_line(fields.get("description", "").lstrip(">|-")).strip("\"'")
    is_on_request = always == "false" or fields.get("trigger") == "model_decision"
    return f"Only where this applies: {occasion}" if occasion and is_on_request else ""


def _globs(value: str) -> list[str]:
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    found = (glob.strip() for glob in _GLOB.findall(re.sub(r"(?m)^\s*- ", "", value)))
    return [glob for glob in found if glob not in ("", "null", "~")]
