import random
from contextlib import suppress

import pytest
from django.db.models import Sum

from playbooks.audit.selectors import first_break
from playbooks.content import sections
from playbooks.content.history import playbook_revert
from playbooks.content.playbooks import playbook_archive, playbook_update
from playbooks.content.selectors import content
from playbooks.content.selectors.merges import sources_of
from playbooks.content.selectors.revision_diff import RevisionDiff
from playbooks.content.withdrawals import bullet_reinstate, bullet_withdraw
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import OpType
from playbooks.domain.rendering import bullet_tokens
from playbooks.models import BulletRow, SectionDay, Vote, VoteDay
from playbooks.review.decisions import op_accept, ops_undo
from playbooks.review.selectors import operations

P = "/playbooks/support"
EUROS = "Quote prices in euros."
REFUND = "Ask for the order number before a refund."


def revert(desk, revision):
    playbook_revert(actor=desk.reviewer, playbook=desk.playbook, revision=revision)


def test_a_revert_returns_each_bullet_with_its_own_votes(desk):
    first, second = desk.add(EUROS), desk.add(REFUND)
    desk.vote(first, helpful=3)
    desk.vote(second, helpful=4)
    merged = op_accept(actor=desk.reviewer, op=desk.propose("MERGE", first, second)).made
    desk.vote(desk.bullet(merged.key), helpful=1)
    revert(desk, 2)
    assert [(b.id, b.helpful) for b in desk.bullets()] == [(first.id, 3), (second.id, 4)]
    revert(desk, 3)
    assert [(b.id, b.helpful) for b in desk.bullets()] == [(merged.key, 8)]
    assert desk.playbook.revision == 5


def test_a_label_serves_its_revision_until_it_is_moved_and_history_says_so(desk):
    api = desk.api()
    desk.add(EUROS)
    assert api.send("PUT", f"{P}/labels/production", {"revision": 1}).json()["revision"] == 1
    desk.add(REFUND)
    assert api.get(f"{P}/render?label=production").text == desk.rendered(1)
    api.send("PUT", f"{P}/labels/production", {"revision": 2})
    moved = api.get("/audit").json()["items"][0]
    assert (moved["before"], moved["after"]) == ({"revision": 1}, {"revision": 2})
    assert api.send("PUT", f"{P}/labels/production", {"revision": 9}).status_code == 404
    api.send("DELETE", f"{P}/labels/production")
    assert api.get(f"{P}/render?label=production").status_code == 404


def test_withdraw_stops_a_bullet_everywhere_at_once_and_keeps_other_edits(desk):
    api = desk.api()
    waiting, bad = desk.propose("ADD", content=EUROS), desk.add(EUROS)
    api.send("PUT", f"{P}/labels/production", {"revision": 1})
    later = desk.add(REFUND)
    cached = {"If-None-Match": api.get(f"{P}/render?label=production")["ETag"]}

    assert api.post(f"{P}/bullets/{bad.id}/withdraw", {"reason": "Wrong"}).json()["revision"] == 3
    under_label = api.get(f"{P}/render?label=production", headers=cached)
    assert (under_label.status_code, under_label.text) == (200, "")
    assert api.post(f"{P}/context", {"query": EUROS, "label": "production"}).json()["bullets"] == []
    assert desk.bullets() == [later]
    assert EUROS in desk.rendered(1)  # history is not rewritten
    assert vars(operations.rejections(desk.playbook)[0]) == {"content": EUROS, "reason": "Wrong"}

    revert(desk, 2)
    assert EUROS not in desk.rendered()
    with pytest.raises(Conflict, match="withdrawn"):
        op_accept(actor=desk.reviewer, op=waiting)
    assert "withdrawn" in api.post(f"{P}/bullets", {"section": "s", "content": EUROS}).text
    bullet_reinstate(actor=desk.reviewer, playbook=desk.playbook, bullet_id=bad.id)
    assert EUROS in desk.rendered()
    assert EUROS in api.get(f"{P}/render?label=production").text


def test_withdraw_also_stops_the_same_text_under_an_older_id(desk):
    api, first = desk.api(), desk.add(EUROS)
    api.send("PUT", f"{P}/labels/production", {"revision": 1})
    api.send("DELETE", f"{P}/bullets/{first.id}")
    api.post(f"{P}/bullets/{desk.add(EUROS).id}/withdraw")
    assert api.get(f"{P}/render?label=production").text == ""


def test_restoring_undoes_a_rename_and_the_section_keeps_its_votes_and_ops(desk):
    bullet = desk.add(EUROS, "one")
    desk.vote(bullet, helpful=1)
    op = desk.propose("UPDATE", bullet, content=REFUND)
    sections.section_rename(actor=desk.operator, playbook=desk.playbook, name="one", new_name="uno")
    revert(desk, 1)
    op_accept(actor=desk.reviewer, op=op)
    assert (
        content.section_names(desk.playbook) == [SectionDay.objects.get().section.name] == ["one"]
    )


