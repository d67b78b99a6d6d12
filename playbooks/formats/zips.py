"""Reading a zip in memory, believing nothing that it says of itself."""

import io
import zipfile
import zlib
from collections.abc import Iterable

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.sizes import too_much_unpacked

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_ENCRYPTED = 0x1
_DIRECTORY_ENTRY = b"PK\x01\x02"


class Unreadable(Invalid):
    pass


def opened(data: bytes, limits: Limits) -> zipfile.ZipFile:
    check_files(data, limits)
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except _DAMAGE as error:
        raise Unreadable("The zip is damaged or cut short. Make it again.", field="file") from error


def check_files(data: bytes, limits: Limits) -> None:
    """Refuse a zip with too many files, before opening it makes an object for each."""
    if data.count(_DIRECTORY_ENTRY) > limits.zip_files:
        raise TooLarge(f"A zip holds at most {limits.zip_files:,} files.", field="file")


def check_unpacked(members: Iterable[zipfile.ZipInfo], limits: Limits) -> None:
    """Refuse members whose stated sizes add up past the limit. `unpack` reads no further."""
    if sum(member.file_size for member in members) > limits.unpacked_bytes:
        raise too_much_unpacked(limits)


def check_method(member: zipfile.ZipInfo) -> None:
    if member.flag_bits & _ENCRYPTED:
        raise Unreadable("It has a password. Zip it without one.")
    # Only for these methods does zipfile stop inflating at the size that it is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("Its compression method is not supported. Zip it with Deflate.")


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_method(member)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _DAMAGE as error:
        raise Unreadable("It is damaged. Make the zip again.") from error
