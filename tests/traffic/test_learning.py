"""Updates and learning from failures, with a scripted teacher."""

import json
import re
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from django.db.models import F

from playbooks.content.withdrawals import bullet_withdraw
from playbooks.domain.audit import Action
from playbooks.models import Delivery, Endorsement, Job, Run, Signature, Update
from playbooks.review import bullet_edits, decisions
from playbooks.traffic.runs import runs_prune
from playbooks.traffic.selectors import learning
from playbooks.traffic.updates import learning_set
from playbooks.webhooks import endpoints
from tests.support.desk import at_once
from tests.support.live import LESSON, adding, fail, signal, teaching, work
from tests.support.model_server import Raw, completion

P = "/playbooks/support"
TOLD = {"example": {"q": "配送 #7?"}, "prediction": "No such order.", "feedback": "Drop the #."}


@pytest.fixture
def teacher(desk, model_server):
    model_server.script = teaching()
    desk.connect(model_server)
    return model_server


def settle(desk, **changes):
    learning_set(actor=desk.operator, playbook=desk.playbook, changes=changes)


def learned(desk, *signals):
    """What a failing run led to, once the worker has done its part."""
    run = fail(desk, *signals)
    work()
    return run.learning


def test_an_update_proposes_and_the_text_waits_for_a_decision(desk, teacher):
    api = desk.api("app")
    started = api.post(f"{P}/updates", TOLD | {"key": "k"})
    assert (started.status_code, started.json()["status"]) == (202, "queued")
    assert api.post(f"{P}/updates", TOLD | {"key": "k"}).json() == started.json()
    work()
    job = api.get(f"/jobs/{started.json()['id']}").json()
    assert (job["kind"], job["status"], job["usage"]["teacher_calls"]) == ("update", "succeeded", 2)
    shown = {"input": '{"q": "配送 #7?"}', "output": "No such order.", "feedback": "Drop the #."}
    assert json.loads(teacher.requests[0].user)["run"] == shown
    (op,) = desk.ops()
    assert (op.section, op.content, op.proposal_id) == ("orders", LESSON, job["proposal"])
    assert LESSON not in api.get(f"{P}/render").text
    decisions.op_accept(actor=desk.reviewer, op=op)
    assert LESSON in api.get(f"{P}/render").text


def test_the_manuals_requests_start_updates(desk, teacher):
    manual = (Path(__file__).parents[2] / "docs/traffic.md").read_text()
    sent = re.findall(r"curl .* \$P(/\w+) --json[\s\\]+'([^']+)'", manual)
    assert [desk.api("app").post(P + path, body).status_code for path, body in sent] == [202, 200]
    assert (Job.objects.count(), f"`{Signature.objects.get()}`" in manual) == (2, True)


def test_a_bad_update_is_refused_by_its_field(desk):
    api = desk.api("app")
    for field, value in (("example", " "), ("example", None), ("score", 2), ("key", "k" * 201)):
        refused = api.post(f"{P}/updates", TOLD | {field: value})
        assert (refused.status_code, field in refused.text) == (422, True)
    assert not Job.objects.exists()


def test_builtin_says_that_it_cannot_read_feedback_or_errors(desk, embedding_model):
    api = desk.api("editor")
    job = api.post(f"{P}/updates", TOLD).json()
    assert (job["status"], "no language model" in job["error"]) == ("failed", True)
    assert api.post(f"/jobs/{job['id']}/resume").status_code == 409  # or it could pass the budget
    run = api.post(f"{P}/runs", {"signals": [signal()]}).json()
    assert (run["job"], run["learning"], run["note"]) == (None, "no_teacher", job["error"])

    api.post(f"{P}/updates", TOLD | {"example": "Box was wet", "expected": "freight"})
    work()
    assert [op.content for op in desk.ops()] == ['Answer freight for messages like "Box was wet"']


