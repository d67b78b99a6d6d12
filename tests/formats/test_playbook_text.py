import pytest

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.documents import Format
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.rendering import render
from playbooks.formats.playbook_files import write_playbook
from tests.support.playbook_files import counts, entry, outline, playbook, read


@pytest.mark.parametrize(
    ("text", "file_format"),
    [
        ("[a-00001] Weigh it:\n- first\n- second", Format.ACE),
        ("[mine] Weigh it.", Format.ACE),
        ("1. [a] helpful=1 harmful=0 :: Weigh it.", Format.ACE),
        ("[Guide](guide.md)\n\n- Weigh it.", Format.MARKDOWN),
        ("[![CI](a.svg)](b)\n\n- Weigh it.", Format.MARKDOWN),
        ("[Note] Read these.\n\n- Weigh it.\n- Label it.", Format.MARKDOWN),
        ("{{ include }}\n\n- Weigh it.", Format.MARKDOWN),
        ("- Write:\n  ```\n  [a-00001] helpful=1 harmful=0 :: so\n  ```", Format.MARKDOWN),
    ],
)
def test_the_content_decides_the_format(text, file_format):
    assert read(text, "rules.json").format is file_format


def test_ace_keeps_further_lines_repeated_ids_and_empty_sections():
    document = read(
        "## RATES & FEES:\r\n"
        "[r-00001] helpful=3 harmful=1 :: Call std::round:\r\n# not a heading\r\n1. Add one.\r\n"
        "[r-00001] Without counters :: at all.\r\n"
        "## OTHERS"
    )
    assert outline(document) == [
        ("RATES & FEES:", "r-00001", "Call std::round:\n# not a heading\n1. Add one."),
        ("RATES & FEES:", "r-00001", "Without counters :: at all."),
    ]
    assert counts(document) == [(3, 1), (None, None)]
    assert (document.sections, document.warnings) == (("RATES & FEES:", "OTHERS"), ())


def test_ace_lines_are_read_from_a_markdown_file_and_its_prose_is_reported():
    document = read(
        "---\ntitle: Mine\n---\n# Playbook\nIntro.\n\n### Air\n"
        "- [a-1] helpful=1 harmful=0 :: One\n  more.\n- By hand.\n\nOutro.\n\n"
        "<!--\n- [a-2] helpful=1 harmful=0 :: Retired.\n-->\n"
    )
    assert document.sections == ("Air",)
    assert outline(document) == [("Air", "a-1", "One\nmore."), ("Air", None, "By hand.")]
    assert document.warnings == ("Text that belongs to no bullet was left out: lines 5, 12.",)


def test_fenced_code_in_an_ace_bullet_starts_nothing():
    code = "Run:\n```\n## step\n[INFO] done\n```"
    assert outline(read(f"## A\n[a-00001] {code}\n")) == [("A", "a-00001", code)]


@pytest.mark.parametrize(
    "counters",
    [
        "helpful=-1 harmful=0 ::",
        "helpful=1.5 harmful=0 ::",
        "helpful=1 harmful= ::",
        "helpful=1 harmful=0",
        f"helpful={2**53 + 1} harmful=0 ::",
    ],
)
def test_wrong_ace_counters_are_refused_with_their_line(counters):
    with pytest.raises(Invalid, match="Line 2: "):
        read(f"## A\n[a-00001] {counters} Weigh it.")


def test_an_ace_export_has_no_line_that_the_papers_loader_would_misread():
    document = playbook(entry("a]b", "Steps:\n  ## one\n[two] three\nfour"))
    assert write_playbook(document, Format.ACE).data.decode() == (
        "## Parcel rules\n[a%5Db] helpful=3 harmful=1 :: Steps:\n↳  ## one\n↳[two] three\nfour\n"
    )


