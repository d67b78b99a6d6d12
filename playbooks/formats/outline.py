"""The text in which a section or a whole playbook is edited.

    ### section
    - [id] A bullet, whose further lines
      are indented.
    - A new bullet has no id.

It reads like the prompt, but indents further lines, so any text comes back exactly as it went out.
"""

import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.errors import Invalid
from playbooks.domain.text import clean_name, clean_paragraph

_HEADING = re.compile(r"#{1,6}\s+(.*)")
_ITEM = re.compile(r"[-*]\s+(.*)")
_LOOKS_LIKE_ID = re.compile(r"\[(b-[0-9a-f]+)\]\s")


@dataclass
class _Item:
    line: int
    section: str
    text: str


def write(content: Content) -> str:
    def item(bullet: Bullet) -> str:
        return f"- [{bullet.id}] " + clean_paragraph(bullet.content).replace("\n", "\n  ")

    sections = content.by_section().items()
    return "\n\n".join("\n".join([f"### {name}", *map(item, items)]) for name, items in sections)


def read(
    text: str, shown: Content, new_id: Callable[[str], str], others: Mapping[str, str] | None = None
) -> tuple[Content, dict[str, int]]:
    """What `shown` has been edited into, and the line on which each of its bullets starts.

    `others` says, for each of the playbook's other ids, why a line cannot have it.
    """
    sections, items = _parse(text)
    known = shown.by_id()
    bullets = []
    lines: dict[str, int] = {}
    for item in items:
        key, content = _split_id(item, known, others or {})
        if key in lines:
            raise _at(item.line, f"bullet {key} is also on line {lines[key]}. Remove one id.")
        if not content:
            raise _at(item.line, "this bullet is empty.")
        if key is None:
            bullet = Bullet(new_id(content), item.section, content)
        else:
            was = known[key]
            untouched = content == clean_paragraph(was.content)
            bullet = replace(
                was, section=item.section, content=was.content if untouched else content
            )
        bullets.append(bullet)
        lines[bullet.id] = item.line
    return Content(shown.description, tuple(sections), tuple(bullets)), lines


def _parse(text: str) -> tuple[dict[str, None], list[_Item]]:
    sections: dict[str, None] = {}
    items: list[_Item] = []
    section, current = "", None
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if heading := _HEADING.fullmatch(line):
            try:
                section, current = clean_name(heading[1], field="section"), None
            except Invalid as error:
                raise _at(number, str(error)) from error
            sections[section] = None
        elif (item := _ITEM.fullmatch(line)) and section:
            current = _Item(number, section, item[1])
            items.append(current)
        elif current and (line.startswith("  ") or not line.strip()):
            current.text += "\n" + line.removeprefix("  ")
        elif line.strip():
            start = "“- ” for a bullet, or two spaces to go on with one" if section else "“### ”"
            raise _at(number, f"start it with {start}.")
    return sections, items


def _split_id(
    item: _Item, known: Container[str], others: Mapping[str, str]
) -> tuple[str | None, str]:
    """Return an item's id and text. An id may hold brackets, so each closing one is tried."""
    if item.text.startswith("["):
        keys = [item.text[1 : bracket.start()] for bracket in re.finditer(r"\]", item.text[:300])]
        for key in keys:
            if key in known:
                return key, clean_paragraph(item.text[len(key) + 2 :])
        for key in keys:
            if key in others:
                raise _at(item.line, f"bullet {key} {others[key]} A new bullet needs no id.")
    if stray := _LOOKS_LIKE_ID.match(item.text):
        raise _at(item.line, f"there is no bullet {stray[1]} here. A new bullet needs no id.")
    return None, clean_paragraph(item.text)


def _at(line: int, message: str) -> Invalid:
    return Invalid(f"Line {line}: {message}", field="text")
