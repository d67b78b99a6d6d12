"""Importing a Markdown rule file again, when more of it is read or its surroundings changed."""

from playbooks.content.imports import document_write
from playbooks.domain.documents import Document, Entry, Format

FILE = """# Depot
## Air
### Steps
Before a flight:
1. Weigh the parcel.
2. Label the parcel.
3. Seal the parcel.
## Sea
### Steps
- Wrap it in foil.
"""
FIRST_READING = (
    "Before a flight:", "Weigh the parcel.", "Label the parcel.", "Seal the parcel.",
    "Wrap it in foil.",
)  # fmt: skip


def import_as_the_first_release(desk):
    entries = tuple(Entry("Steps", text) for text in FIRST_READING)
    document = Document(Format.MARKDOWN, ("Steps",), entries)
    document_write(desk.operator, desk.playbook, document, "Imported", mirror=False)
    return desk.bullets()[1:]


def test_a_file_that_the_first_release_imported_gives_no_duplicates(desk):
    weigh, label, seal, wrap = import_as_the_first_release(desk)
    desk.vote(weigh, helpful=2)
    assert desk.load(FILE).counts == {"added": 0, "updated": 4, "removed": 1, "unchanged": 0}
    assert desk.rendered() == (
        "## Context Playbook\nDepot\n\n### Air › Steps\n"
        f"- [{weigh.id}] Before a flight: 1. Weigh the parcel.\n"
        f"- [{label.id}] Before a flight: 2. Label the parcel.\n"
        f"- [{seal.id}] Before a flight: 3. Seal the parcel.\n\n"
        f"### Sea › Steps\n- [{wrap.id}] Wrap it in foil."
    )
    assert desk.bullet(weigh.id).helpful == 2
    assert desk.load(FILE).counts["unchanged"] == 4


def test_what_was_edited_or_withdrawn_since_the_first_reading_stays_so(desk):
    weigh, label, *_ = import_as_the_first_release(desk)
    desk.edit(weigh, content="Weigh the parcel twice.")
    desk.withdraw(label, reason="Wrong")
    for _ in range(2):
        desk.load(FILE)
        assert [bullet.content for bullet in desk.bullets()] == [
            "Weigh the parcel twice.", "Before a flight: 3. Seal the parcel.", "Wrap it in foil.",
        ]  # fmt: skip


def test_a_new_step_renumbers_the_others_and_a_title_replaces_no_description(desk):
    desk.load("# Mine\nWritten before.\n## Other\n- Be brief with customers.")
    desk.load(FILE)
    plan = desk.load(FILE.replace("1. Weigh", "1. Check the address.\n1. Weigh"))
    assert plan.counts == {"added": 1, "updated": 3, "removed": 0, "unchanged": 1}
    assert plan.target.description == "Mine\n\nWritten before."
    assert "The title “Depot” is not in the description, which stays." in plan.warnings
