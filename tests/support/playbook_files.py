"""Small playbook files, and shorthand for reading them."""

import io
import json
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

from playbooks.domain.bullets import Source
from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.limits import Limits
from playbooks.formats.playbook_files import read_playbooks, write_playbook

MADE = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
TOUCHED = datetime(2026, 2, 1, 10, 0, 0, 250_000, tzinfo=UTC)


def as_bytes(content):
    """Bytes as they are, text as UTF-8 and anything else as indented JSON."""
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


def read_all(content, name="upload", **limits):
    return read_playbooks(as_bytes(content), name, Limits(**limits))


def read(content, name="upload", **limits):
    [document] = read_all(content, name, **limits)
    return document


def exported(document, file_format):
    return json.loads(write_playbook(document, file_format).data)


def read_back(document, file_format):
    return read(write_playbook(document, file_format).data)


def outline(document):
    return [(entry.section, entry.id, entry.content) for entry in document.entries]


def counts(document):
    return [(entry.helpful, entry.harmful) for entry in document.entries]


def entry(bullet_id="b-1", content="Weigh the parcel first.", section="Parcel rules", **changes):
    filled = Entry(section, content, bullet_id, 3, 1, Source.MANUAL, (), False, MADE, TOUCHED)
    return replace(filled, **changes)


def playbook(*entries, **changes):
    sections = tuple(dict.fromkeys(entry.section for entry in entries))
    return replace(Document(Format.NATIVE, sections, entries, "parcels", ""), **changes)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()
