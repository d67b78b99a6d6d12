"""Looking for a text in a file, in every way that the file could be read."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator

from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.formats import zips
from playbooks.formats.decoding import ENCODINGS

_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_TAG = re.compile(r"<[^<>]*>")


def might_hold(data: bytes, limits: Limits, finds: Callable[[str], bool]) -> bool:
    """Whether any reading of the file has a match. True for a zip that cannot be opened."""
    try:
        return any(map(finds, _readings(data, limits)))
    except Invalid:
        return True


def _readings(data: bytes, limits: Limits) -> Iterator[str]:
    if not zipfile.is_zipfile(io.BytesIO(data)):
        yield from _decodings(data)
        return
    with zips.opened(data, limits) as archive:
        zips.check_unpacked(archive.infolist(), limits)
        for member in archive.infolist():
            yield member.filename
            for text in _decodings(zips.unpack(archive, member)):
                yield text
                if member.filename.endswith(".xml"):  # a workbook parts a cell where its font does
                    yield _TAG.sub("", text)


def _decodings(data: bytes) -> Iterator[str]:
    """Yield the text in each encoding that a user could choose in the preview."""
    try:
        yield data.decode()
        others = list(_WIDE) if b"\0" in data else []
    except UnicodeDecodeError:
        others = [*ENCODINGS, *_WIDE]
    for encoding in others:
        yield data.decode(encoding, "replace")
