"""Jobs on Postgres, through the `openai` client and a scripted server on loopback."""

import itertools
import json
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.jobs import JobOutput, JobResult
from playbooks.jobs.claims import Claim, ClaimLost
from playbooks.jobs.late_proposals import trial_send_to_review
from playbooks.jobs.lifecycle import job_cancel
from playbooks.jobs.runner import job_run
from playbooks.jobs.sweeping import jobs_sweep
from playbooks.models import Job, Proposal
from playbooks.programs.connections import ConnectionDetails, connection_update
from playbooks.review.decisions import op_accept, op_reject, ops_decide
from playbooks.review.selectors import review
from tests.support import parcels
from tests.support.model_server import Raw, completion, play_parcels

pytestmark = pytest.mark.usefixtures("no_model_sockets")


def test_a_job_alone_changes_nothing_that_is_served(desk, dataset):
    desk.add("Answer in one word, in lower case.")
    app = desk.api("app")
    before = app.get("/playbooks/support/render")
    job = desk.run(dataset)
    after = app.get("/playbooks/support/render")
    assert (job.status, job.result.kept) == ("succeeded", 3)
    assert desk.statuses() == ["pending"] * 3
    assert (after.content, after["ETag"]) == (before.content, before["ETag"])


def test_the_prompt_that_was_verified_is_the_prompt_that_is_served(desk, dataset, model_server):
    desk.add("Answer in one word, in lower case.", "tone")
    desk.run(dataset)
    ops_decide(actor=desk.reviewer, ops=desk.ops(), accept=True)
    assert model_server.student_requests[-1].system.endswith("\n\n" + desk.rendered())


def test_a_students_prompt_does_not_depend_on_the_expected_answer(desk, model_server):
    desk.connect(model_server)
    model_server.script = lambda request: "no lesson, and no label"

    def requests_when(answers, slug):
        rows = [f"{ticket},{team}" for (ticket, _), team in zip(parcels.ROWS, answers, strict=True)]
        model_server.requests.clear()
        desk.run(desk.dataset("\n".join(["ticket,label", *rows]), slug), fresh=True)
        return sorted(json.dumps(request.body) for request in model_server.student_requests)

    answers = [team for _, team in parcels.ROWS]
    true = requests_when(answers, "true")
    assert len(true) == len(parcels.ROWS)
    assert requests_when(answers[50:] + answers[:50], "relabelled") == true


def test_a_free_text_student_never_meets_an_answer(desk, model_server):
    desk.connect(model_server)
    desk.run(desk.dataset('{"ticket": "Box was wet", "expected": "zq-freight"}'), verify=False)
    assert "zq-freight" not in model_server.student_requests[0].text
    assert '"expected": "zq-freight"' in model_server.teacher_requests[0].user


@pytest.mark.parametrize(
    ("options", "splits"), [({}, {"train", "validation"}), ({"proposals_per_round": 1}, {"train"})]
)
def test_the_teacher_never_sees_a_test_example_and_validation_only_with_folds(
    desk, dataset, model_server, options, splits
):
    job = desk.run(dataset, **options)
    seen = "\n".join(request.text for request in model_server.teacher_requests)
    assert {e.split for e in dataset.examples.all() if e.inputs["ticket"] in seen} == splits
    assert job.usage.teacher_calls == len(model_server.teacher_requests)
    assert job.usage.student_calls == len(model_server.student_requests)


def test_the_teacher_never_sees_a_validation_split_that_the_file_gave(desk, model_server):
    desk.connect(model_server)
    splits = itertools.cycle(["train", "train", "validation"])
    rows = [f"{ticket},{team},{next(splits)}" for ticket, team in parcels.ROWS]
    dataset = desk.dataset("\n".join(["ticket,label,split", *rows]))
    desk.run(dataset)
    seen = "\n".join(request.text for request in model_server.teacher_requests)
    assert {e.split for e in dataset.examples.all() if e.inputs["ticket"] in seen} == {"train"}


def test_the_test_split_is_run_only_before_and_after(desk, dataset, model_server):
    desk.run(dataset)
    ticket = dataset.examples.filter(split="test").first().inputs["ticket"]
    asked = [request for request in model_server.requests if request.user == ticket]
    assert [request.system.count("\n- [") for request in asked] == [0, 3]


def test_a_second_job_reuses_only_its_baseline_unless_told_or_the_model_changed(desk, model_server):
    local, dataset = desk.connect(model_server), desk.dataset()

    def reused(**options):
        return desk.run(dataset, max_proposals=1, proposals_per_round=1, **options).usage

    first, again = reused(), reused()
    assert first.reused_earlier == 0 < again.reused_earlier <= len(parcels.ROWS)
    assert again.student_calls > len(parcels.ROWS)
    assert reused(fresh=True).student_calls == first.student_calls
    details = ConnectionDetails(model_server.url, "another model")
    connection_update(actor=desk.operator, connection=local, details=details)
    assert reused().reused_earlier == 0


