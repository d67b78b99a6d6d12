"""The text that goes into a prompt. Its format is Ax's, byte for byte."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

from playbooks.domain.bullets import Bullet, Content

TITLE = "## Context Playbook"
_BULLET = re.compile(r"^- \[[^\]\n]*\] (.*?)(?=\n- \[|\n\n### |\Z)", re.MULTILINE | re.DOTALL)
_LINE_START = re.compile(r"(?P<dash>[-*•]\s+)?(?:\[(?P<id>[^\]\n]+)\]:?\s+)?")
_OWN_ID = re.compile(r"b-[0-9a-f]{8}")


def render(content: Content) -> str:
    sections = {
        name: [bullet_line(bullet.id, bullet.content) for bullet in bullets]
        for name, bullets in content.by_section().items()
    }
    return render_lines(content.description, sections)


def render_lines(description: str, sections: Mapping[str, Sequence[str]]) -> str:
    description = description.strip()
    if not any(sections.values()) and not description:
        return ""
    head = f"{TITLE}\n{description}" if description else TITLE
    blocks = [
        f"### {name}\n" + ("\n".join(lines) or "_(empty)_") for name, lines in sections.items()
    ]
    return "\n\n".join([head, *blocks]).strip()


def bullet_line(bullet_id: str, content: str) -> str:
    return f"- [{bullet_id}] {content}"


def strip_line_start(text: str, is_id: Callable[[str], bool]) -> str:
    """The text without a leading `- ` or `[id] `, which models copy from the prompt.

    Brackets that hold no id stay, and so does the dash of a text that is itself a list.
    """
    start = _LINE_START.match(text)
    assert start is not None
    if start["id"] and (_OWN_ID.fullmatch(start["id"]) or is_id(start["id"])):
        return text[start.end() :]
    if start["dash"] and f"\n{start['dash']}" not in text:
        return text[start.end("dash") :]
    return text


def bullet_texts(rendered: str) -> list[str]:
    """The bullets' texts, as a reader of the prompt finds them."""
    return _BULLET.findall(rendered)


def bullet_tokens(bullet: Bullet) -> int:
    return estimate_tokens(bullet_line(bullet.id, bullet.content))


def estimate_tokens(text: str) -> int:
    """Four characters a token, as Ax counts: no model's tokenizer, but the same for all."""
    return math.ceil(len(text) / 4)