def test_an_archived_playbook_is_served_and_can_be_stopped_but_not_changed(desk):
    bullet = desk.add(EUROS)
    playbook_archive(actor=desk.reviewer, playbook=desk.playbook, archived=True)
    assert EUROS in desk.api("app").get(f"{P}/render").text
    with pytest.raises(Conflict, match="archived"):
        desk.add(REFUND)
    bullet_withdraw(actor=desk.reviewer, playbook=desk.playbook, bullet_id=bullet.id)
    assert desk.bullets() == []


def test_a_rename_rewrites_no_bullet_and_a_diff_calls_it_a_rename(desk):
    bullet = desk.add(EUROS, "money")
    op = desk.propose("UPDATE", bullet, content=REFUND)
    own = {"actor": desk.operator, "playbook": desk.playbook}
    sections.section_rename(**own, name="money", new_name="prices")
    assert desk.bullet(bullet.id).version == 1
    assert "### money" in desk.rendered(1)
    with pytest.raises(Conflict, match="holds 1 bullet"):
        sections.section_remove(**own, name="prices")

    op_accept(actor=desk.reviewer, op=op)
    assert content.section_names(desk.playbook) == ["prices"]
    diff = RevisionDiff(desk.playbook, 1, 3)
    assert diff.frame.layout == ["Section money is renamed to prices."]
    assert diff.counts == {"added": 0, "updated": 1, "removed": 0}
    (edit,) = diff.differences(diff.changed)
    assert (edit.before.content, edit.after.content) == (EUROS, REFUND)
    assert RevisionDiff(desk.playbook, 3, 0).counts["removed"] == 1


def random_step(desk, chance, step, renders):
    live, names = desk.bullets(), content.section_names(desk.playbook)
    own = {"actor": desk.reviewer, "playbook": desk.playbook}
    kinds = [*OpType, "ADD", "undo", "vote", "revert", "round trip", "rename", "move", "describe"]
    match kind := chance.choice(kinds) if len(live) > 1 else "ADD":
        case "undo":
            decided = [op for op in desk.ops() if op.status != "pending"]
            ops_undo(actor=desk.reviewer, ops=chance.sample(decided, min(len(decided), 1)))
        case "vote":
            desk.vote(chance.choice(live), chance.randint(0, 3), chance.randint(0, 3))
        case "revert":
            revert(desk, number := chance.choice(list(renders)))
            assert desk.rendered() == renders[number]
        case "round trip":
            name = chance.choice(["native", "ax", "delia", "ace", "skillbook", "markdown"])
            before = desk.playbook.revision, live
            desk.load(desk.exported(name))
            assert (desk.playbook.revision, desk.bullets()) == before, name
        case "rename":
            sections.section_rename(**own, name=chance.choice(names), new_name=f"named {step}")
        case "move":
            sections.section_move(**own, name=chance.choice(names), steps=chance.choice([-1, 1]))
        case "describe":
            playbook_update(**own, description=f"As of step {step}.")
        case _:
            targets = chance.sample(live, {"ADD": 0, "MERGE": 2}.get(kind, 1))
            text, section = f"Send order {step} to the warehouse.", chance.choice("abc")
            op_accept(
                actor=desk.reviewer, op=desk.propose(kind, *targets, content=text, section=section)
            )


@pytest.mark.parametrize("seed", range(3))
def test_after_random_ops_reverts_and_round_trips_history_stands_and_counts_equal_the_ledger(
    desk, seed, thorough
):
    if seed and not thorough:
        pytest.skip("Only with --thorough.")
    chance, renders = random.Random(seed), {0: ""}
    for step in range(70):
        with suppress(Conflict):
            random_step(desk, chance, step, renders)
        renders.setdefault(desk.playbook.revision, desk.rendered())

    assert len(renders) > 25
    assert {number: desk.rendered(number) for number in renders} == renders
    live = desk.bullets()
    assert (desk.playbook.bullet_count, desk.playbook.tokens) == (
        len(live),
        sum(map(bullet_tokens, live)),
    )
    sums = {name: Sum(name, default=0) for name in ("helpful", "harmful")}
    for bullet in BulletRow.objects.all():
        assert bullet.votes.aggregate(**sums) == {
            "helpful": bullet.helpful,
            "harmful": bullet.harmful,
        }
    assert min(min(bullet.helpful, bullet.harmful) for bullet in live) >= 0
    cast = Vote.objects.exclude(kind="transfer")
    assert cast.aggregate(**sums) == SectionDay.objects.aggregate(**sums)
    for pk, sources in sources_of(BulletRow.objects.values_list("pk", flat=True)).items():
        counts = BulletRow.objects.filter(pk=pk).aggregate(**sums)
        assert counts == cast.filter(bullet__in=[pk, *sources]).aggregate(**sums)
        assert counts == VoteDay.objects.filter(bullet=pk).aggregate(**sums)
    assert first_break(desk.team) is None