@pytest.mark.django_db(transaction=True)
def test_clean_runs_cost_nothing_and_a_hundred_equal_failures_one_update(desk, teacher):
    api = desk.api("app")
    for _ in range(100):
        assert api.post(f"{P}/runs", {"signals": [], "score": 0}).json()["job"] is None
    work()
    assert teacher.requests == []

    def report(order):
        return api.post(f"{P}/runs", {"signals": [signal(order)]}).json()["job"]

    jobs = at_once(*(partial(report, order) for order in range(12)))
    jobs += map(report, range(12, 50))
    work()
    jobs += map(report, range(55_050, 55_100))
    work()
    assert len([job for job in jobs if job]) == Job.objects.count() == 1
    assert [request.system.split()[1] for request in teacher.requests] == ["reflect", "curate"]
    assert [(op.section, op.content) for op in desk.ops()] == [("failures_to_avoid", LESSON)]
    assert Signature.objects.get().times == 100


def test_a_run_sent_again_answers_with_its_job_and_counts_once(desk, teacher):
    api, body = desk.api("app"), {"key": "k", "signals": [signal(1), signal(2)]}
    first = api.post(f"{P}/runs", body).json()
    assert (first["job"]["kind"], first["learning"]) == ("update", "started")
    assert api.post(f"{P}/runs", body).json() == first
    assert Signature.objects.get().times == 1


def test_the_teacher_is_shown_twelve_new_signatures_and_the_rest_stay_new(desk, teacher):
    signals = [signal(tool=name) for name in "abcdefghijklmn"]
    assert [learned(desk, *signals) for _ in range(3)] == ["started", "started", "covered"]
    shown = [json.loads(request.user)["run"]["errors"] for request in teacher.requests[::2]]
    assert ["".join(error[0] for error in errors) for errors in shown] == ["abcdefghijkl", "mn"]


def test_the_settings_decide_which_runs_are_learned_from(desk, teacher):
    a, b, c = (signal(tool=name) for name in "abc")
    settle(desk, from_failures=False)
    assert learned(desk, a, b) == "off"
    settle(desk, from_failures=True, min_signals=2)
    runs = ([a, a], [a, b], [b, c], [a, b])
    assert [learned(desk, *run) for run in runs] == ["too_few", "started", "too_few", "covered"]
    settle(desk, dedupe=False)
    assert learned(desk, a, b) == "started"
    assert len(teacher.requests) == 4


@pytest.mark.parametrize(
    ("decision", "status", "again"),
    [
        ("reject", "rejected", "covered"),
        ("accept", "live", "covered"),
        ("merge", "live", "covered"),
        ("withdraw", "rejected", "covered"),
        ("delete", "lapsed", "started"),
    ],
)
def test_a_signature_is_covered_until_its_bullet_is_deleted(desk, teacher, decision, status, again):
    learned(desk)
    decide = decisions.op_reject if decision == "reject" else decisions.op_accept
    decide(actor=desk.reviewer, op=desk.ops()[0])
    where = {"actor": desk.operator, "playbook": desk.playbook}
    if decision == "merge":
        desk.add("Order numbers never start with #.")
        merge = desk.propose("MERGE", *desk.bullets(), content="Drop the # of an order number.")
        decisions.op_accept(actor=desk.reviewer, op=merge)
    elif decision == "withdraw":
        bullet_withdraw(bullet_id=desk.bullets()[0].id, **where)
    elif decision == "delete":
        bullet_edits.bullet_delete(bullet_id=desk.bullets()[0].id, **where)
    assert [
        outcome.status for outcome in learning.update_outcomes(Update.objects.all()).values()
    ] == [status]
    assert learned(desk) == again


@pytest.mark.parametrize("reply", [Raw(401), completion('{"error": "It', "length")])
def test_a_failed_update_is_tried_again_at_once_and_then_after_a_pause(desk, teacher, reply):
    teacher.script = lambda request: reply
    assert [learned(desk) for _ in range(3)] == ["started", "started", "paused"]
    Job.objects.update(finished_at=F("finished_at") - timedelta(seconds=61))
    teacher.script = teaching()
    assert [learned(desk) for _ in range(2)] == ["started", "covered"]
    assert len(desk.ops()) == 1


