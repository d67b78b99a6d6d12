"""The text that goes into a prompt. Its format is Ax's, byte for byte."""

import math
import re

from playbooks.domain.bullets import Bullet, Content

_BULLET = re.compile(r"^- \[[^\]\n]*\] (.*?)(?=\n- \[|\n\n### |\Z)", re.MULTILINE | re.DOTALL)


def render(content: Content) -> str:
    description = content.description.strip()
    if not content.bullets and not description:
        return ""
    head = f"## Context Playbook\n{description}" if description else "## Context Playbook"
    sections = [
        f"### {name}\n" + ("\n".join(map(bullet_line, bullets)) or "_(empty)_")
        for name, bullets in content.by_section().items()
    ]
    return "\n\n".join([head, *sections]).strip()


def bullet_line(bullet: Bullet) -> str:
    return f"- [{bullet.id}] {bullet.content}"


def bullet_texts(rendered: str) -> list[str]:
    """The bullets' texts, as a reader of the prompt finds them."""
    return _BULLET.findall(rendered)


def bullet_tokens(bullet: Bullet) -> int:
    return estimate_tokens(bullet_line(bullet))


def estimate_tokens(text: str) -> int:
    """Four characters a token, as Ax counts: no model's tokenizer, but the same for all."""
    return math.ceil(len(text) / 4)
