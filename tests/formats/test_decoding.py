import pytest

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.decoding import decode
from playbooks.formats.playbook_files import read_playbooks
from tests.support.playbook_files import read, zipped

ENGLISH = "Where is my parcel now,freight\n" * 8000  # more than the library reads by default


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Die Größe stimmt nicht, bitte prüfen Sie die Lieferung für März"),
        ("cp1252", "Où est ma carte ? Elle était prévue pour lundi, à côté de l’hôtel"),
        ("cp950", "我的包裹在哪裡，請儘快發貨"),
        ("cp1250", "Kde je má zásilka? Přišla příliš pozdě"),
        ("cp1251", "Где моя посылка и когда она придёт"),
        ("cp1253", "Πού είναι το δέμα μου"),
        ("cp874", "พัสดุของฉันอยู่ที่ไหน"),
        ("gb18030", "我的包裹在哪里，请尽快发货"),
        ("cp949", "제 소포는 어디에 있나요"),
    ],
)
def test_a_guess_is_named_with_what_it_gave(encoding, text):
    found, [warning] = decode(f"text\n{text}\n".encode(encoding))
    assert found == f"text\n{text}\n"
    assert warning.startswith("The file is not UTF-8, so it was read as ")
    assert f"Line 2 then has “{text[:10]}" in warning


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["a,b\n", "\x1b[32mé\x1b[0m\n", ENGLISH + "配送\n"], ids=["plain", "codes", "late"]
)
def test_unicode_is_read_without_a_warning(encoding, text):
    assert decode(text.encode(encoding)) == (text, [])


def test_no_other_encoding_passes_in_silence_however_late_it_shows():
    [warning] = decode((ENGLISH + "Где моя посылка\n").encode("cp1251"))[1]
    assert "Line 8001 then has" in warning


def test_a_named_encoding_that_does_not_fit_is_refused_with_the_line():
    with pytest.raises(Invalid, match="Line 2 is not text in UTF-8"):
        decode("éé\n".encode() + b"caf\xe9\n", encoding="utf-8")


def test_a_playbook_files_encoding_can_be_named_in_a_zip_too():
    data = "- Say taşıma.".encode("cp1254")
    for file in (data, zipped({"rules.md": data})):
        [document] = read_playbooks(file, "rules.md", Limits(), "cp1254")
        assert (document.entries[0].content, document.warnings) == ("Say taşıma.", ())


@pytest.mark.parametrize("inner", ["", "1", "null", '"a"', "{}"])
def test_nested_lists_are_json_and_never_a_markdown_bullet(inner):
    with pytest.raises(TooLarge, match="nests deeper"):
        read("[" * 5000 + inner + "]" * 5000)
    with pytest.raises(Invalid, match="not a playbook"):
        read(f"[[{inner}]]")
    assert read("[[Wiki page]]\n\n- Weigh it.").entries[-1].content == "Weigh it."
