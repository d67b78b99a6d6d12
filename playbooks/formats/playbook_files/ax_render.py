"""The Markdown that Ax, and our own prompts, render.

It is read by line: a bullet's further lines are not indented, so CommonMark would split them off.
"""

import re

from playbooks.domain.documents import Document, Entry, Format
from playbooks.formats.playbook_files import markup
from playbooks.formats.playbook_files.builder import DocumentBuilder, at_line

_TITLE = re.compile(r"\s*##\sContext\sPlaybook[^\S\n]*\n")
_SECTION = re.compile(r"^###[^\S\n]+(\S.*)", re.MULTILINE)
_BULLET = re.compile(r"[-*+]\s\[(?![ xX]\])((?:(?!\]\().)+?)\]\s(.*)")
_ITEM = re.compile(r"[-*+]\s")


def recognises(text: str) -> bool:
    """True if the title is Ax's, and a section opens as Ax would write it."""
    if not _TITLE.match(text):
        return False
    description, *parts = _SECTION.split(text)
    if any(map(_BULLET.match, description.split("\n"))):
        return False
    openings = (body.lstrip().partition("\n")[0] for body in parts[1::2])
    return any(map(_opens_section, openings))


def read(text: str, builder: DocumentBuilder) -> Document:
    description: list[str] = []
    bullets: list[tuple[int, str, str | None, list[str]]] = []
    left_out: list[int] = []
    joined: list[int] = []
    section, has_list = None, False
    current: list[str] | None = description
    lines = ["", *text.split("\n"), ""]  # padded, so that an index is a line's number
    for number, line in enumerate(lines[1:-1], start=1):
        apart, heading = not lines[number - 1].strip(), _SECTION.match(line)
        if heading and (apart or not section or _opens_section(lines[number + 1])):
            section, current = heading[1].strip(), None
            builder.add_section(section, at_line(number))
        elif section and (bullet := _BULLET.match(line)):
            current, has_list = [bullet[2]], False
            bullets.append((number, section, bullet[1], current))
        elif section and _ITEM.match(line) and not (current and has_list):
            current = [line[2:]]  # no colon announced a list, so someone added a rule by hand
            bullets.append((number, section, None, current))
        elif current is not None:
            current.append(line)
            if section and apart and line.strip():
                joined.append(number)
        elif line.strip() not in ("", markup.EMPTY_SECTION):
            left_out.append(number)
        builder.check_room(len(bullets))
        has_list = has_list or line.rstrip().endswith((":", "："))
    for number, name, bullet_id, parts in bullets:
        entry = Entry(section=name, content="\n".join(parts).strip(), id=bullet_id)
        builder.add(entry, at_line(number))
    builder.warn_of_lines(markup.LEFT_OUT, left_out)
    builder.warn_of_lines(markup.JOINED, joined)
    under_title = _TITLE.sub("", "\n".join(description) + "\n", count=1).strip()
    return builder.finish(Format.MARKDOWN, description=under_title or None)


def _opens_section(line: str) -> bool:
    return bool(_BULLET.match(line)) or line.strip() == markup.EMPTY_SECTION
