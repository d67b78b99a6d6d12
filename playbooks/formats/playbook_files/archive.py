"""The playbook files in a zip, read in memory."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import PurePosixPath

from playbooks.domain.documents import Document, Format
from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.domain.text import clip, listed
from playbooks.formats import zips
from playbooks.formats.playbook_files.builder import DocumentBuilder, NotAPlaybook

ReadFile = Callable[[bytes, str, Limits], Document]

_LIST_ITEM = re.compile(rb"\n[-*+] +\S")
_PROSE_SUFFIXES = {".md", ".markdown", ".mdc", ".txt"}


def recognises(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read(data: bytes, limits: Limits, read_file: ReadFile) -> list[Document]:
    """Read the playbooks in name order. The first one's warnings name the skipped members."""
    documents, skipped = [], []
    with zips.opened(data, limits) as archive:
        members = [member for member in archive.infolist() if not _is_junk(member)]
        members.sort(key=lambda member: str(_path(member)))
        zips.check_unpacked((m for m in members if not _is_hidden(_path(m))), limits)
        whole, bullets = DocumentBuilder(limits), 0
        for items in accumulate(_list_items(archive, m, limits.bullets) for m in members):
            whole.check_room(items)
        for member in members:
            name = clip(str(_path(member)), 200)
            try:
                document = _read_member(archive, member, limits, read_file)
            except Invalid as error:
                raise type(error)(f"{name}: {error}", field="file") from error
            if document is None:
                skipped.append(name)
            else:
                documents.append(document)
                whole.check_room(bullets := bullets + len(document.entries))
    notes = [f"Skipped in the zip, as not playbooks: {listed(skipped, 20)}."] if skipped else []
    if not documents:
        advice = "The zip holds no playbook file in JSON, Markdown or plain text."
        raise Invalid(" ".join([advice, *notes]), field="file")
    return [replace(documents[0], warnings=(*documents[0].warnings, *notes)), *documents[1:]]


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, limits: Limits, read_file: ReadFile
) -> Document | None:
    """Return a member's playbook, or None. Any text passes for Markdown, so its name decides."""
    path = _path(member)
    if _is_hidden(path):
        return None
    data, is_prose = zips.unpack(archive, member), path.suffix.lower() in _PROSE_SUFFIXES
    try:
        document = read_file(data, path.name, limits)
    except NotAPlaybook:
        return None
    except Invalid:
        if is_prose or path.suffix.lower() == ".json":
            raise
        return None
    return document if is_prose or document.format is not Format.MARKDOWN else None


def _list_items(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> int:
    """Count a prose member's list items without parsing it. Faults are left to the reading."""
    path = _path(member)
    if path.suffix.lower() in _PROSE_SUFFIXES and not _is_hidden(path):
        with suppress(Invalid):
            items = _LIST_ITEM.finditer(b"\n" + zips.unpack(archive, member))
            return sum(1 for _ in islice(items, most + 1))
    return 0


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _is_junk(member: zipfile.ZipInfo) -> bool:
    path = _path(member)
    return member.filename.endswith(("/", "\\")) or "__MACOSX" in path.parts or path.name[:1] == "."


def _is_hidden(path: PurePosixPath) -> bool:
    if path.match(".delia/playbooks/*.json"):
        return False
    return any(part.startswith(".") for part in path.parts)
