"""From an upload to its documents. The content decides the format, never the file's name."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import Limits
from playbooks.domain.text import make_storable
from playbooks.formats.decoding import decode
from playbooks.formats.playbook_files import (
    ace,
    archive,
    ax,
    ax_render,
    delia,
    json_text,
    markdown,
    markup,
    native,
    skillbook,
)
from playbooks.formats.playbook_files.builder import DEFAULT_SECTION, DocumentBuilder, NotAPlaybook
from playbooks.formats.playbook_files.json_node import Node
from playbooks.formats.playbook_files.scopes import scope_in
from playbooks.formats.sizes import check_json_values, check_size

# The order matters: Delia's `bullets` is also in a native file, Ax's `sections` in a skillbook.
_JSON_FORMATS = (
    (native.recognises, native.read),
    (skillbook.recognises, skillbook.read),
    (delia.recognises, delia.read),
    (ax.recognises, ax.read),
)
_OPENING_FENCE = re.compile(r"(`{3,})(?:json|markdown|md|text|txt|plaintext)?\s*", re.IGNORECASE)


def read_playbooks(
    data: bytes, file_name: str, limits: Limits, encoding: str = ""
) -> list[Document]:
    """One document for a file, or one for each playbook file in a zip.

    Raises Invalid for a wrong value, naming its line, and TooLarge past a limit. No quality gate
    applies, and repeated ids and texts are all kept.
    """
    check_size(len(data), limits)
    if archive.recognises(data):
        return archive.read(data, limits, partial(_read_file, encoding=encoding))
    return [_read_file(data, file_name, limits, encoding)]


def _read_file(data: bytes, file_name: str, limits: Limits, encoding: str) -> Document:
    builder = DocumentBuilder(limits)
    text, builder.warnings = decode(
        data, save_as="JSON, Markdown or plain text", compose=False, encoding=encoding
    )
    if not text.strip():
        raise NotAPlaybook("The file is empty.", field="file")
    text = _unfenced(text)
    document = (
        _read_json(text, builder) if json_text.recognises(text) else _read_text(text, builder)
    )
    stem = PureWindowsPath(file_name).stem  # it parts a path at either kind of slash
    return replace(document, name=document.name or make_storable(stem))


def _unfenced(text: str) -> str:
    """Remove a code fence round the whole file, as a chat leaves it. Lines keep their numbers."""
    first, _, rest = text.strip().partition("\n")
    body, _, last = rest.rpartition("\n")
    opening = _OPENING_FENCE.fullmatch(first)
    if opening and last == opening[1] and f"\n{last}" not in body:
        return "\n" * (text.count("\n", 0, text.index(first)) + 1) + body
    return text


def _read_json(text: str, builder: DocumentBuilder) -> Document:
    check_json_values(text, builder.limits)
    value = json_text.decode(text, builder.limits)
    builder.check_room(_bullets_in(value))  # before each value is checked, which is slow
    json_text.check(value, text, builder.limits)
    root = Node(value, text)
    for recognises, read in _JSON_FORMATS:
        if recognises(root.value):
            return read(root, builder)
    if isinstance(value, list) and (not value or isinstance(value[0], str)):
        for item in root.items():
            builder.add(Entry(section=DEFAULT_SECTION, content=item.text()), item.where)
        return builder.finish(Format.LIST)
    raise NotAPlaybook(
        "This JSON is not a playbook. It needs one of the fields “playbook_desk” (Playbook Desk), "
        "“playbook.sections” or “sections” (Ax), “bullets” (Delia) or “skills” (a skillbook), "
        "or must be a list of strings or of objects with “content”.",
        field="file",
    )


def _bullets_in(value: Any) -> int:
    """Count the bullets in any of the JSON formats, whether or not the file proves sound."""
    if not isinstance(value, dict):
        return len(value) if isinstance(value, list) else 0
    if skillbook.recognises(value):
        return skillbook.count(value)
    if ax.recognises(value) and not delia.recognises(value):
        return ax.count(value)
    return _bullets_in(value["bullets"]) if delia.recognises(value) else 0


def _read_text(text: str, builder: DocumentBuilder) -> Document:
    if text.count("\n") > (most := builder.limits.playbook_lines):
        raise TooLarge(f"The file has more than the limit of {most:,} lines.", field="file")
    front_matter, text = markup.split_front_matter(text)
    if "\x1b[" in text:
        coloured = [n for n, line in enumerate(text.split("\n"), start=1) if "\x1b[" in line]
        builder.warn_of_lines("Terminal colour codes may hide a heading or a bullet", coloured)
    if not text.startswith(markup.DECLARATION) and ace.recognises(text):
        return ace.read(text, builder)
    if ax_render.recognises(text):
        return ax_render.read(text, builder)
    return markdown.read(text, builder, scope=scope_in(front_matter))
