"""Example files, made and read as an upload would be."""

import io
import json

import openpyxl

from playbooks.domain.limits import Limits
from playbooks.formats.example_files import Columns, draft, read_table, suggest


def read(data, limits=None, reading=None, options=None, **chosen):
    data = data if isinstance(data, bytes) else data.encode()
    if isinstance(chosen.get("expected"), str):
        chosen["expected"] = (chosen["expected"],)
    table = read_table(data, limits or Limits(), reading)
    return draft(table, suggest(table, Columns(**chosen)), **options or {})


def pairs(found):
    return [(example.input_text, example.expected) for example in found.examples]


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def turns(**texts):
    """`user2` is a second turn of the user's."""
    return [{"role": role.rstrip("2"), "content": text} for role, text in texts.items()]


def workbook(change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(book.worksheets[0])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
