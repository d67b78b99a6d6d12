"""What a check found, for a terminal and as Markdown. Examples and answers stay text in both."""

import re
from collections.abc import Iterator
from typing import Any

from playbook_desk_client._values import clipped

VERDICTS = {True: "Passed", False: "Failed", None: "Could not tell"}
CASES_PRINTED = 10  # of each kind; Markdown has all that the server kept
CASE_CHARS = 200
BUILTIN = "The student is builtin, which is no language model."


def as_text(job: Any, live: str) -> str:
    result = job["result"]
    lines = [f"{VERDICTS[result['passed']]}. {result['summary']} {result['advice']}".strip()]
    if found := result["check"]:
        lines += _scores(result, one_line(live))
        for title, count, cases in _groups(found):
            lines += ["", f"{title} {count:,}:"]
            for case in cases[:CASES_PRINTED]:
                lines.append(f"  line {case['line']}: {_short(case['input'])}")
                lines += [f"    {name + ':':9} {_short(text)}" for name, text in _answers(case)]
            if count > CASES_PRINTED:
                lines.append(f"  and {count - CASES_PRINTED:,} more")
    return "\n".join(lines)


def as_markdown(job: Any, name: str, live: str) -> str:
    result = job["result"]
    lines = [f"### {VERDICTS[result['passed']]}: {_code(name)}", ""]
    lines += [f"{result['summary']} {result['advice']}".strip(), ""]
    if found := result["check"]:
        lines += [" ".join(_scores(result, _code(live))), ""]
        for title, count, cases in _groups(found):
            opened = " open" if title == "Broke" else ""
            lines += [f"<details{opened}><summary>{title} {count:,}</summary>", ""]
            for case in cases:
                answers = ", ".join(f"{name} {_code(text)}" for name, text in _answers(case))
                lines += [f"- Line {case['line']}: {_code(case['input'])}", f"  - {answers}"]
            if count > len(cases):
                lines.append(f"- And {count - len(cases):,} more")
            lines += ["", "</details>", ""]
    return "\n".join([*lines, f"[Job {job['id']}](<{job['url']}>), on {_code(job['dataset'])}", ""])


def failure_as_markdown(name: str, cause: str) -> str:
    return f"### {VERDICTS[None]}: {_code(name)}\n\n{_code(cause, 1000)}\n"


def one_line(text: str) -> str:
    """Return the text without what a terminal or a CI runner would take for a command."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return re.sub(r"##(?=\w*\[)", "## ", " ".join(printable.split()))


def _scores(result: Any, live: str) -> list[str]:
    found, change = result["check"], result["change"]
    low, high = (100 * change[end] for end in ("low", "high"))
    lines = [
        f"Live ({live}) scores {found['before']:.1%}, and the file {found['after']:.1%}.",
        f"The change is between {low:+.1f} and {high:+.1f} points (95% interval).",
    ]
    return [*lines, BUILTIN] if found["builtin"] else lines


def _groups(found: Any) -> Iterator[tuple[str, int, list[Any]]]:
    for title, is_fixed in (("Broke", False), ("Fixed", True)):
        if count := found[title.lower()]:
            yield title, count, [case for case in found["cases"] if case["fixed"] is is_fixed]


def _answers(case: Any) -> list[tuple[str, str]]:
    live, file = (case[side][0]["output"] for side in ("before", "after"))
    return [("expected", case["expected"]), ("live", live), ("file", file)]


def _short(text: str, length: int = CASE_CHARS) -> str:
    return clipped(one_line(text), length) or "(nothing)"


def _code(text: str, length: int = CASE_CHARS) -> str:
    """Return a code span, in which no link, mention or tag is live."""
    text = _short(text, length)
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence, padding = "`" * (longest + 1), " " if longest else ""
    return f"{fence}{padding}{text}{padding}{fence}"
