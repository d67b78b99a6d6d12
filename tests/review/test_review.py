import pytest

from playbooks.audit.selectors import first_break
from playbooks.content.selectors import content
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.ops import OpType
from playbooks.domain.quality import GateFailed
from playbooks.models import Operation
from playbooks.review.decisions import op_accept, op_reject, ops_decide, ops_undo
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.selectors import operations
from tests.support.desk import at_once

EUROS = "Quote prices in euros."
REFUND = "Ask for the order number before a refund."
NEW = "Give every price in euros, with tax."


@pytest.fixture
def pair(desk):
    first, second = desk.add(EUROS), desk.add(REFUND)
    desk.vote(first, helpful=3)
    desk.vote(second, helpful=4, harmful=1)
    return first, second


def state(desk):
    live = content.content_at(desk.playbook).bullets
    return [(bullet.content, bullet.helpful, bullet.harmful) for bullet in live]


@pytest.mark.parametrize(
    ("kind", "targets", "after"),
    [
        ("ADD", 0, [(EUROS, 3, 0), (REFUND, 4, 1), (NEW, 0, 0)]),
        ("UPDATE", 1, [(NEW, 3, 0), (REFUND, 4, 1)]),
        ("REMOVE", 1, [(REFUND, 4, 1)]),
        ("MERGE", 2, [(NEW, 7, 1)]),
        ("BOOST", 1, [(EUROS, 4, 0), (REFUND, 4, 1)]),
        ("DEMOTE", 1, [(EUROS, 3, 1), (REFUND, 4, 1)]),
    ],
)
def test_each_op_waits_applies_undoes_and_applies_again(desk, pair, kind, targets, after):
    before = desk.rendered(), state(desk)
    op = desk.propose(kind, *pair[:targets], content=NEW, section="new" if kind == "ADD" else "")
    assert (desk.rendered(), state(desk)) == before

    accepted = op_accept(actor=desk.reviewer, op=op)
    first_render = desk.rendered()
    assert state(desk) == after
    assert accepted.revision == (None if kind in ("BOOST", "DEMOTE") else 3)

    ops_undo(actor=desk.reviewer, ops=[accepted])
    assert (desk.rendered(), state(desk)) == before

    op_accept(actor=desk.reviewer, op=op)
    assert (desk.rendered(), state(desk)) == (first_render, after)
    assert (len(desk.events("op.accepted")), len(desk.events("op.undone"))) == (2, 1)


def test_a_merge_keeps_its_lineage_and_its_pin(desk, pair):
    desk.edit(pair[1], pinned=True)
    op = op_accept(actor=desk.reviewer, op=desk.propose("MERGE", *pair))
    assert {source.key for source in op.made.merged_from.all()} == {bullet.id for bullet in pair}
    assert desk.bullet(op.made.key).pinned


def test_the_audit_says_who_accepted_what(desk):
    op = desk.propose("ADD", content=EUROS)
    op_accept(actor=desk.reviewer, op=op, content=NEW)
    (event,) = desk.events("op.accepted")
    after = event.payload.data["after"]
    assert (event.actor, event.subject) == ("acme-reviewer", f"op {op.pk}")
    assert (event.proposal_id, event.revision) == (op.proposal_id, 1)
    assert (after["proposed_content"], after["bullets"][0]["content"]) == (EUROS, NEW)


@pytest.mark.parametrize("change", [{"content": NEW}, {"section": "other"}, {"pinned": True}])
def test_a_stale_removal_keeps_the_edited_bullet(desk, pair, change):
    op = desk.propose("REMOVE", pair[0])
    edited = desk.edit(pair[0], **change)
    assert operations.stale_ids(desk.playbook, desk.ops()) == {op.pk}
    with pytest.raises(Conflict, match="edited"):
        op_accept(actor=desk.reviewer, op=op)
    assert desk.bullet(edited.id) == edited
    assert desk.events("op.accepted") == []
    assert op_reject(actor=desk.reviewer, op=op).status == "rejected"


def test_votes_and_edits_elsewhere_do_not_make_an_op_stale(desk, pair):
    op = desk.propose("UPDATE", pair[0], content=NEW)
    desk.vote(pair[0], harmful=1)
    desk.edit(pair[1], pinned=True)
    assert op_accept(actor=desk.reviewer, op=op).status == "accepted"


