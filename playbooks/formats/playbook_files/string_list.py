"""A JSON list of strings, each a bullet."""

from typing import Any

from playbooks.domain.documents import Document, Entry, Format
from playbooks.formats.playbook_files.draft import DEFAULT_SECTION, DocumentBuilder
from playbooks.formats.playbook_files.json_node import Node


def recognises(value: Any) -> bool:
    return isinstance(value, list) and (not value or isinstance(value[0], str))


def read(root: Node, draft: DocumentBuilder) -> Document:
    for item in root.items():
        draft.add(Entry(section=DEFAULT_SECTION, content=item.text()), item.where)
    return draft.finish(Format.LIST)
