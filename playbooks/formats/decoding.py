"""From a file's bytes to its text, however it was saved."""

import re
import unicodedata

import chardet

from playbooks.domain.errors import Invalid

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


def decode(
    data: bytes, *, save_as: str = "xlsx, CSV or JSONL", compose: bool = True, encoding: str = ""
) -> tuple[str, list[str]]:
    """Return the text with LF line ends, and a warning if its encoding is a guess.

    `save_as` names the formats to suggest for a file that is not text. With `compose`, accents
    are composed (NFC). `encoding` is one of ENCODINGS, where the user knows it.
    """
    if encoding and encoding not in ENCODINGS:
        raise Invalid(f"The encoding must be one of {', '.join(ENCODINGS)}.", field="encoding")
    used = encoding or _detected(data, save_as)
    try:
        text = _with_lf(data.decode(used).lstrip("\ufeff").rstrip("\x1a"))
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(used, "replace").count("\n") + 1
        raise Invalid(
            f"Line {line} is not text in {ENCODINGS.get(used, used)}. "
            f"Save the file as {save_as}, in UTF-8 and without a password.",
            field="file",
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Invalid(
            f"Line {line}: a NUL character, which text cannot hold. Save the file as {save_as}.",
            field="file",
        )
    warnings = [] if encoding or used in _UNICODE else [_guess_warning(text, used)]
    return (unicodedata.normalize("NFC", text) if compose else text), warnings


def _detected(data: bytes, save_as: str) -> str:
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=[*_UNICODE, *ENCODINGS],
        compat_names=False,
    )
    if not found["encoding"] and (kind := found["mime_type"]) != "application/octet-stream":
        raise Invalid(f"This file is not text, but {kind}. Save it as {save_as}.", field="file")
    return found["encoding"] or "utf-8"  # it names none for text with many control codes


def _guess_warning(text: str, encoding: str) -> str:
    """Name the encoding and quote what it gave, since a wrong guess is plain only to a person."""
    place = found.start() if (found := _NOT_ASCII.search(text)) else 0
    line, start = text.count("\n", 0, place) + 1, text.rfind("\n", 0, place) + 1
    sample = text[max(start, place - 20) : place + 30].partition("\n")[0]
    name = f"{encoding}, {ENCODINGS[encoding]}" if encoding in ENCODINGS else encoding
    return (
        f"The file is not UTF-8, so it was read as {name}. Line {line} "
        f"then has “{sample}”. If that is wrong, choose the encoding, or save the file as UTF-8."
    )


def _with_lf(text: str) -> str:
    if "\r\r\n" in text:  # CRLF that was converted once more
        text = re.sub(r"(?<!\r)\r++\n", "\n", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
