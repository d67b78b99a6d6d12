"""Changing many bullets at once, and as text."""

from dataclasses import replace

import pytest

from playbooks.content.sections import section_rename
from playbooks.content.selectors import content
from playbooks.domain.errors import Conflict, Invalid
from playbooks.formats import outline
from playbooks.review.bullet_edits import BulkAction, bullets_change
from playbooks.review.decisions import op_accept
from playbooks.review.text_edits import TextEdit, text_apply, text_plan, text_shown

TEXTS = ["Quote prices in euros.", "Round prices up to the cent.", "Thank the customer by name."]


@pytest.fixture
def three(desk):
    return [desk.add(text, s) for text, s in zip(TEXTS, ("money", "money", "tone"), strict=True)]


def change(desk, bullets, action, value=""):
    seen = {bullet.id: bullet.version for bullet in bullets}
    own = {"actor": desk.operator, "playbook": desk.playbook}
    return bullets_change(**own, seen=seen, action=BulkAction(action), value=value)


def edit_of(desk, change_text, section=""):
    revision = desk.playbook.revision
    text = outline.write(text_shown(desk.playbook, revision, section))
    return TextEdit(revision, section, change_text(text))


def texts(desk):
    return [(bullet.section, bullet.content) for bullet in desk.bullets()]


def test_many_bullets_change_in_one_revision(desk, three):
    change(desk, three[:2], "move", "tone")
    change(desk, desk.bullets(), "tag", "checked")
    change(desk, desk.bullets()[:1], "untag", "checked")
    change(desk, desk.bullets()[1:], "pin")
    assert [(b.content, b.tags, b.pinned) for b in desk.bullets()] == [
        (TEXTS[2], (), False),
        (TEXTS[0], ("checked",), True),
        (TEXTS[1], ("checked",), True),
    ]
    assert change(desk, desk.bullets()[1:], "pin").revision is None
    change(desk, desk.bullets(), "delete")
    assert (desk.playbook.revision, desk.playbook.tokens) == (8, 0)


def test_one_bullet_that_changed_meanwhile_stops_the_whole_selection(desk, three):
    desk.edit(three[2], content="Thank the customer once.")
    with pytest.raises(Conflict, match=three[2].id):
        change(desk, three, "delete")
    assert len(desk.bullets()) == 3


def test_text_becomes_ops_that_keep_ids_and_votes(desk, three):
    desk.vote(three[0], helpful=4)
    first, _, third = (bullet.id for bullet in three)
    text = f"### tone\n- Apologise once.\n  Then move on.\n- [{third}] {TEXTS[2]}\n"
    edit = TextEdit(3, "", text + f"### prices\n- [{first}] Quote prices in pounds.")
    planned = text_plan(desk.playbook, edit).comparison
    assert [d.type for d in planned.bullets] == ["ADD", "UPDATE", "REMOVE"]
    assert desk.playbook.revision == 3

    text_apply(actor=desk.operator, playbook=desk.playbook, edit=edit)
    assert texts(desk) == [
        ("tone", "Apologise once.\nThen move on."),
        ("tone", TEXTS[2]),
        ("prices", "Quote prices in pounds."),
    ]
    assert content.section_names(desk.playbook) == ["tone", "prices"]
    assert (desk.playbook.revision, desk.bullet(first).helpful, desk.bullet(third).version) == (
        4,
        4,
        1,
    )


def test_a_text_edit_keeps_what_others_did_meanwhile(desk, three):
    edit = edit_of(desk, lambda text: text.replace("euros", "pounds"), "money")
    desk.edit(three[1], content="Round prices down to the cent.")
    desk.add("Name the tax in every quote.", "money")
    text_apply(actor=desk.operator, playbook=desk.playbook, edit=edit)
    assert [text for _, text in texts(desk)] == [
        "Quote prices in pounds.",
        "Round prices down to the cent.",
        "Name the tax in every quote.",
        TEXTS[2],
    ]


