import json

import pytest

from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example
from playbooks.jobs.kinds import inputs_shown_for
from playbooks.models import Job, Proposal
from playbooks.traffic.feedback import feedback_record
from playbooks.traffic.selectors.agreement import score_agreement
from tests.support.live import LESSON, adding, work
from tests.support.model_server import Raw
from tests.support.traffic import label, report, score

P = "/t/acme/playbooks/support"
OTHER = "Send a double charge to billing, whatever else is mentioned."
TOO_LONG = Raw(400, json.dumps({"error": {"message": "", "code": "context_length_exceeded"}}))


@pytest.fixture
def bad(desk, model_server):
    desk.connect(model_server)
    report(desk, "A good one", score=1)
    return [report(desk, f"Charged {n} times", key=f"k{n}", score=0) for n in range(4)]


def test_one_call_reads_the_selected_runs_with_their_comments(desk, bad, model_server):
    model_server.script = lambda request: json.dumps({"operations": adding(LESSON, OTHER)})
    score(desk, "k0", 0, comment="Zoe says no", expected="billing")
    feedback_record(actor=desk.operator, playbook=desk.playbook, run_key="k1", comment="Again!")
    browser = desk.browser("editor")
    started = browser.post(f"{P}/runs/learn/", {"runs": [run.pk for run in bad[:3]]})
    work()
    (request,) = model_server.requests
    shown = json.loads(request.user)["runs"]
    assert [run.get("feedback") for run in shown] == ["Zoe says no", "Again!", None]
    assert (shown[0]["expected"], shown[2]["input"]) == ("billing", "Charged 2 times")
    ops = desk.ops()
    assert [(op.content, op.verdict) for op in ops] == [(t, "unverified") for t in (LESSON, OTHER)]
    assert (Proposal.objects.count(), desk.bullets()) == (1, [])
    assert Example(0, {"ticket": "Charged 0 times"}, "").input_key in inputs_shown_for([ops[0].pk])
    assert "read 3 runs together" in browser.get(started.url).text
    desk.erase("Zoe")
    assert "Zoe" not in browser.get(started.url).text


def test_runs_that_do_not_fit_are_read_in_parts_and_still_make_one_proposal(
    desk, bad, model_server
):
    def script(request):
        data = json.loads(request.user)
        lesson = OTHER if data["playbook"] else LESSON
        return TOO_LONG if len(data["runs"]) > 2 else json.dumps({"operations": adding(lesson)})

    model_server.script = script
    job = desk.run(None, "learn_from_runs")
    assert "read 4 runs in 2 parts" in job.result.summary
    assert [op.content for op in job.proposal.operations.order_by("position")] == [LESSON, OTHER]


def test_a_teacher_that_cannot_answer_fails_the_job(desk, bad, model_server):
    model_server.script = lambda request: "No idea."
    job = desk.run(None, "learn_from_runs")
    assert (job.status, "no usable reply" in job.error, desk.ops()) == ("failed", True, [])


def test_learning_needs_a_teacher_and_this_playbooks_runs(desk, model_server):
    theirs = report(desk, "Wet box", score=0)
    with pytest.raises(Invalid, match="builtin"):
        desk.start(None, "learn_from_runs")
    desk.new_playbook("other")
    desk.connect(model_server)
    for options, cause in (({"runs": [theirs.pk]}, "no run"), ({}, "no bad run")):
        with pytest.raises(Invalid, match=cause):
            desk.start(None, "learn_from_runs", **options)
    assert not Job.objects.exists()


@pytest.fixture
def judged(desk):
    """Six labeled runs. A judge passed one that was wrong, and failed one that was right."""
    cases = [(1, None), (1, None), (1, None), (0, None), (1, "Yes."), (0, "No.")]
    for n, (given, answer) in enumerate(cases):
        report(desk, f"Question {n}", f"Reply {n}", key=f"k{n}")
        score(desk, f"k{n}", given, source="judge", comment=f"Reason {n}")
        label(desk, answer)


def test_a_judges_scores_are_held_against_peoples_labels(desk, judged):
    score(desk, "k4", 0)  # a user's thumbs-down, which is not the judge's
    found = score_agreement(desk.playbook)
    judge = found.judge
    assert [(s.points, s.count) for s in (judge.overall, judge.on_right, judge.on_wrong)] == [
        *((4, 6), (3, 4), (1, 2))
    ]
    assert judge.kappa == pytest.approx(0.25)
    assert [case.reason for case in judge.differing] == ["Reason 4", "Reason 3"]
    assert (found.others.overall.points, found.others.kappa) == (1, None)
    page = desk.browser("viewer").get(f"{P}/judge/").text
    assert ("66.7%" in page, "Question 4" in page, "Question 0" in page) == (True, True, False)


def test_the_programs_judge_is_asked_about_the_labeled_runs(desk, judged, model_server):
    with pytest.raises(Invalid, match="not a judge"):
        desk.start(None, "check_judge")
    desk.connect(model_server, metric="judge", judge="local")
    model_server.script = lambda request: json.dumps(
        {"score": int(json.loads(request.user)["expected"] != "No."), "reason": "Close enough"}
    )
    browser = desk.browser("editor")
    started = browser.post(f"{P}/judge/")
    work()
    assert [request.is_for_judge for request in model_server.requests] == [True] * 6
    assert "agreed with people on 5 of 6" in browser.get(started.url).text
    (case,) = browser.get(f"{P}/judge/").context["agreement"].differing
    assert (case.run.input, case.reason) == ("Question 4", "Close enough")
