"""Jobs whose model answers 200 with an empty text, or fails for a while."""

import json

import pytest

from playbooks.domain.errors import ModelUnavailable
from playbooks.engine import calls
from playbooks.jobs.claims import Claim
from playbooks.jobs.lifecycle import job_cancel, job_resume
from playbooks.jobs.runner import job_run
from playbooks.models import Job, ModelCall, Operation
from playbooks.programs.connections import ConnectionDetails, connection_create, connection_test
from tests.support import parcels
from tests.support.databases import migrate_data
from tests.support.model_server import Raw, completion, play_parcels

pytestmark = pytest.mark.usefixtures("short_waits", "word_model")

CSV = "ticket,label\n" + "".join(f"{ticket},{team}\n" for ticket, team in parcels.ROWS[::4])
ROWS = len(parcels.ROWS[::4])
ALWAYS = parcels.ROWS[0][0]


@pytest.fixture
def dataset(desk, model_server):
    desk.connect(model_server, teacher="local")
    return desk.dataset(CSV)


def resumed(desk, job):
    job_resume(actor=desk.operator, job=job)
    job_run(job.pk)
    return Job.objects.get(pk=job.pk)


def blank_if(is_blank):
    return lambda request: "" if is_blank(request) else play_parcels(request)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("chat", completion("")),
        ("chat", completion(None)),
        ("chat", completion("<think>Hm.</think> \n")),
        ("agent", Raw(body=json.dumps({"output": " "}))),
        ("agent", Raw(body=json.dumps({"output": None}))),
    ],
)
def test_a_blank_fails_the_connections_test(desk, model_server, kind, reply):
    model_server.script = lambda request: reply
    details = ConnectionDetails(model_server.url, "scripted")
    made = connection_create(actor=desk.operator, slug="a", details=details, kind=kind)
    with pytest.raises(ModelUnavailable, match="Connection a gave a blank answer"):
        connection_test(actor=desk.operator, connection=made)


def test_blanks_at_any_stage_fail_the_job_and_it_resumes_to_an_undisturbed_end(
    desk, model_server, dataset
):
    calm = desk.run(dataset, max_proposals=1, fresh=True)
    total, proposed = len(model_server.requests), Operation.objects.count()
    assert calm.result.kept == 1
    job = desk.start(dataset, max_proposals=1, fresh=True)
    for start in (0, ROWS // 2, ROWS, (ROWS + total) // 2, total - 1):
        model_server.requests.clear()
        left = start - job.model_calls.count()
        answers = iter(range(left))
        model_server.script = blank_if(lambda request, left=answers: next(left, None) is None)
        job = resumed(desk, job)
        assert job.status == "failed"
        assert "Connection local gave a blank answer" in job.error
        assert Operation.objects.count() == proposed

    model_server.script = play_parcels
    job = resumed(desk, job)
    assert (job.result, job.usage.calls) == (calm.result, calm.usage.calls)
    assert not job.model_calls.filter(output="").exists()


def test_an_answer_that_is_always_blank_is_counted_and_never_reused(desk, model_server, dataset):
    model_server.script = blank_if(lambda request: request.user == ALWAYS)
    job = desk.run(dataset, "evaluate")
    assert (job.status, job.usage.student_calls) == ("succeeded", ROWS)
    page = desk.job_page(job)
    assert "The answer was blank" in page
    assert ">1 student call</a>" in page

    model_server.script = play_parcels
    model_server.requests.clear()
    desk.run(dataset, "evaluate", fresh=False)
    assert [request.user for request in model_server.requests] == [ALWAYS]


@pytest.mark.parametrize("is_own", [False, True])
def test_blanks_that_an_earlier_release_stored_are_asked_again(desk, model_server, dataset, is_own):
    job = first = desk.run(dataset, "evaluate")
    ModelCall.objects.filter(input__startswith="hello").update(output="")
    migrate_data("0027_current_shapes", "retire_blanks")
    model_server.requests.clear()
    if is_own:
        Job.objects.update(status="failed")
        job.example_results.all().delete()
        job = resumed(desk, job)
    else:
        job = desk.run(dataset, "evaluate", fresh=False)
    assert job.result.before == first.result.before
    assert {request.user.split()[0] for request in model_server.requests} == {"hello"}
    assert job.model_calls.filter(input__startswith="hello", output="general").count() == 5


@pytest.mark.parametrize(
    ("failure", "cause"), [(Raw(503), "failed (HTTP 503)"), (completion(""), "gave a blank answer")]
)
def test_progress_names_the_cause_while_a_model_is_retried_and_no_longer(
    desk, model_server, dataset, monkeypatch, settings, failure, cause
):
    settings.MODEL_RETRIES = 1000  # so that they outlast a slow report
    monkeypatch.setattr(calls, "CHECKPOINT_SECONDS", 0.001)
    monkeypatch.setattr(calls, "IDLE_CHECKPOINT_SECONDS", 0.001)
    job, api, said = desk.start(dataset, "evaluate", concurrency=1), desk.api(), []
    write = Claim.progressed

    def watched(claim, progress, usage):
        write(claim, progress, usage)
        shown = api.get(f"/jobs/{job.pk}").json()["progress"]
        said.append((shown["done"], shown["retrying"]))

    def script(request):
        is_down = len(model_server.requests) > 3 and not any(text for _, text in said)
        return failure if is_down else play_parcels(request)

    monkeypatch.setattr(Claim, "progressed", watched)
    model_server.script = script
    job_run(job.pk)
    assert Job.objects.get().status == "succeeded"
    assert any(f"Connection local {cause}" in text for _, text in said)
    assert {text for done, text in said if 5 < done < ROWS - 10} == {""}
    assert said[-1][1] == ""


def test_a_job_that_is_cancelled_in_a_retry_stops_saying_so(desk, dataset):
    job = desk.start(dataset, "evaluate")
    Job.objects.update(status="running", progress_data={"retrying": "It is down."})
    assert "<b>Retrying.</b> It is down." in desk.job_page(job)
    assert job_cancel(actor=desk.operator, job=job).progress.retrying == ""
