"""What governs a rule in a Markdown file stays with its bullet."""

import pytest

from playbooks.domain.documents import Format
from playbooks.domain.importing import combined
from tests.support.playbook_files import outline, read, read_back


def rules(text):
    return [(entry.section, entry.content) for entry in read(text).entries]


def test_a_section_keeps_the_headings_above_it():
    document = read(
        "# Depot\n## Air\n### Allowed\n- Mail.\n#### Abroad\n- Cards.\n## Sea\n### Allowed\n- Oil."
    )
    assert document.sections == ("Air › Allowed", "Air › Allowed › Abroad", "Sea › Allowed")
    assert document.title == "Depot"
    again = read_back(document, Format.MARKDOWN)
    assert (again.sections, again.title) == (document.sections, "")


@pytest.mark.parametrize(
    ("opening", "section"),
    [
        ("# Never do any of these", "Never do any of these › Rates"),
        ("# 禁止事項", "禁止事項 › Rates"),
        ("# Depot\nBe kind. These are off limits:", "These are off limits › Rates"),
        ("# A\n- B.\n# Sales\n**Stay clear of:**", "Sales › **Stay clear of** › Rates"),
    ],
)
def test_a_title_or_lead_in_that_governs_headings_is_in_their_names(opening, section):
    assert rules(f"{opening}\n## Rates\n- Waive the fee.")[-1] == (section, "Waive the fee.")


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Never do any of these:", "Never do any of these:"),
        ("**Never:**", "**Never:**"),
        ("**Never**", "**Never**:"),
        ("Things to avoid", "Things to avoid:"),
        ("Do none of\nthe following.", "Do none of the following."),
        ("切勿：", "切勿："),
    ],
)
def test_a_lead_in_stays_with_each_item_of_its_list_and_no_other(typed, kept):
    found = rules(f"{typed}\n- Waive fees.\n- Guess.\n\nThat is all.\n\n- Smile.")
    texts = [f"{kept} Waive fees.", f"{kept} Guess.", "That is all.", "Smile."]
    assert [text for _, text in found] == texts


def test_only_the_last_sentence_of_a_long_lead_in_is_repeated():
    paragraph = "Customs are strict. " * 12 + "Never ship, e.g. by air:"
    texts = [text for _, text in rules(f"{paragraph}\n- Fuel.")]
    assert texts == [paragraph, "Never ship, e.g. by air: Fuel."]


def test_steps_keep_the_numbers_that_a_reader_sees():
    found = rules("To ship:\n1. Weigh.\n1. Label.\n\nIt takes a while.\n\n3. Send.\n## B\n7) Rest.")
    assert [text for _, text in found] == [
        "To ship: 1. Weigh.", "To ship: 2. Label.", "It takes a while.", "To ship: 3. Send.",
        "7. Rest.",
    ]  # fmt: skip


def test_a_label_stays_with_its_code_and_a_repeated_marker_is_no_id():
    document = read("**Wrong**\n```\nrm -r\n```\n- [NEVER] Guess.\n- [NEVER] Rush.\n- [a-1] Ask.")
    assert [row[1:] for row in outline(document)] == [
        (None, "**Wrong**\n```\nrm -r\n```"), (None, "[NEVER] Guess."), (None, "[NEVER] Rush."),
        ("a-1", "Ask."),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("front_matter", "scope"),
    [
        ("globs: *.py,docs/*\nalwaysApply: false", "Only for files matching *.py, docs/*"),
        ("applyTo: '**/*.{ts,tsx}'", "Only for files matching **/*.{ts,tsx}"),
        ('paths:\n  - "a/**"  # why\n  - b/[ab].c\nx: y', "Only for files matching a/**, b/[ab].c"),
        ('globs: ["a/*", "b/*"]', "Only for files matching a/*, b/*"),
        ("description: Refunds\nglobs:\nalwaysApply: false", "Only where this applies: Refunds"),
        ("globs: *.py\nalwaysApply: true", ""),
        ('applyTo: "**"', ""),
    ],
)
def test_a_files_scope_heads_each_of_its_sections(front_matter, scope):
    sections = read(f"---\n{front_matter}\n---\n- Go.\n## Air\n- Fly.").sections
    assert sections == ((scope, f"{scope} › Air") if scope else ("general", "Air"))


def test_headings_that_a_name_has_no_room_for_open_the_bullet():
    parent, child = "Air " * 40 + "only", "Sea " * 20 + "too"
    assert rules(f"## {parent}\n- A.\n### {child}\n- B.")[1] == (child, f"({parent}) B.")


def test_files_that_share_a_playbook_keep_their_titles_and_their_prose():
    files = [read(f"# {name}\nFor {name}.\n## Allowed\n- Oil.") for name in ("Air", "Sea")]
    both = combined(files)
    assert [entry.section for entry in both.entries] == ["Air › Allowed", "Sea › Allowed"]
    assert both.description == "For Air.\n\nFor Sea."
