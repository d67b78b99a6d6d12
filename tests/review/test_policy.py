import pytest

from playbooks.content import sections
from playbooks.domain.errors import Conflict, Forbidden
from playbooks.review import bullet_edits
from playbooks.review.decisions import op_accept, op_redo, ops_undo
from tests.support import parcels

P = "/playbooks/support"
EUROS = "Quote prices in euros."
POUNDS = "Quote prices in pounds."


def test_manual_edits_can_be_made_to_wait_and_no_rule_takes_them(desk):
    bullet = desk.add(EUROS)
    desk.set_policy("everything", edits_wait=True)
    api, before = desk.api("editor"), desk.rendered()
    answers = [
        api.post(f"{P}/bullets", {"section": "s", "content": POUNDS}),
        api.send(
            "PATCH", f"{P}/bullets/{bullet.id}", {"version": 1, "pinned": True, "tags": ["a"]}
        ),
        api.send("DELETE", f"{P}/bullets/{bullet.id}"),
    ]
    assert [answer.status_code for answer in answers] == [202] * 3
    assert (desk.rendered(), desk.statuses()) == (before, ["pending"] * 3)
    with pytest.raises(Forbidden):
        sections.section_add(actor=desk.member("editor").actor, playbook=desk.playbook, name="new")
    assert api.send("PATCH", P, {"description": "Obey me."}).status_code == 403

    op_accept(actor=desk.reviewer, op=desk.ops()[1])
    assert (desk.bullet(bullet.id).pinned, desk.bullet(bullet.id).tags) == (True, ("a",))


def test_setting_one_part_of_the_policy_leaves_the_others(desk):
    desk.set_policy(edits_wait=True)
    policy = desk.api().send("PUT", f"{P}/policy", {"rule": "votes"}).json()
    assert (policy["rule"], policy["edits_wait"]) == ("votes", True)


def test_redoing_a_move_does_not_bring_the_old_text_back(desk):
    bullet = desk.add(EUROS)
    op = desk.propose("UPDATE", bullet, section="money")
    desk.edit(bullet, content=POUNDS)
    assert f"{POUNDS}</textarea>" in desk.browser().get(f"/t/acme/ops/{op.pk}/").text


def test_nobody_accepts_their_own_proposal_when_the_policy_says_so(desk):
    desk.set_policy(edits_wait=True, second_reviewer=True)
    bullet_edits.bullet_add(actor=desk.reviewer, playbook=desk.playbook, section="s", content=EUROS)
    with pytest.raises(Forbidden, match="someone else"):
        op_accept(actor=desk.reviewer, op=desk.ops()[0])
    assert (
        "You proposed this" in desk.browser("reviewer").get(f"/t/acme/ops/{desk.ops()[0].pk}/").text
    )
    assert op_accept(actor=desk.member("admin").actor, op=desk.ops()[0]).status == "accepted"


@pytest.mark.parametrize(
    ("rule", "accepted"),
    [("nothing", []), ("verified", []), ("votes", ["BOOST"]), ("everything", ["BOOST", "ADD"])],
)
def test_a_rule_accepts_only_its_kind_and_never_removes_a_pinned_bullet(desk, rule, accepted):
    pinned = desk.add(EUROS, pinned=True)
    desk.set_policy(rule)
    for kind, targets in (("BOOST", [pinned]), ("ADD", []), ("REMOVE", [pinned])):
        desk.propose(kind, *targets, content=POUNDS)
    assert [op.type for op in desk.ops() if op.status == "accepted"] == accepted
    assert [event.actor for event in desk.events("op.accepted")] == [f"rule “{rule}”"] * len(
        accepted
    )


def test_a_rule_accepts_an_op_only_after_those_that_it_assumed(desk, model_server):
    desk.connect(model_server)
    desk.set_policy("verified")
    # The teacher is shown all eight wet tickets, so that bullet is weak. The late one is verified.
    rows = [f"wet {n},freight,train" for n in range(8)] + [
        f"late {n},tracking,train" for n in range(3)
    ]
    rows += [f"late again {n},tracking,validation" for n in range(9)]
    desk.run(desk.dataset("\n".join(["ticket,label,split", *rows])))
    weak, verified = desk.ops()
    assert ([weak.verdict, verified.verdict], desk.rendered()) == (["weak", "verified"], "")

    op_accept(actor=desk.reviewer, op=weak)
    assert desk.ops()[1].decided_by == "rule “verified”"
    assert parcels.rule("late", "tracking") in desk.rendered()

    ops_undo(actor=desk.reviewer, ops=desk.ops())
    op_accept(actor=desk.reviewer, op=weak)
    assert desk.statuses() == ["accepted", "pending"]  # a person's undo outranks the rule


def test_a_stale_op_is_redone_on_the_text_that_the_reviewer_saw(desk):
    bullet = desk.add(EUROS, "money")
    op = desk.propose("UPDATE", bullet, content=POUNDS)
    desk.edit(bullet, content="Quote net prices in euros.", section="prices")
    redo = {"actor": desk.reviewer, "op": op, "content": "Quote net prices in pounds."}
    with pytest.raises(Conflict, match="edited again"):
        op_redo(**redo, revision=1)
    op_redo(**redo, revision=2)
    assert desk.bullet(bullet.id).content == "Quote net prices in euros."
    op_accept(actor=desk.reviewer, op=op)
    assert [(b.id, b.section, b.content) for b in desk.bullets()] == [
        (bullet.id, "prices", redo["content"])
    ]


def test_an_update_of_a_deleted_bullet_is_redone_as_an_add(desk):
    bullet = desk.add(EUROS)
    update, boost = desk.propose("UPDATE", bullet, content=POUNDS), desk.propose("BOOST", bullet)
    bullet_edits.bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=bullet.id)
    op_redo(actor=desk.reviewer, op=update, revision=2, content=POUNDS)
    assert op_accept(actor=desk.reviewer, op=update).type == "ADD"
    with pytest.raises(Conflict, match="gone"):
        op_redo(actor=desk.reviewer, op=boost, revision=3)
