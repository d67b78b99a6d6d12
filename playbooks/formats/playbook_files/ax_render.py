"""The Markdown that Ax, and our own prompts, render.

It is read by line: a bullet's further lines are not indented, so CommonMark would split them off.
"""

import re

from playbooks.domain.documents import Document, Entry, Format
from playbooks.formats.playbook_files import markup
from playbooks.formats.playbook_files.draft import Draft, at_line

_TITLE = re.compile(r"\s*## Context Playbook[ \t]*\n")
_SECTION = re.compile(r"^### +(\S.*)", re.MULTILINE)
_BULLET = re.compile(r"- \[(?![ xX]\])(.+?)\] (.*)")
_FIRST_BULLET = re.compile(r"^- \[", re.MULTILINE)


def recognises(text: str) -> bool:
    """True if the title is Ax's, and each section opens as Ax would write it."""
    if not _TITLE.match(text):
        return False
    description, *parts = _SECTION.split(text)
    openings = (body.lstrip().partition("\n")[0] for body in parts[1::2])
    return (
        bool(parts)
        and not _FIRST_BULLET.search(description)
        and any(_BULLET.match(line) or line.strip() == markup.EMPTY_SECTION for line in openings)
    )


def read(text: str, draft: Draft) -> Document:
    description: list[str] = []
    bullets: list[tuple[int, str, str | None, list[str]]] = []
    left_out: list[int] = []
    section, previous, has_list = None, "", False
    current: list[str] | None = description
    for number, line in enumerate(text.split("\n"), start=1):
        if (heading := _SECTION.match(line)) and (section is None or not previous.strip()):
            section, current = heading[1].strip(), None
            draft.add_section(section, at_line(number))
        elif section and (bullet := _BULLET.match(line)):
            current, has_list = [bullet[2]], False
            bullets.append((number, section, bullet[1], current))
        elif section and line.startswith("- ") and not (current and has_list):
            current = [line[2:]]  # no colon announced a list, so someone added a rule by hand
            bullets.append((number, section, None, current))
        elif current is not None:
            current.append(line)
        elif line.strip() not in ("", markup.EMPTY_SECTION):
            left_out.append(number)
        draft.check_room(len(bullets))
        previous, has_list = line, has_list or line.rstrip().endswith((":", "："))
    for number, name, bullet_id, lines in bullets:
        entry = Entry(section=name, content="\n".join(lines).strip(), id=bullet_id)
        draft.add(entry, at_line(number))
    draft.warn_of_lines("Text that belongs to no bullet was left out", left_out)
    under_title = _TITLE.sub("", "\n".join(description) + "\n", count=1).strip()
    return draft.finish(Format.MARKDOWN, description=under_title or None)