def test_each_top_level_markdown_item_is_a_bullet_under_its_headings():
    document = read(
        "---\ntags:\n- python\n---\n* Before *any* heading.\n\n"
        "Tests\n=====\n1. Wrapped\n   line.\n   - nested\n\n   ```\n   # code\n   ```\n"
        "<!--\n- retired\n-->\n## Git\n- [x] Done. <!-- why -->\n- [docs](a.md) first.\n"
        "• [g-1] See @notes.md\n# Tests\n+ Keep `<!-- this -->`.\n"
    )
    assert outline(document) == [
        ("general", None, "Before *any* heading."),
        ("Tests", None, "1. Wrapped\nline.\n- nested\n\n```\n# code\n```"),
        ("Tests › Git", None, "Done."),
        ("Tests › Git", None, "[docs](a.md) first."),
        ("Tests › Git", "g-1", "See @notes.md"),
        ("Tests", None, "Keep `<!-- this -->`."),
    ]
    assert document.sections == ("general", "Tests", "Tests › Git")
    assert document.warnings == ("Comments were left out: lines 16, 20.",)
    assert set(counts(document)) == {(None, None)}


def test_markdown_prose_is_imported_with_a_warning_and_a_title_gives_the_description():
    table = "| a | b |\n|---|---|\n| 1 | 2 |"
    document = read(f"# Rules\nFor agents.\n## Build\nRun:\n```\nmake\n```\n\n{table}\n")
    assert (document.description, document.sections) == ("For agents.", ("Build",))
    assert [found.content for found in document.entries] == ["Run:\n```\nmake\n```", table]
    assert document.warnings[0].endswith("became a bullet: lines 4, 9.")


def test_a_rendered_prompt_reads_back_though_its_lines_are_not_indented():
    bullets = (Bullet("air mail-1", "air", "Steps:\n1. Weigh.\n- Label.\n\n# Go"),)
    document = read(render(Content("For parcels.", ("drafts", "air"), bullets)))
    assert (document.description, document.sections) == ("For parcels.", ("drafts", "air"))
    assert outline(document) == [("air", "air mail-1", bullets[0].content)]


def test_a_markdown_export_indents_further_lines():
    document = playbook(
        entry(content="A\n\n- b"), sections=("Parcel rules", "C #"), description="D"
    )
    assert write_playbook(document, Format.MARKDOWN).data.decode() == (
        "# parcels\n\n> D\n\n## Parcel rules\n\n- [b-1] A\n\n  - b\n\n## C # #\n\n_(empty)_\n"
    )


def test_markdown_too_deep_to_parse_is_refused():
    with pytest.raises(TooLarge, match="Line 1: lists or quotes nest too deeply"):
        read("- " * 60 + "deep\n- next")


def test_markdown_with_only_a_comment_is_refused():
    with pytest.raises(Invalid, match="no bullets and no sections"):
        read("<!-- nothing yet -->")


@pytest.mark.parametrize(
    "text",
    [
        "## Air mail\n- [a-1] Go.",
        "## Air mail\n[a-1] helpful=1 harmful=0 :: Go.",
        "## Context Playbook\n\n### Air mail\n- [a-1] Go.",
    ],
)
def test_pasted_no_break_spaces_hide_no_heading_or_bullet(text):
    assert outline(read(text.replace(" ", "\xa0"))) == [("Air mail", "a-1", "Go.")]


@pytest.mark.parametrize(
    ("tail", "warning"),
    [
        ("\nSigned, Ops", "Text was read as part of the bullet above it: line 3."),
        ("\x1b[32m## B\x1b[0m", "Terminal colour codes may hide a heading or a bullet: line 2."),
        ("\n<!-- never closed", "Text that belongs to no bullet was left out: line 3."),
    ],
)
def test_a_doubtful_line_is_reported_and_hides_no_later_bullet(tail, warning):
    document = read(f"[a-00001] One.\n{tail}\n[a-00002] Two.")
    assert [found.id for found in document.entries] == ["a-00001", "a-00002"]
    assert document.warnings == (warning,)


def test_a_comment_in_a_heading_is_dropped_unless_we_wrote_it_as_part_of_the_name():
    assert read("## Air <!-- omit in toc -->\n- Go.").sections == ("Air",)
    document = playbook(entry(section="<!-- -->"))
    assert read(write_playbook(document, Format.MARKDOWN).data).sections == ("<!-- -->",)


def test_a_list_item_that_resembles_a_table_keeps_its_id():
    assert outline(read("- [a-1] size |\n  ---")) == [("general", "a-1", "size |\n---")]
