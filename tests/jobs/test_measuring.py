"""Evaluate, Verify, and what becomes of an evolve job's ops."""

import json

import pytest

from playbooks.domain.errors import Conflict, Invalid
from playbooks.jobs.runner import job_run
from playbooks.jobs.selectors import evaluations
from playbooks.programs.connections import ConnectionDetails, connection_create
from playbooks.review.decisions import op_accept, op_reject, op_reword, ops_decide, ops_undo
from playbooks.review.selectors import operations, review
from tests.support import parcels
from tests.support.model_server import ModelServer, play_parcels

pytestmark = pytest.mark.usefixtures("no_model_sockets")

WET, LATE = parcels.rule("wet", "freight"), parcels.rule("late", "tracking")


@pytest.fixture
def dataset(desk, model_server):
    desk.connect(model_server)
    return desk.dataset(parcels.HALF_CSV)


def verify(desk, dataset, *ops):
    job = desk.run(dataset, "verify", ops=[op.pk for op in ops])
    assert job.status == "succeeded", job.error
    return [operations.operation(desk.operator, op.pk) for op in ops]


def test_two_revisions_are_compared_example_by_example(desk, dataset):
    desk.add(WET)
    desk.add(parcels.rule("hello", "billing"))
    job = desk.run(dataset, "evaluate", revision=1, compare_revision=3)
    assert job.result.summary == "A scores 18.2% and B 36.4% on 55 examples."
    assert [
        evaluations.example_results(job, show).count() for show in evaluations.ResultFilter
    ] == [55, 55, 20, 10]
    matrix = evaluations.confusion(job, "b")
    assert matrix.columns == ["billing", "freight", "general", "tracking"]
    assert [[cell.count for cell in cells] for _, cells in matrix.rows] == [
        [0, 0, 10, 0],
        [0, 20, 0, 0],
        [10, 0, 0, 0],
        [0, 0, 15, 0],
    ]
    assert desk.ops() == []
    broken = desk.api().get(f"/jobs/{job.pk}/examples?show=broken").json()["items"][0]
    assert (broken["a"][0]["output"], broken["b"][0]["output"]) == ("general", "billing")
    cell = desk.browser().get(f"/t/acme/jobs/{job.pk}/?side=b&expected=general&answered=billing")
    assert (cell.text.count("hello parcel"), cell.text.count("wet parcel")) == (10, 0)


def test_two_students_are_compared_and_an_evaluation_is_fresh(desk, dataset):
    with ModelServer(lambda request: "freight") as rival:
        connection_create(
            actor=desk.operator, slug="rival", details=ConnectionDetails(rival.url, "m")
        )
        desk.run(dataset, "evaluate", split="test")
        job = desk.run(dataset, "evaluate", compare_student="rival", split="test")
    assert (job.result.before.test.points, job.result.after.test.points) == (2, 4)
    assert (job.usage.student_calls, job.usage.reused, len(rival.requests)) == (22, 0, 11)


@pytest.mark.parametrize("options", [{}, {"proposals_per_round": 1}], ids=["rounds", "one by one"])
def test_a_model_that_improved_behind_its_name_verifies_no_bullet(
    desk, dataset, model_server, options
):
    def improved(request):
        if not request.is_for_teacher:
            return parcels.TEAMS[request.user.split()[0]]
        quotes = [json.loads(request.user)["failures"][0]["input"]]
        return json.dumps({"ops": [{"content": "Water the office plants.", "quotes": quotes}]})

    desk.run(dataset, max_calls=dataset.count + 1)
    model_server.script = improved
    job = desk.run(dataset, **options)
    assert job.usage.reused_earlier
    assert (job.status, job.result.kept, desk.ops()) == ("succeeded", 0, [])


def test_verify_grades_any_op_and_changes_nothing_that_is_served(desk, dataset):
    spare, needed = desk.add("Answer in one word, in lower case."), desk.add(LATE)
    served = desk.rendered()
    cases = {
        "verified": desk.propose("ADD", content=WET),
        "rejected": desk.propose("REMOVE", needed),
        "weak": desk.propose("REMOVE", spare),
    }
    for verdict, op in cases.items():
        (op,) = verify(desk, dataset, op)
        assert (op.final_verdict, op.status) == (verdict, "pending")
    assert (desk.rendered(), len(desk.ops()), len(desk.events("op.verified"))) == (served, 3, 3)


def test_a_selection_is_verified_as_one_change_and_no_rule_takes_a_part_of_it(desk, dataset):
    good, idle = desk.propose("ADD", content=WET), desk.propose("ADD", content="Read it all first.")
    desk.set_policy("verified")
    good, idle = verify(desk, dataset, good, idle)
    assert [(op.verdict, op.status) for op in (good, idle)] == [("verified", "pending")] * 2
    op_reject(actor=desk.reviewer, op=good)
    assert (
        f"together with change {good.pk}, which was rejected"
        in review.caveats(desk.playbook, [idle])[idle.pk][0]
    )
    assert verify(desk, dataset, desk.propose("ADD", content=LATE))[0].status == "accepted"


