"""The playbook files in a zip, read in memory."""

import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from playbooks.domain.documents import Document, Format
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import MB, Limits
from playbooks.domain.text import clip
from playbooks.formats.playbook_files.draft import NotAPlaybook, first_few

ReadFile = Callable[[bytes, str, Limits], Document]

_PROSE_SUFFIXES = {".md", ".markdown", ".mdc", ".txt"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_ENCRYPTED = 0x1


def recognises(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read(data: bytes, limits: Limits, read_file: ReadFile) -> list[Document]:
    """In name order. The first document's warnings name the members that were passed over."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except _DAMAGE as error:
        raise Invalid("The zip is damaged or cut short. Make it again.", field="file") from error
    documents, skipped = [], []
    with archive:
        members = [member for member in archive.infolist() if not _is_junk(member)]
        members.sort(key=lambda member: str(_path(member)))
        if sum(m.file_size for m in members if not _is_hidden(_path(m))) > limits.unpacked_bytes:
            raise TooLarge(
                f"The zip unpacks to more than the limit of {limits.unpacked_bytes / MB:g} MB.",
                field="file",
            )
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
    notes = [f"Skipped in the zip, as not playbooks: {first_few(skipped, 20)}."] if skipped else []
    if not documents:
        advice = "The zip holds no playbook file in JSON, Markdown or plain text."
        raise Invalid(" ".join([advice, *notes]), field="file")
    return [replace(documents[0], warnings=(*documents[0].warnings, *notes)), *documents[1:]]


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, limits: Limits, read_file: ReadFile
) -> Document | None:
    """Any text passes for Markdown, so here the name decides whether a file was meant as one."""
    path = _path(member)
    if _is_hidden(path):
        return None
    data, is_prose = _unpack(archive, member), path.suffix.lower() in _PROSE_SUFFIXES
    try:
        document = read_file(data, path.name, limits)
    except NotAPlaybook:
        return None
    except Invalid:
        if is_prose or path.suffix.lower() == ".json":
            raise
        return None
    return document if is_prose or document.format is not Format.MARKDOWN else None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & _ENCRYPTED:
        raise Invalid("It has a password. Zip it without one.")
    # Only for these methods does zipfile stop inflating at the size that it is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Invalid("Its compression method is not supported. Zip it with Deflate.")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _DAMAGE as error:
        raise Invalid("It is damaged. Make the zip again.") from error


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _is_junk(member: zipfile.ZipInfo) -> bool:
    path = _path(member)
    return member.filename.endswith(("/", "\\")) or "__MACOSX" in path.parts or path.name[:1] == "."


def _is_hidden(path: PurePosixPath) -> bool:
    if path.match(".delia/playbooks/*.json"):
        return False
    return any(part.startswith(".") for part in path.parts)
