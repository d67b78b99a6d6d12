"""What a job's page, its API and its report say once it has ended, and what they offer next."""

import itertools
import re

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop, Trial
from playbooks.jobs.claims import Claim
from playbooks.jobs.lifecycle import job_cancel
from playbooks.jobs.runner import job_run
from playbooks.jobs.selectors import jobs
from playbooks.models import Connection, Job
from playbooks.programs import selectors as program_selectors
from playbooks.programs.connections import ConnectionDetails, connection_create, connection_update
from tests.support import parcels
from tests.support.forms import words
from tests.support.model_server import Raw, play_parcels
from tests.support.outputs import ROUNDS_OUTPUT

JOBS = "/t/acme/playbooks/support/jobs/"
WET = parcels.rule("wet", "freight")


def unfolded(html):
    return words(
        re.sub(r'<details id="statistics" class="fold">.*</details>', "", html, flags=re.S)
    )


def ended_with(desk, dataset, output):
    job = desk.start(dataset)
    Claim.take(job.pk).succeed(output)
    return jobs.job(desk.operator, job.pk)


def test_the_page_leads_with_the_result_and_folds_the_statistics(desk, dataset):
    page = desk.job_page(ended_with(desk, dataset, ROUNDS_OUTPUT))
    shown = unfolded(page)
    sentence = "these 2 changes took the score from 50% to 95% on 40 examples that their author"
    assert shown.index(sentence) < shown.index("Review the changes") < shown.index("qty")
    assert "Wholly right rows25.0% 10/4090.0% 36/40" in shown
    assert "Without this, 12 examples go wrong." in shown
    for folded in ("95% interval", "Round 2 Rolled back", "student calls"):
        assert folded in words(page)
        assert folded not in shown
    assert "after each round" in page
    assert "after each proposal" not in page


def test_the_api_and_the_report_give_rounds_fields_and_doubts(desk, dataset):
    job = ended_with(desk, dataset, ROUNDS_OUTPUT)
    result = desk.api().get(f"/jobs/{job.pk}").json()["result"]
    report = desk.api().get(f"/jobs/{job.pk}/report").json()
    by_field = {"fields": {"item": 1, "qty": 0.9}, "wholly_right": 0.9}
    assert result["after"]["by_field"]["test"] == by_field
    assert by_field.items() <= report["after"]["test"].items()
    assert [one["scores"] and one["scores"]["train"] for one in result["rounds"]] == [0.95, None]
    for described in (result, report):
        assert [one["kept"] for one in described["rounds"]] == [True, False]
        assert [one["line"] for one in described["doubted_labels"]] == [3]
    assert (report["evidence"]["verdict"], report["evidence"]["fixed"]) == ("verified", 26)


def test_a_job_that_kept_nothing_says_what_to_do(desk, dataset):
    result = JobResult(stop=Stop.NO_GAIN, summary="Nothing helped.", advice="Add <b>examples</b>.")
    job = ended_with(desk, dataset, JobOutput(result))
    said = "Nothing helped. Add <b>examples</b>. Start another job Open the examples"
    assert said in unfolded(desk.job_page(job))
    assert "Start another job" not in desk.job_page(job, "viewer")
    assert desk.api().get(f"/jobs/{job.pk}").json()["result"]["advice"] == result.advice


def test_an_evaluate_that_cannot_afford_side_b_shows_side_a(desk, dataset, model_server):
    desk.add(WET)
    job = desk.run(dataset, "evaluate", compare_revision=0, max_calls=150)
    page = words(desk.job_page(job))
    assert len(model_server.requests) == job.example_results.count() == 110
    assert "Out of budget A scores 54.5% on 110 examples. The budget ran out before B" in page
    assert "both sides take up to 220 calls" in page
    assert "Example by example" in page
    assert not any(text in page for text in ("Succeeded", "Side B", "Fixed"))
    result = desk.api().get(f"/jobs/{job.pk}").json()["result"]
    assert (result["stop"], result["after"], result["change"]) == ("budget", None, None)
    assert "Out of budget" in desk.browser().get(JOBS).text