def test_a_verdict_belongs_to_the_words_that_were_measured(desk, dataset, model_server):
    op = op_reword(
        actor=desk.reviewer, op=desk.propose("ADD", content="Wet goes to freight."), content=WET
    )
    (op,) = verify(desk, dataset, op)
    measured = [request.system for request in model_server.requests]
    op = op_accept(actor=desk.reviewer, op=op)
    assert (op.final_content, op.final_verdict) == (WET, "verified")
    assert any(system.endswith(desk.rendered()) for system in measured)
    assert verify(desk, dataset, op)[0].evidence.fixed == 16  # against the revision before it
    ops_undo(actor=desk.reviewer, ops=[op])
    assert desk.ops()[0].final_verdict == "unverified"

    job = desk.start(dataset, "verify", ops=[op.pk])
    op_reword(actor=desk.reviewer, op=op, content=LATE)
    job_run(job.pk)
    assert desk.ops()[0].final_verdict == "unverified"


def test_verify_does_not_count_the_examples_that_the_ops_teacher_saw(desk, dataset):
    desk.run(dataset, max_proposals=1, proposals_per_round=1, verify=False)
    desk.run(dataset, "evolve")
    of_cluster, of_epoch = [op for op in desk.ops() if op.content == WET]
    assert verify(desk, dataset, of_cluster)[0].evidence.fixed == 16 - 8
    (of_epoch,) = verify(desk, dataset, of_epoch)
    assert (of_epoch.evidence.fixed, of_epoch.verdict) == (4, "weak")


def test_verify_does_not_prove_a_removal_on_the_examples_that_accused_the_bullet(desk, dataset):
    desk.add(WET)
    desk.add(parcels.rule("wet", "billing"))
    desk.run(dataset, "tidy")
    op = desk.ops()[0]
    assert op.evidence.shown_fixed
    (checked,) = verify(desk, dataset, op)
    assert checked.evidence.fixed == op.evidence.fixed < 16


def test_each_check_that_fell_short_is_kept_and_raises_the_bar(desk, model_server):
    desk.connect(model_server)
    rows = [f"wet {n},freight,train" for n in range(5)] + ["hello 1,general,train"]
    dataset = desk.dataset("\n".join(["ticket,label,split", *rows]))
    first, second = desk.propose("ADD", content=WET), desk.propose("ADD", content=f"{WET} Do.")
    assert verify(desk, dataset, first)[0].verdict == "verified"
    model_server.script = lambda request: "general"  # an unlucky draw
    verify(desk, dataset, second)
    model_server.script = play_parcels
    (second,) = verify(desk, dataset, second)
    assert (second.evidence.fixed, second.verdict) == (5, "weak")
    assert [check.verdict for check in second.evidence.earlier_checks] == ["rejected"]


def test_a_merge_with_new_words_must_gain(desk, dataset):
    twins = desk.add(WET), desk.add(f"{WET} Really.")
    same = desk.propose("MERGE", *twins, content=WET)
    new = desk.propose("MERGE", *twins, content=f"{WET} Then water the plants.")
    assert verify(desk, dataset, same)[0].verdict != "rejected"
    assert verify(desk, dataset, new)[0].verdict == "rejected"


def test_ops_that_cannot_be_measured_are_refused_at_once(desk, dataset):
    bullet = desk.add(LATE)
    remove, update = desk.propose("REMOVE", bullet), desk.propose("UPDATE", bullet, content=WET)
    with pytest.raises(Conflict, match="Two of these ops"):
        desk.start(dataset, "verify", ops=[remove.pk, update.pk])
    desk.edit(bullet, content="Send late parcels to tracking.")
    with pytest.raises(Conflict, match="stale"):
        desk.start(dataset, "verify", ops=[remove.pk])
    desk.new_playbook("other")
    with pytest.raises(Invalid, match="no op"):
        desk.start(dataset, "verify", ops=[remove.pk])


def curate_once(model_server, *ops):
    replies = [ops]

    def script(request):
        if request.system.startswith("You curate"):
            return json.dumps({"operations": replies.pop() if replies else []})
        return play_parcels(request)

    model_server.script = script


def test_accepting_an_evolves_ops_gives_the_prompt_that_it_scored(desk, dataset, model_server):
    a, b, c, d = (desk.add(f"Keep house rule {name} in mind.").id for name in "abcd")
    curate_once(
        model_server,
        {"type": "ADD", "section": "routing", "content": WET},
        {"type": "MERGE", "bullet_ids": [c, a], "content": "Keep rules a and c in mind."},
        {"type": "UPDATE", "bullet_ids": [b], "content": LATE, "section": "late"},
        {"type": "REMOVE", "bullet_ids": [d]},
    )
    desk.run(dataset, "evolve")
    assert ops_decide(actor=desk.reviewer, ops=desk.ops(), accept=True) == {}
    assert model_server.student_requests[-1].system.endswith("\n\n" + desk.rendered())
    assert {bullet.source for bullet in desk.bullets()} == {"reflector", "manual"}


def test_no_rule_accepts_half_a_replacement(desk, dataset, model_server):
    old = desk.add("Refunds take 5 days.")
    desk.set_policy("everything")
    add = {"type": "ADD", "content": "Refunds take TODO days."}
    curate_once(model_server, {"type": "REMOVE", "bullet_ids": [old.id]}, add)
    desk.run(dataset, "evolve")
    (op,) = desk.ops()
    assert (op.status, desk.bullets()) == ("pending", [old])
    assert "Its replacement" in desk.browser().get(f"/t/acme/ops/{op.pk}/").text