def test_an_edit_before_accepting_must_pass_the_gates(desk):
    op = desk.propose("ADD", content=EUROS)
    with pytest.raises(GateFailed, match="vague"):
        op_accept(actor=desk.reviewer, op=op, content="Be careful with prices.")
    assert (desk.ops()[0].status, desk.rendered()) == ("pending", "")


def test_undo_keeps_later_work_or_refuses(desk):
    op = op_accept(actor=desk.reviewer, op=desk.propose("ADD", content=EUROS))
    later = desk.add(REFUND)
    desk.edit(desk.bullet(op.made.key), content=NEW)
    with pytest.raises(Conflict, match="has changed since"):
        ops_undo(actor=desk.reviewer, ops=[op])
    desk.edit(desk.bullet(op.made.key), content=EUROS)
    ops_undo(actor=desk.reviewer, ops=[op])
    assert desk.rendered().endswith(f"### general\n- [{later.id}] {REFUND}")


def test_deciding_many_skips_what_it_cannot_and_one_undo_takes_back_the_rest(desk, pair):
    before = desk.rendered()
    requests = [
        OpRequest(OpType.UPDATE, content=NEW, bullet_ids=[pair[0].id]),
        OpRequest(OpType.REMOVE, bullet_ids=[pair[0].id]),
        OpRequest(OpType.ADD, "tone", "Thank the customer by name."),
        OpRequest(OpType.ADD, "tone", "Apologise once, and only once."),
    ]
    proposal = proposal_create(actor=desk.operator, playbook=desk.playbook, ops=requests)
    refused = ops_decide(actor=desk.reviewer, ops=desk.ops(), accept=True)
    assert [op.position for op in refused] == [2]
    ops_undo(actor=desk.reviewer, ops=operations.latest_decision(desk.reviewer, proposal))
    assert desk.rendered() == before
    assert {op.status for op in desk.ops()} == {"pending"}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (OpRequest(OpType.REMOVE, bullet_ids=["b-99"]), "no bullet b-99"),
        (OpRequest(OpType.BOOST), "exactly one"),
        (OpRequest(OpType.MERGE), "two or more"),
        (OpRequest(OpType.ADD, content=REFUND), "section"),
        (OpRequest(OpType.ADD, "s", "No changes are needed."), "actionable"),
    ],
)
def test_a_bad_op_is_named_and_nothing_is_queued(desk, bad, message):
    sound = OpRequest(OpType.ADD, "s", EUROS)
    with pytest.raises(Invalid, match=f"Op 2 .*{message}"):
        proposal_create(actor=desk.operator, playbook=desk.playbook, ops=[sound, bad])
    assert not Operation.objects.exists()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["ADD", "BOOST"])
def test_two_reviewers_accepting_one_op_at_once_apply_it_once(desk, kind):
    reviewers = [desk.member("reviewer", name).actor for name in ("first", "second")]
    bullet = desk.add(EUROS)
    for number in range(1, 6):
        targets = [bullet] if kind == "BOOST" else []
        op = desk.propose(kind, *targets, content=f"Send order {number} to the warehouse.")
        outcomes = at_once(
            *(lambda a=actor, op=op: op_accept(actor=a, op=op) for actor in reviewers)
        )
        (refusal,) = [outcome for outcome in outcomes if isinstance(outcome, Conflict)]
        assert "has already accepted this op" in str(refusal)
        assert len(desk.events("op.accepted")) == number
        assert desk.playbook.bullet_count - 1 + desk.bullet(bullet.id).helpful == number
    assert first_break(desk.team) is None


@pytest.mark.django_db(transaction=True)
def test_two_adds_of_one_text_accepted_at_once_give_one_bullet(desk):
    reviewer, ops = desk.reviewer, [desk.propose("ADD", content=EUROS) for _ in range(2)]
    outcomes = at_once(*(lambda op=op: op_accept(actor=reviewer, op=op) for op in ops))
    (refusal,) = [outcome for outcome in outcomes if isinstance(outcome, Conflict)]
    assert "already says this" in str(refusal)
    assert desk.playbook.bullet_count == 1
