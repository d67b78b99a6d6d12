import zipfile

import pytest

from playbooks.domain.documents import Format
from playbooks.domain.errors import Invalid, TooLarge
from tests.support.playbook_files import read_all, zipped


def test_a_zip_gives_its_playbooks_in_name_order_and_names_what_it_skipped():
    documents = read_all(
        zipped(
            {
                "app/rules.md": "- Weigh it.",
                "app/.delia/playbooks/git.json": [{"content": "Rebase."}],
                "app/saved.bak": ["Label it."],
                "app/docs/": "",
                "app/.DS_Store": b"\0",
                "__MACOSX/app/._rules.md": b"\0",
                "app/.cache/old.json": ["Stale."],
                "app/logo.png": b"\x89PNG",
                "app/main.py": "# a comment",
                "app/package.json": {"name": "app"},
            }
        )
    )
    assert [(document.name, document.format) for document in documents] == [
        ("git", Format.DELIA),
        ("rules", Format.MARKDOWN),
        ("saved", Format.LIST),
    ]
    assert [warning for document in documents for warning in document.warnings] == [
        "Skipped in the zip, as not playbooks: "
        "app/.cache/old.json, app/logo.png, app/main.py, app/package.json."
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zipped({"a.md": "- A", "b/c.json": '{\n"bullets": ['}), r"b/c\.json: Line 2"),
        (zipped({"xl/workbook.xml": "<workbook/>"}), "holds no playbook file"),
        (zipped({}), "holds no playbook file"),
        (zipped({"a.md": "- A"})[:-10], "damaged or cut short"),
        (
            zipped({"a.md": "- A"}, zipfile.ZIP_STORED).replace(b"- A", b"- B"),
            "a.md: It is damaged",
        ),
        (zipped({"a.md": "- A"}, zipfile.ZIP_BZIP2), "a.md: .* Deflate"),
    ],
    ids=["broken member", "workbook", "empty", "cut short", "checksum", "bzip2"],
)
def test_a_wrong_zip_is_refused_with_the_cause(data, message):
    with pytest.raises(Invalid, match=message):
        read_all(data)


def test_the_unpacked_limit_covers_all_members_together():
    data = zipped({"a.md": "- " + "a" * 98, "b.md": "- " + "b" * 98})
    assert len(read_all(data, unpacked_bytes=200)) == 2
    with pytest.raises(TooLarge, match="unpacks to more"):
        read_all(data, unpacked_bytes=199)


def test_a_member_that_understates_its_size_is_refused():
    size = (100_000).to_bytes(4, "little")
    data = zipped({"a.md": "a" * 100_000}).replace(size, (10).to_bytes(4, "little"))
    with pytest.raises(Invalid, match="It is damaged"):
        read_all(data, unpacked_bytes=1000)


def test_a_limit_inside_a_member_is_still_too_large():
    with pytest.raises(TooLarge, match=r"a\.json: "):
        read_all(zipped({"a.json": ["A", "B"]}), bullets=1)
