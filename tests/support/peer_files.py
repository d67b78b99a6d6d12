"""Playbook files as another tool keeps them: written there, voted on there, saved there."""

from dataclasses import replace

from django.conf import settings

from playbooks.domain.documents import Document, Entry, Format
from playbooks.formats.playbook_files import read_playbooks, write_playbook

FORMATS = ["native", "ax", "delia", "skillbook", "ace"]  # those with counts


def written(name, bullets):
    """`bullets` has a text, a helpful and a harmful count for each id."""
    entries = [Entry("rules", text, key, *counts) for key, (text, *counts) in bullets.items()]
    return write_playbook(Document(Format(name), ("rules",), tuple(entries)), Format(name)).data


def read(file):
    return read_playbooks(file, "file", settings.LIMITS)[0]


def voted(file, key, helpful=0, harmful=0):
    document = read(file)
    entries = tuple(
        replace(e, helpful=e.helpful + helpful, harmful=e.harmful + harmful) if e.id == key else e
        for e in document.entries
    )
    return write_playbook(replace(document, entries=entries), document.format).data


def saved_by_peer(file):
    """Delia and ace-framework drop the fields that they do not know. Ax keeps them."""
    document = read(file)
    if document.format in (Format.NATIVE, Format.AX):
        return file
    return write_playbook(replace(document, export_mark=""), document.format).data
