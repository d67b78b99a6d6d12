"""Files of examples, as people and other tools save them: from bytes to a draft, and back."""

from playbooks.formats.example_files.columns import suggest, unused
from playbooks.formats.example_files.drafting import DatasetDraft, Lists, draft
from playbooks.formats.example_files.exports import ExportFormat, write_examples
from playbooks.formats.example_files.joining import check_room, joined
from playbooks.formats.example_files.reading import check_quickly, read_table
from playbooks.formats.example_files.table import Columns, ReadOptions, Table
from playbooks.formats.example_files.workbook import WhichSheet

__all__ = [
    "Columns",
    "DatasetDraft",
    "ExportFormat",
    "Lists",
    "ReadOptions",
    "Table",
    "WhichSheet",
    "check_quickly",
    "check_room",
    "draft",
    "joined",
    "read_table",
    "suggest",
    "unused",
    "write_examples",
]
