import io
import zipfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import pytest

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.example_files import ReadOptions
from tests.support.example_files import pairs, read, workbook

ROWS = [["text", "label"], ["Box was wet", "freight"]]
SHEET = "xl/worksheets/sheet1.xml"
TYPED = [
    ("007", "@", "007"),
    (7, "000", "007"),
    (1.1, "0.00", "1.10"),
    (1.2345, "0.00", "1.2345"),
    (0.1 + 0.2, "General", "0.3"),
    (12.0, "General", "12"),
    (1e-7, "0.00E+00", "0.0000001"),
    (123456789012, "General", "123456789012"),
    (0.075, "0.0%", "7.5%"),
    (-1234.5, '"$"#,##0.00;[Red]("$"#,##0.00)', "-$1234.50"),
    (5, "#,##0.00\\ [$€-407]", "5.00 €"),
    (21340001, "00000\\-0000", "02134-0001"),
    (True, "General", "TRUE"),
    (date(2024, 2, 1), "mm-dd-yy", "2024-02-01"),
    (datetime.fromisoformat("2024-02-01 09:30"), "d/m/yy h:mm", "2024-02-01 09:30"),
    (time(9, 30, 5), "h:mm:ss", "09:30:05"),
    (timedelta(hours=26), "[h]:mm:ss", "26:00:00"),
    ("one_x000D_\ntwo", "General", "one\ntwo"),
]


def rewritten(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as target:
        assert old in source.read(SHEET)
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part.replace(old, new, 1) if name == SHEET else part)
    return file.getvalue()


@pytest.mark.parametrize(
    ("built_in", "value", "text"),
    [(31, 45366, "2024-03-15"), (57, 45366, "2024-03-15"), (32, 0.375, "09:00"), (37, 9, "9")],
)
def test_the_dates_built_into_east_asian_excel_are_dates(built_in, value, text):
    def set_format(sheet):
        sheet["B2"].number_format = "0"
        sheet["B2"]._style.numFmtId = built_in

    assert pairs(read(workbook(set_format, Sheet=[ROWS[0], ["When?", value]]))) == [("When?", text)]


def test_a_cell_reads_as_it_was_typed():
    def set_formats(sheet):
        for row, (_, number_format, _) in enumerate(TYPED, 2):
            sheet.cell(row, 2).number_format = number_format

    rows = [ROWS[0], *(["q", value] for value, _, _ in TYPED)]
    found = read(workbook(set_formats, data=rows))
    assert [example.expected for example in found.examples] == [text for _, _, text in TYPED]


def test_the_table_is_found_below_titles_and_beside_notes():
    rows = [[None, "Tickets"], [], [None, "Asked", "Answered"], *([None, *row] for row in ROWS)]
    found = read(workbook(notes=[["Exported today"]], data=rows, empty=[]))
    assert (pairs(found), found.examples[0].line) == ([("Box was wet", "freight")], 5)
    assert found.warnings == [
        "Only the sheet “data” was read, not “notes”.",
        "Left out what stands above the header: lines 1, 3.",
    ]


def test_two_sheets_of_examples_are_asked_about():
    data = workbook(March=ROWS, April=[ROWS[0], ["Late", "delay"]])
    with pytest.raises(Invalid, match=r"which sheet .* “March”, “April”"):
        read(data)
    with pytest.raises(Invalid, match="no sheet “May”"):
        read(data, reading=ReadOptions(sheet="May"))
    assert pairs(read(data, reading=ReadOptions(sheet="april"))) == [("Late", "delay")]


def test_a_merged_label_belongs_to_each_of_its_rows_and_hidden_rows_are_named():
    def change(sheet):
        sheet.merge_cells("B2:B3")
        sheet.row_dimensions[3].hidden = True

    found = read(workbook(change, data=[*ROWS, ["Box was torn"], ["Unlabelled"]]))
    assert pairs(found) == [("Box was wet", "freight"), ("Box was torn", "freight")]
    assert "Hidden rows were read too: line 3." in found.warnings


def test_a_formula_is_its_saved_result_and_never_its_text():
    data = workbook(data=[ROWS[0], ["saved", "=1+1"], ["unsaved", "=2+2"], ["error", "#N/A"]])
    found = read(rewritten(data, b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>"))
    assert pairs(found) == [("saved", "2")]
    assert "no saved result" in found.warnings[1]
    assert found.warnings[-1] == "Left out 2 rows with no expected answer: lines 3, 4."


def test_a_sheet_that_misstates_its_size_is_read_whole():
    data = rewritten(workbook(data=ROWS), b'ref="A1:B2"', b'ref="A1:A1"')
    assert pairs(read(data)) == [("Box was wet", "freight")]


def test_what_a_workbook_unpacks_to_is_bounded():
    limits = replace(Limits(), unpacked_bytes=100_000)
    with pytest.raises(TooLarge, match="unpacks"):
        read(
            rewritten(workbook(data=ROWS), b"<sheetData>", b"<sheetData>" + b" " * 100_000), limits
        )
    rows = [ROWS[0], ["q", "x" * 30_000], *[["q"]] * 4]
    with pytest.raises(TooLarge, match="unpacks"):
        read(workbook(lambda sheet: sheet.merge_cells("B2:B6"), data=rows), limits)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"</sheetData>", b""), (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet')],
)
def test_a_damaged_workbook_or_one_with_entities_is_refused(old, new):
    with pytest.raises(Invalid, match="not an xlsx workbook that can be read"):
        read(rewritten(workbook(data=ROWS), old, new))