@pytest.mark.parametrize(
    ("junk", "reason"), [("No changes are needed.", "actionable"), (LESSON, "already says this")]
)
def test_junk_never_reaches_the_queue_and_its_reason_is_recorded(desk, teacher, junk, reason):
    desk.add(LESSON)
    desk.set_policy("everything")
    teacher.script = teaching(adding(junk))
    assert [learned(desk, signal(order)) for order in range(50)] == ["started"] + ["covered"] * 49
    desk.api("app").post(f"{P}/updates", TOLD)
    work()
    outcomes = learning.update_outcomes(Update.objects.all()).values()
    assert [(outcome.status, reason in outcome.why) for outcome in outcomes] == [
        ("nothing_to_add", True)
    ] * 2
    assert (desk.ops(), desk.playbook.revision) == ([], 2)


def test_the_daily_budget_holds_with_updates_under_way_and_starts_again(desk, teacher):
    settle(desk, daily_calls=7)
    teacher.script = teaching(adding("TODO"))  # which takes a third call, to mend
    runs = [fail(desk, signal(tool=name)) for name in "abc"]
    assert [run.learning for run in runs] == ["started", "started", "over_budget"]
    refused = desk.api("app").post(f"{P}/updates", TOLD)
    assert (refused.status_code, "7 model calls a day" in refused.text) == (429, True)
    work()
    assert len(teacher.requests) == learning.calls_today(desk.playbook) == 5
    Update.objects.update(at=F("at") - timedelta(days=1))
    # The budget cut b's update short, so only a's covers anything.
    assert [learned(desk, signal(tool=name)) for name in "abc"] == ["covered", "started", "started"]


def test_a_repeated_lesson_strengthens_the_waiting_op(desk, teacher):
    learned(desk)
    teacher.script = teaching(adding(LESSON.upper().rstrip(".")))
    other = [fail(desk, signal(order, tool="refund")) for order in range(2)]
    work()
    (op,) = desk.ops()
    job = other[0].updates.get().job
    assert (job.result.kept, str(op) in job.result.summary) == (0, True)
    assert learned(desk, signal(tool="refund")) == "covered"

    teacher.script = teaching(adding(LESSON.replace("Strip", "Never strip")))
    learned(desk, signal(tool="cancel"))
    assert (len(desk.ops()), Endorsement.objects.count()) == (2, 1)


def test_a_stale_op_is_not_strengthened(desk, teacher):
    bullet = desk.add("Call lookup_order with the number as typed.")
    teacher.script = teaching([{"type": "REMOVE", "bullet_ids": [bullet.id]}])
    for name in "ab":
        learned(desk, signal(tool=name))
    desk.edit(bullet, content="Call lookup_order with the number alone.")
    learned(desk, signal(tool="c"))
    assert [op.endorsements.count() for op in desk.ops()] == [1, 0]


def test_updates_stay_out_of_job_lists_the_audit_and_job_webhooks(desk, teacher):
    endpoints.webhook_create(
        actor=desk.operator, details=endpoints.WebhookDetails("a", teacher.url)
    )
    for name in "abc":
        learned(desk, signal(tool=name))
    assert [delivery.event for delivery in Delivery.objects.all()] == ["ops.waiting"]
    assert desk.events(Action.JOB_STARTED) == []
    api = desk.api("viewer")
    assert [api.get(f"{P}/jobs{q}").json()["count"] for q in ("", "?updates=true")] == [0, 3]
    assert not desk.browser("viewer").get("/t/acme/").context["jobs"]


def test_coverage_outlasts_the_runs(desk, teacher):
    learned(desk)
    settle(desk, min_signals=2)
    learned(desk, signal(tool="other"))
    Run.objects.update(stored_at=F("at") - timedelta(days=31))
    Signature.objects.update(last_at=F("last_at") - timedelta(days=31))
    runs_prune()
    assert (Run.objects.count(), Signature.objects.count(), learned(desk)) == (0, 1, "covered")
