"""From a document to a file in any format that we write."""

from dataclasses import dataclass

from playbooks.domain.documents import Document, Format
from playbooks.domain.errors import Invalid
from playbooks.formats.playbook_files import ace, ax, delia, markdown, native, skillbook

EXPORT_NOTES: dict[Format, str] = {
    Format.NATIVE: "Carries every field of every bullet, but not the playbook's history.",
    Format.AX: "Does not carry sources or pins.",
    Format.DELIA: "Does not carry the description, tags or pins, and Delia drops empty sections.",
    Format.ACE: "Does not carry the description, tags, sources, pins or times.",
    Format.SKILLBOOK: (
        "Does not carry the description, sources or pins, and ace-framework sees sections other "
        "than context and harness only as keywords."
    ),
    Format.MARKDOWN: "Does not carry counts, tags, sources, pins or times.",
}
_WRITERS = {
    Format.NATIVE: (native.write, "json", "application/json"),
    Format.AX: (ax.write, "json", "application/json"),
    Format.DELIA: (delia.write, "json", "application/json"),
    Format.ACE: (ace.write, "txt", "text/plain; charset=utf-8"),
    Format.SKILLBOOK: (skillbook.write, "json", "application/json"),
    Format.MARKDOWN: (markdown.write, "md", "text/markdown; charset=utf-8"),
}


@dataclass(frozen=True)
class ExportedFile:
    data: bytes
    extension: str  # without the dot
    content_type: str


def write_playbook(document: Document, format: Format) -> ExportedFile:  # noqa: A002
    """Write a document, always to the same bytes. Invalid for a format that is only read."""
    if format not in _WRITERS:
        raise Invalid(
            f"A playbook cannot be exported as “{format}”. Use one of {', '.join(_WRITERS)}.",
            field="format",
        )
    write, extension, content_type = _WRITERS[format]
    return ExportedFile(write(document).encode(), extension, content_type)