def test_resume_takes_up_a_corrected_connection_and_mixes_no_answers(desk, dataset, model_server):
    count = itertools.count()

    def script(request):
        if request.body["model"] == "better":
            return play_parcels(request)
        return "freight" if next(count) < 30 else Raw(404)

    model_server.script = script
    job = desk.run(dataset, "evaluate", concurrency=1)
    assert "Resuming repeats none of its 30 model calls" in desk.job_page(job)
    details = ConnectionDetails(model_server.url, "better")
    connection_update(actor=desk.operator, connection=Connection.objects.get(), details=details)
    assert "Changed since it started: local (better)" in desk.job_page(job)

    assert desk.browser().post(f"/t/acme/jobs/{job.pk}/resume/").status_code == 302
    job_run(job.pk)
    job.refresh_from_db()
    assert (job.status, job.config.student.model) == ("succeeded", "better")
    assert set(job.example_results.values_list("a_label", flat=True)) == {"general"}
    assert job.usage.student_calls == 30 + 110


def test_resume_is_not_offered_where_the_budget_could_no_longer_hold(desk, dataset):
    Connection.objects.update(max_tokens=100)
    job = job_cancel(actor=desk.operator, job=desk.start(dataset, max_tokens=10_000))
    Connection.objects.update(max_tokens=None)
    page = desk.job_page(job)
    assert "/resume/" not in page
    assert "This budget needs a limit" in page


def test_sending_to_review_says_that_it_ends_the_job_and_a_late_resume_is_told(desk, dataset):
    job, browser = desk.start(dataset), desk.browser()
    evidence = Evidence(verdict=Verdict.WEAK)
    Claim.take(job.pk).tried(
        Trial(
            number=1, outcome=Outcome.KEPT, reason="", section="a", content=WET, evidence=evidence
        )
    )
    job_cancel(actor=desk.operator, job=job)
    assert "Send to review and end the job" in desk.job_page(job)
    sent = browser.post(f"/t/acme/jobs/{job.pk}/tried/1/send/", follow=True)
    assert f"Job {job.pk} can no longer be resumed." in sent.text

    late = browser.post(f"/t/acme/jobs/{job.pk}/resume/", follow=True)
    assert (late.status_code, Job.objects.get().status) == (200, "cancelled")
    assert "cannot be resumed, since some of its changes were sent to review" in late.text
    assert "/resume/" not in late.text
    assert desk.api().post(f"/jobs/{job.pk}/resume").status_code == 409


def test_the_form_starts_a_job_with_another_metric_and_keeps_the_judge(desk, dataset, model_server):
    details = ConnectionDetails(model_server.url, "strict")
    connection_create(actor=desk.operator, slug="grader", details=details)
    program = {"instruction": "Route.", "student": "local", "metric": "judge", "judge": "grader"}
    before = desk.set_program(**program).config
    for metric in ("exact_match", "judge"):
        desk.browser().post(JOBS, {"dataset": "parcels", "metric": metric, "max_rounds": 2})
    first, second = Job.objects.order_by("pk")
    assert (first.config.metric, first.config.judge, first.options.max_rounds) == (
        "exact_match",
        None,
        2,
    )
    assert second.config == program_selectors.program(desk.playbook).config == before


def test_only_a_fresh_form_works_out_a_suggestion(desk, dataset):
    browser = desk.browser()
    assert browser.get(JOBS).context["suggestion"] is not None
    refused = browser.post(JOBS, {"dataset": "parcels", "proposals_per_round": 0})
    assert refused.context["suggestion"] is None
    assert list(refused.context["form"].errors) == ["proposals_per_round"]


def test_a_job_says_how_many_replies_could_not_be_read(desk, model_server):
    replies = {"a": "No.", "b": "I have no idea.", "c": "Yes or no.", "d": "Yes."}
    model_server.script = lambda request: replies[request.user]
    desk.connect(model_server, metric="label")
    rows = "".join(f"{text},no,test\n" for text in replies)
    job = desk.run(desk.dataset(f"text,label,split\n{rows}", label_task=False), "evaluate")
    result = desk.api().get(f"/jobs/{job.pk}").json()["result"]
    assert (result["after"]["test"], result["unread_replies"]) == (0.25, 2)
    said = words(desk.job_page(job))
    assert "2 of the student's replies gave no one answer" in said