def test_where_both_edited_one_bullet_the_second_sees_the_first_text(desk, three):
    edit = edit_of(desk, lambda text: text.replace("euros", "pounds"))
    desk.edit(three[0], content="Quote prices in yen.")
    with pytest.raises(Conflict, match=r"Line 2: someone has since edited .*Quote prices in yen"):
        text_apply(actor=desk.operator, playbook=desk.playbook, edit=edit)
    text_apply(actor=desk.operator, playbook=desk.playbook, edit=replace(edit, warned_at=4))
    assert desk.bullet(three[0].id).content == "Quote prices in pounds."


def test_a_text_edit_keeps_an_order_and_a_pin_that_others_set_meanwhile(desk, three):
    mine = edit_of(desk, lambda text: text.replace("euros", "pounds"))
    swap = edit_of(desk, lambda text: "\n".join(text.splitlines()[i] for i in (0, 2, 1)), "money")
    text_apply(actor=desk.operator, playbook=desk.playbook, edit=swap)
    desk.edit(three[0], pinned=True)
    text_apply(actor=desk.operator, playbook=desk.playbook, edit=mine)
    assert [text for _, text in texts(desk)] == [TEXTS[1], "Quote prices in pounds.", TEXTS[2]]
    assert desk.bullet(three[0].id).pinned


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("- " + "Ask. " * 82 + "Go", "Line 7: .*412 characters; the limit is 300"),
        ("- quote prices in euros", "Line 7: .*duplicate"),
        ("A line with no dash", "Line 7: start it with"),
        ("- [b-0123abcd] Never seen before today.", "Line 7: there is no bullet b-0123abcd"),
    ],
)
def test_a_bad_line_is_named_and_nothing_changes(desk, three, added, message):
    edit = edit_of(desk, lambda text: f"{text}\n{added}")
    with pytest.raises(Invalid, match=message):
        text_apply(actor=desk.operator, playbook=desk.playbook, edit=edit)
    assert desk.playbook.revision == 3


def test_an_imported_id_from_outside_the_text_is_not_taken_for_words(desk):
    desk.load(f"## money\n[m-00001] {TEXTS[0]}\n[m-00002] {TEXTS[1]}\n## tone\n[t-1] {TEXTS[2]}")
    change(desk, [desk.bullet("m-00002")], "delete")
    for key, why in (("m-00001", "is in section money"), ("m-00002", "is no longer in")):
        edit = edit_of(desk, lambda text, key=key: f"{text}\n- [{key}] Wrap each parcel.", "tone")
        with pytest.raises(Invalid, match=f"Line 3: bullet {key} {why}"):
            text_plan(desk.playbook, edit)
    edit = edit_of(desk, lambda text: f"{text}\n- [EU] Wrap each parcel.", "tone")
    assert text_plan(desk.playbook, edit).target.bullets[-1].content == "[EU] Wrap each parcel."


@pytest.mark.parametrize("section", ["", "money"])
def test_a_section_that_was_renamed_meanwhile_keeps_its_new_name(desk, section):
    first = desk.add(TEXTS[0], "money")
    edit = edit_of(desk, lambda text: f"{text}\n- {TEXTS[1]}", section)
    section_rename(actor=desk.operator, playbook=desk.playbook, name="money", new_name="prices")
    text_apply(actor=desk.operator, playbook=desk.playbook, edit=edit)
    assert texts(desk) == [("prices", first.content), ("prices", TEXTS[1])]
    assert "money" not in desk.rendered()


@pytest.mark.parametrize("line", ["- [{}] Wrap each parcel twice.", ""])
def test_a_bullet_that_was_merged_meanwhile_is_called_merged(desk, three, line):
    first = three[0]
    old = f"- [{first.id}] {first.content}"
    edit = edit_of(desk, lambda text: text.replace(old, line.format(first.id)))
    op = desk.propose("MERGE", *three[:2], content="Quote whole euro cents.")
    merged = op_accept(actor=desk.reviewer, op=op).made.key
    with pytest.raises(Conflict, match=f"merged bullet {first.id} into {merged}, which reads"):
        text_plan(desk.playbook, edit)
    plan = text_plan(desk.playbook, replace(edit, warned_at=desk.playbook.revision))
    assert plan.comparison.counts == {"added": int(bool(line)), "updated": 0, "removed": 0}
