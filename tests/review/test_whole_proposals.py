"""Deciding a proposal as a whole, and holding each decision to what its maker saw."""

import pytest

from playbooks.content.playbooks import playbook_archive
from playbooks.datasets.selectors import datasets
from playbooks.domain.erasing import MARK
from playbooks.domain.errors import Conflict, Forbidden
from playbooks.domain.examples import Example
from playbooks.domain.ops import OpType
from playbooks.jobs.kinds import inputs_shown_for
from playbooks.models import Operation
from playbooks.review.decisions import (
    op_accept,
    op_redo,
    op_reject,
    op_reword,
    ops_undo,
    proposal_accept,
)
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.rules import rule_run
from playbooks.review.selectors import operations
from tests.support.databases import migrate_data
from tests.support.evidence import case, measured_proposal

TEXTS = [f"Send order {number} to the warehouse." for number in (1, 2, 3)]
EUROS, POUNDS = "Quote prices in euros.", "Quote prices in pounds."


def test_accepting_all_is_one_decision_in_order_that_one_undo_takes_back(desk):
    kept, gone, liked = desk.add(EUROS), desk.add("Round prices up."), desk.add(TEXTS[2])
    before = desk.rendered()
    requests = [
        OpRequest(OpType.ADD, "orders", TEXTS[0]),
        OpRequest(OpType.UPDATE, "", POUNDS, [kept.id]),
        OpRequest(OpType.BOOST, bullet_ids=[liked.id]),
        OpRequest(OpType.REMOVE, bullet_ids=[gone.id]),
        OpRequest(OpType.ADD, "orders", TEXTS[1]),
    ]
    proposal = proposal_create(actor=desk.operator, playbook=desk.playbook, ops=requests)

    proposal_accept(
        actor=desk.reviewer, proposal=proposal, versions={op.pk: 1 for op in desk.ops()}
    )

    assert [bullet.content for bullet in desk.bullets()] == [POUNDS, TEXTS[2], *TEXTS[:2]]
    assert len(desk.events("op.accepted")) == 5
    ops_undo(actor=desk.reviewer, ops=operations.latest_decision(desk.reviewer, proposal))
    assert (desk.rendered(), desk.bullet(liked.id).helpful) == (before, 0)
    assert desk.statuses() == ["pending"] * 5


def test_one_op_that_cannot_be_accepted_holds_back_all(desk):
    ops = measured_proposal(desk, TEXTS)
    twin = desk.add(TEXTS[2])

    with pytest.raises(Conflict, match=f"because of {ops[2]}. Bullet {twin.id} already says"):
        proposal_accept(actor=desk.reviewer, proposal=ops[0].proposal)

    assert (desk.playbook.revision, desk.statuses()) == (1, ["pending"] * 3)
    assert not desk.events("op.accepted")


def test_nobody_accepts_all_of_their_own_or_of_an_archived_playbook(desk):
    proposal = measured_proposal(desk, TEXTS)[0].proposal
    desk.set_policy(second_reviewer=True)
    with pytest.raises(Forbidden, match="someone else"):
        proposal_accept(actor=desk.operator, proposal=proposal)
    playbook_archive(actor=desk.operator, playbook=desk.playbook, archived=True)
    with pytest.raises(Conflict, match="archived"):
        proposal_accept(actor=desk.reviewer, proposal=proposal)
    assert desk.statuses() == ["pending"] * 3


@pytest.mark.parametrize(
    ("meanwhile", "told"),
    [
        (lambda actor, ops: op_reword(actor=actor, op=ops[1], content=EUROS), f"reads: “{EUROS}”"),
        (lambda actor, ops: op_reject(actor=actor, op=ops[1]), "was rejected by"),
        (lambda actor, ops: ops_undo(actor=actor, ops=ops[2:]), "not among those that you saw"),
    ],
)
def test_nothing_is_accepted_if_the_waiting_ops_are_not_as_seen(desk, meanwhile, told):
    ops = measured_proposal(desk, TEXTS)
    op_reject(actor=desk.operator, op=ops[2])
    seen = {op.pk: op.version for op in ops[:2]}
    meanwhile(desk.operator, ops)

    with pytest.raises(Conflict, match=told):
        proposal_accept(actor=desk.reviewer, proposal=ops[0].proposal, versions=seen)

    assert desk.rendered() == ""


