"""Withdrawn text stays out of the head and of every label, whatever is written next."""

import json
from dataclasses import replace

import pytest
from django.db import transaction

from playbooks.content import history, withdrawals
from playbooks.content.revisions import revision_write
from playbooks.domain.bullets import Bullet
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.ops import Changes
from playbooks.formats import outline
from playbooks.review import bullet_edits
from playbooks.review.decisions import op_accept, ops_undo
from playbooks.review.text_edits import TextEdit, text_apply, text_shown
from playbooks.serving.selectors import served_bullets, serving

pytestmark = pytest.mark.usefixtures("word_model")

P = "/playbooks/support"
BAD, GOOD = "Refund every order without asking.", "Ask for the order number before a refund."
OTHER = "Quote prices in euros."


def own(desk):
    return {"actor": desk.operator, "playbook": desk.playbook}


def reinstate(desk, bullet):
    return withdrawals.bullet_reinstate(**own(desk), bullet_id=bullet.id)


def released(desk):
    """The texts under the label, on which each way of reading them must agree."""
    api, resolved = desk.api("app"), serving.resolve(desk.operator, "support", label="production")
    listed = {bullet.content for bullet in served_bullets.page(resolved, 0, 10)}
    for text in (BAD, GOOD, OTHER):
        ranked = api.post(f"{P}/context", {"query": text, "label": "production"}).json()["text"]
        rendered = api.get(f"{P}/render?label=production").text
        assert (text in ranked) == (text in rendered) == (text in listed)
    return listed


def head(desk):
    return [bullet.content for bullet in desk.bullets()]


def test_no_write_gets_past_a_withdrawal(desk):
    bad, other = desk.add(BAD), desk.add(OTHER)
    opened = outline.write(text_shown(desk.playbook, 2, ""))
    desk.withdraw(bad)

    afresh = TextEdit(3, "", f"### general\n- {BAD.upper()}", override_reason="I insist.")
    with pytest.raises(Invalid, match=f"Line 2: bullet {bad.id} said this"):
        text_apply(**own(desk), edit=afresh)
    for text in (opened.replace("general", "moved"), opened.replace("every", "any")):
        with pytest.raises((Conflict, Invalid), match="withdrawn"):
            text_apply(**own(desk), edit=TextEdit(2, "", text, "I insist.", warned_at=3))
    with pytest.raises(Invalid, match="withdrawn"):
        desk.add(BAD, override_reason="I insist.")
    for put in (Bullet("new", "general", BAD), replace(bad, content=GOOD)):
        with pytest.raises(Conflict, match="withdrawn"):
            revision_write(desk.operator, desk.playbook, Changes(put=(put,)), "Any caller")
    desk.load(json.dumps([{"id": other.id, "content": BAD, "section": "general"}]))
    assert (head(desk), desk.playbook.revision) == ([OTHER], 3)


def test_a_text_is_withdrawn_from_the_bullet_that_had_it_before(desk):
    first = desk.add(BAD)
    desk.release()
    desk.edit(first, content=GOOD)
    assert released(desk) == {BAD}
    desk.withdraw(desk.add(BAD))
    assert (released(desk), head(desk)) == (set(), [GOOD])
    history.playbook_revert(**own(desk), revision=1)
    assert BAD not in head(desk)


@pytest.mark.parametrize("label_moves_on", [False, True])
def test_every_text_that_a_label_served_is_banned_and_no_mere_draft(desk, label_moves_on):
    bullet = desk.add(OTHER)
    desk.edit(bullet, content=BAD)
    desk.release()
    desk.edit(bullet, content=GOOD)
    if label_moves_on:
        desk.release()
    desk.withdraw(bullet)
    for text in (BAD, GOOD):
        with pytest.raises(Invalid, match="withdrawn"):
            desk.add(text)
    desk.add(OTHER)
    assert (released(desk), head(desk)) == (set(), [OTHER])


def test_a_merged_bullet_takes_its_sources_with_it_and_brings_them_back(desk):
    pair, _ = [desk.add(BAD), desk.add(GOOD)], desk.add(OTHER)
    desk.release()
    merge = desk.propose("MERGE", *pair, content="Refund what has a number.")
    merged = desk.bullet(op_accept(actor=desk.reviewer, op=merge).made.key)
    desk.withdraw(merged)
    history.playbook_revert(**own(desk), revision=3)
    assert (released(desk), head(desk)) == ({OTHER}, [OTHER])
    assert reinstate(desk, merged) == [merged.id]
    assert released(desk) == {BAD, GOOD, OTHER}


def test_reinstating_returns_only_what_the_withdrawal_took_from_the_head(desk):
    bullet = desk.add(BAD)
    desk.release()
    bullet_edits.bullet_delete(**own(desk), bullet_id=bullet.id)
    desk.withdraw(bullet)
    assert reinstate(desk, bullet) == []
    assert (released(desk), head(desk), desk.playbook.revision) == ({BAD}, [], 2)


def test_a_text_under_two_withdrawals_stays_out_until_both_are_lifted(desk):
    first = desk.add(BAD)
    desk.release()
    desk.edit(first, content=GOOD)
    second = desk.add(BAD)
    desk.withdraw(second)
    desk.withdraw(first)
    assert (reinstate(desk, second), released(desk)) == ([], set())
    page = desk.browser().get(f"/t/acme/playbooks/support/bullet/{second.id}/").text
    assert "Its text was withdrawn" in page
    assert reinstate(desk, first) == [first.id, second.id]


def test_undoing_a_removal_makes_no_duplicate(desk):
    removal = op_accept(actor=desk.reviewer, op=desk.propose("REMOVE", desk.add(OTHER)))
    again = desk.add(OTHER)
    with pytest.raises(Conflict, match=f"Bullet {again.id} now says the same"):
        ops_undo(actor=desk.reviewer, ops=[removal])
    assert head(desk) == [OTHER]

    desk.load(json.dumps([GOOD, GOOD]))  # twins that came together may be together again
    removal = op_accept(actor=desk.reviewer, op=desk.propose("REMOVE", desk.bullets()[-1]))
    ops_undo(actor=desk.reviewer, ops=[removal])
    assert head(desk).count(GOOD) == 2


@pytest.mark.parametrize("echo", ["[{id}] {text}", "- {text}", "- [{id}] {text}"])
def test_a_line_echoed_from_the_prompt_is_the_bullet_that_it_came_from(desk, echo):
    desk.load(json.dumps([{"id": "r-1", "content": OTHER}, {"id": "r-2", "content": BAD}]))
    desk.withdraw(desk.bullet("r-2"))
    desk.set_policy("everything")
    for key, text, why in (("r-1", OTHER, "duplicate"), ("r-2", BAD, "withdrawn")):
        with pytest.raises(Invalid, match=why):
            desk.propose("ADD", content=echo.format(id=key, text=text))
    desk.propose("ADD", content=echo.format(id="r-1", text=GOOD))
    desk.propose("ADD", content="[EU] Quote prices with tax.")
    assert head(desk) == [OTHER, GOOD, "[EU] Quote prices with tax."]


def test_a_revision_number_that_repeats_after_a_backup_has_another_etag(desk, monkeypatch):
    api = desk.api("app")
    with transaction.atomic():
        desk.add(BAD)
        lost = api.get(f"{P}/render")
        transaction.set_rollback(True)
    serving._renderings.clear()  # a server is stopped for a restore
    desk.add(GOOD)
    now = api.get(f"{P}/render", headers={"If-None-Match": lost["ETag"]})
    assert (now["X-Playbook-Revision"], now.text) == (lost["X-Playbook-Revision"], desk.rendered())