def test_a_brief_outage_gives_the_same_scores_as_none(desk, dataset, model_server):
    healthy = desk.run(dataset, max_proposals=1)
    count = itertools.count()
    model_server.script = lambda r: Raw(429) if 20 <= next(count) < 23 else play_parcels(r)
    assert desk.run(dataset, max_proposals=1, fresh=True).result == healthy.result


def test_a_lasting_outage_fails_the_job_and_its_answers_serve_the_next(desk, dataset, model_server):
    count = itertools.count()
    model_server.script = lambda r: Raw(500) if next(count) >= 50 else play_parcels(r)
    failed = desk.run(dataset, concurrency=1)
    assert (failed.status, failed.result.before) == ("failed", None)
    assert "HTTP 500" in failed.error
    model_server.script = play_parcels
    assert desk.run(dataset).usage.reused_earlier == failed.usage.student_calls == 50


def test_a_student_that_runs_out_of_tokens_is_not_scored_as_wrong(desk, dataset, model_server):
    model_server.script = lambda request: completion("<think>Let me see", "length")
    job = desk.run(dataset)
    assert (job.status, job.result.before) == ("failed", None)
    assert "ran out of tokens" in job.error


def test_a_wrong_key_fails_the_job_at_once(desk, dataset, model_server):
    model_server.script = lambda request: Raw(401)
    job = desk.run(dataset)
    assert "refused the API key" in job.error
    assert len(model_server.requests) <= job.options.concurrency


@pytest.mark.django_db(transaction=True)
def test_cancel_stops_a_running_job_which_then_proposes_nothing(desk, dataset, model_server):
    job = desk.start(dataset, proposals_per_round=1)

    def cancel_at_second_lesson(request):
        if request.is_for_teacher and len(model_server.teacher_requests) == 2:
            job_cancel(actor=desk.operator, job=job)
            connection.close()
        return play_parcels(request)

    model_server.script = cancel_at_second_lesson
    job_run(job.pk)
    job.refresh_from_db()
    assert (job.status, job.trials.count()) == ("cancelled", 1)
    assert model_server.requests[-1].is_for_teacher
    assert not Proposal.objects.exists()
    assert trial_send_to_review(actor=desk.reviewer, job=job, number=1).verdict == "verified"


def test_a_repeated_message_runs_a_job_once_and_a_cancelled_job_never(desk, dataset, model_server):
    job_run(job_cancel(actor=desk.operator, job=desk.start(dataset)).pk)
    assert model_server.requests == []
    job = desk.run(dataset, max_proposals=1, proposals_per_round=1)
    job_run(job.pk)
    assert len(desk.ops()) == len(model_server.teacher_requests) == 1
    with pytest.raises(Conflict, match="already succeeded"):
        job_cancel(actor=desk.operator, job=job)


def test_a_dead_workers_job_is_taken_over_and_its_late_writes_are_refused(desk, dataset):
    job = desk.start(dataset, max_proposals=1)
    dead = Claim.take(job.pk)
    jobs_sweep()
    assert Claim.take(job.pk) is None  # its lease still runs

    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    jobs_sweep()
    successor = Claim.take(job.pk)
    with pytest.raises(ClaimLost):
        dead.succeed(JobOutput(JobResult()))
    dead.fail("late")
    job.refresh_from_db()
    assert (job.status, job.attempt) == ("running", successor.job.attempt) == ("running", 2)


def test_a_refused_bullet_enters_the_queue_only_when_a_reviewer_sends_it(desk, dataset):
    job = desk.run(dataset, max_proposals=1, min_held_in_gain=0.9)
    assert desk.ops() == []
    assert trial_send_to_review(actor=desk.reviewer, job=job, number=1).verdict == "rejected"
    with pytest.raises(Conflict):
        trial_send_to_review(actor=desk.reviewer, job=job, number=1)


def test_evidence_says_when_what_it_assumed_no_longer_holds(desk, dataset, model_server):
    def caveats():
        last = desk.ops()[-1]
        return " ".join(
            review.card(desk.reviewer, last, review.queue(desk.reviewer, last.proposal)).caveats
        )

    desk.run(dataset, proposals_per_round=1)
    first, second, _ = desk.ops()
    assert caveats() == ""
    op_reject(actor=desk.reviewer, op=first, reason="Wet parcels go to claims now.")
    edited = op_accept(actor=desk.reviewer, op=second, content="Send late parcels to tracking.")
    assert f"change {first.pk} (“{first.content}”), which was rejected" in caveats()
    assert f"change {second.pk} (“{second.content}”), which was edited" in caveats()
    listed = desk.api().get("/playbooks/support/operations").json()["items"]
    assert " ".join(listed[-1]["evidence"]["caveats"]) == caveats()
    assert (edited.verdict, edited.final_verdict) == ("verified", "unverified")
    desk.set_program(instruction="New.", student="local")
    assert "is not as it was measured" in caveats()

    desk.run(dataset, max_proposals=1)
    assert "Wet parcels go to claims now." in model_server.teacher_requests[-1].user


def test_builtin_refuses_a_free_text_task_before_any_job_exists(desk):
    with pytest.raises(Invalid, match="only on label tasks"):
        desk.start(desk.dataset(label_task=False))
    assert not Job.objects.exists()