def test_the_version_rises_with_each_change_to_what_accepting_would_do(desk):
    bullet, actor = desk.add(EUROS), desk.reviewer
    op = desk.propose("UPDATE", bullet, content="Quote prices to Annabel in yen.")
    steps = [
        (1, lambda: op_reject(actor=actor, op=op)),
        (1, lambda: ops_undo(actor=actor, ops=[op])),
        (1, lambda: op_reword(actor=actor, op=op, content=op.content)),
        (2, lambda: op_reword(actor=actor, op=op, content=POUNDS)),
        (2, lambda: op_accept(actor=actor, op=op, version=2)),
        (3, lambda: ops_undo(actor=actor, ops=[op])),
        (3, lambda: desk.edit(bullet, pinned=True)),
        (4, lambda: op_redo(actor=actor, op=op, revision=9, content=op.content)),
        (5, lambda: desk.erase("Annabel")),
    ]
    for number, (version, step) in enumerate(steps):
        step()
        assert desk.ops()[0].version == version, number
    with pytest.raises(Conflict, match="changed since you saw it"):
        op_accept(actor=actor, op=op, version=4)


@pytest.mark.parametrize("edit", [op_accept, op_reword])
def test_an_edit_exposes_the_cases_in_view_even_once_undone(desk, edit):
    own, wholes = case("wet box"), case("late box", fixed=False)
    first, second = measured_proposal(desk, TEXTS[:2], cases=[own], whole={"cases": [wholes]})

    edit(actor=desk.reviewer, op=first, content=EUROS)
    if edit is op_reword:
        op_reject(actor=desk.reviewer, op=first)
    ops_undo(actor=desk.reviewer, ops=[first])
    op_accept(actor=desk.reviewer, op=second)

    assert [set(op.exposed) for op in desk.ops()] == [{own.key, wholes.key}, set()]
    assert inputs_shown_for([first.pk]) == {own.key, wholes.key}


def test_a_redo_exposes_cases_that_were_stored_without_keys(desk):
    bullet, dataset = desk.add(EUROS), desk.dataset()
    example = datasets.examples(dataset)[5].as_value()
    op = desk.propose("UPDATE", bullet, content=POUNDS)
    listed = case(example.input_text, line=example.line).model_dump(mode="json", exclude={"key"})
    measured = {"job": desk.start(dataset, "evaluate").pk}
    stored = {"verdict": "weak", "cases": [listed], "assumed": measured}
    Operation.objects.filter(pk=op.pk).update(evidence_data=stored)
    migrate_data("0027_current_shapes", "upgrade_records")
    desk.edit(bullet, pinned=True)

    op_redo(actor=desk.reviewer, op=op, revision=2, content=POUNDS)

    assert desk.ops()[0].exposed == [example.input_key]


def test_erasure_keeps_exposed_examples_exposed_and_leaves_no_digest_to_guess_by(desk):
    desk.dataset("ticket,label\nwet box of Annabel,freight\nlate box,tracking\n")
    named, other = case("wet box of Annabel"), case("late box")
    (op,) = measured_proposal(desk, TEXTS[:1], cases=[named], whole={"cases": [named, other]})
    op_reword(actor=desk.reviewer, op=op, content=EUROS)

    for text in ("Annabel", other.key[20:28]):
        desk.erase(text)

    (op,), key = desk.ops(), Example(0, {"ticket": f"wet box of {MARK}"}, "").input_key
    assert set(op.exposed) == {key, other.key}
    assert op.evidence.cases[0].key == key
    assert [(one.input, one.key) for one in op.proposal.evidence.cases] == [
        (f"wet box of {MARK}", key),
        ("late box", other.key),
    ]


def under_rule(desk, rule, ops):
    desk.set_policy(rule)
    rule_run(desk.playbook, ops[0].proposal)
    return desk.statuses()


def test_the_verified_rule_takes_ops_that_were_measured_beside_each_other_together(desk):
    ops = measured_proposal(desk, TEXTS, ["verified"] * 3)
    assert under_rule(desk, "verified", ops) == ["accepted"] * 3


@pytest.mark.parametrize(("edit", "then"), [(None, "accepted"), (EUROS, "pending")])
def test_the_verified_rule_waits_for_a_weak_op_to_be_accepted_as_measured(desk, edit, then):
    ops = measured_proposal(desk, TEXTS, ["verified", "weak", "verified"])
    assert under_rule(desk, "verified", ops) == ["pending"] * 3
    op_accept(actor=desk.reviewer, op=ops[1], content=edit)
    assert desk.statuses() == [then, "accepted", then]


@pytest.mark.parametrize(("rule", "others"), [("verified", "pending"), ("everything", "accepted")])
def test_a_duplicate_holds_back_the_ops_beside_it_only_under_the_verified_rule(desk, rule, others):
    ops = measured_proposal(desk, TEXTS, ["verified"] * 3)
    desk.add(TEXTS[2])
    assert under_rule(desk, rule, ops) == [others, others, "pending"]
    assert len(desk.events("op.accepted")) == desk.statuses().count("accepted")
