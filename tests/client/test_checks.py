"""`playbook-desk-client check`, through the route and the job."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from markdown_it import MarkdownIt
from playbook_desk_client._commands import main

from playbooks.jobs.runner import job_run
from playbooks.models import Job
from tests.support import parcels
from tests.support.model_server import Raw

pytestmark = pytest.mark.usefixtures("no_model_sockets")

WET, LATE = parcels.rule("wet", "freight"), parcels.rule("late", "tracking")
BILLING = parcels.rule("overcharged", "billing")


@pytest.fixture
def live(desk, model_server):
    desk.connect(model_server)
    desk.dataset()
    return [desk.add(text, "routing") for text in (WET, LATE)]


@pytest.fixture
def check(live, served, tmp_path, capsys):
    """Runs the command on a file of these bullets. The first poll does the worker's part."""

    def work(path):
        if path.startswith("/api/v1/jobs/"):
            with served.as_the_test():
                job_run(int(path.split("/")[4]))

    def run(*bullets, flags=(), dataset="parcels"):
        file = tmp_path / "support.md"
        file.write_text("## routing\n\n" + "".join(f"- {text}\n" for text in bullets))
        arguments = ["check", "support", str(file), "--dataset", dataset, *flags]
        code = main([*arguments, "--markdown", str(tmp_path / "report.md")])
        printed = capsys.readouterr()
        return code, printed.out + printed.err, (tmp_path / "report.md").read_text()

    served.instead = work
    return run


def test_an_unchanged_file_passes_in_one_pass_over_the_examples(check, model_server):
    code, printed, _ = check(WET, LATE)
    assert (code, len(model_server.requests)) == (0, 110)
    assert "Passed. The file broke none and fixed none of 110 examples." in printed


def test_a_worse_file_fails_names_its_cases_and_changes_nothing(desk, check):
    before = desk.rendered(), desk.playbook.revision
    code, printed, report = check(LATE, BILLING, parcels.rule("hello", "freight"))
    assert code == 1
    assert "Failed. The file broke 60 and fixed 20 of 110 examples." in printed
    assert "scores 81.8%, and the file 45.5%" in printed
    assert "wet parcel #000#\n    expected: freight\n    live:     freight\n    file:" in printed
    assert "  - expected `billing`, live `general`, file `billing`" in report
    assert "- And 10 more" in report
    assert (desk.rendered(), desk.playbook.revision, desk.ops()) == (*before, [])

    job = Job.objects.get()
    assert desk.api().get(f"/jobs/{job.pk}").json()["result"]["passed"] is False
    page = desk.job_page(job)
    assert all(text in page for text in (">Worse<", "Broke 60<", "wet parcel #000#"))
    assert "Not measured" in desk.browser().get("/t/acme/playbooks/support/").text


def test_a_label_is_taken_as_it_is_served(desk, live, check):
    desk.release("production", 3)
    desk.add(BILLING, "routing")
    desk.withdraw(live[0], reason="No.")
    assert check(LATE)[0] == 1
    code, printed, _ = check(LATE, flags=["--label", "production"])
    assert code == 0
    assert "Live (production, revision 3) scores 45.5%, and the file 45.5%" in printed


def test_a_file_runs_with_its_own_instruction_or_else_the_live_one(desk, check, model_server):
    desk.release("live", 3)
    api, exported = desk.api(), json.loads(desk.exported("native"))
    desk.set_program(instruction="Later.", student="local")
    assert check(WET, flags=["--label", "live"])[0] == 1
    assert {request.system.split("\n")[0] for request in model_server.requests} == {
        "Route the ticket."
    }

    def sent(instruction):
        data = json.dumps(exported | {"instruction": instruction}).encode()
        file = SimpleUploadedFile("a.json", data)
        return api.upload("/playbooks/support/checks", file=file, dataset="parcels")

    assert sent("Route {{unknown}}.").status_code == 422
    job_run(sent(parcels.rule("hello", "billing")).json()["id"])
    assert Job.objects.latest("pk").result.check.broke == 20


def test_a_few_broken_examples_pass_and_are_listed(check):
    code, printed, _ = check(WET, LATE, parcels.rule("wet parcel #001#", "billing"))
    assert code == 0
    assert "Broke 1:\n  line 3: wet parcel #001#" in printed


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"flags": ["--max-calls", "150"]}, "budget"),
        ({"flags": ["--label", "staging"]}, "no label"),
        ({"dataset": "other"}, "no dataset"),
    ],
)
def test_what_cannot_be_told_exits_2_and_replaces_the_last_report(check, options, said):
    assert check(WET, LATE)[2].startswith("### Passed")
    code, printed, report = check(WET, **options)
    assert code == 2
    assert said in printed
    assert report.startswith("### Could not tell")


def test_a_model_that_refuses_its_key_is_no_regression(check, model_server):
    model_server.script = lambda request: Raw(status=401, body='{"error": {"message": "Bad key."}}')
    code, printed, _ = check(WET)
    assert (code, "401" in printed) == (2, True)


def test_a_metric_that_scores_nothing_is_no_pass(desk, check):
    desk.dataset("ticket,label\n" + "".join(f"odd {n},x{n % 2}\n" for n in range(20)), "odd")
    code, printed, _ = check(WET, dataset="odd")
    assert (code, "scored nothing" in printed) == (2, True)


def test_a_check_that_no_worker_takes_is_cancelled(check, served):
    served.instead = lambda path: None
    code, printed, _ = check(WET, flags=["--timeout", "0.2"])
    assert (code, Job.objects.get().status) == (2, "cancelled")
    assert "still queued" in printed


def test_an_example_stays_text_in_the_log_and_in_markdown(desk, check):
    ticket = "wet `` <img src=x> [a](b) @all\n::error::x ##[error]y \x1b[2J"
    desk.dataset(f'{parcels.CSV}"{ticket}",freight\n'.replace("wet parcel", "hello"), "odd")
    _, printed, report = check(LATE, dataset="odd")
    assert "<img" in printed
    assert not any(text in printed for text in ("\n::", "##[", "\x1b"))
    html = MarkdownIt().render(report)
    assert "<code>wet `` &lt;img src=x&gt; [a](b) @all" in html


def test_a_check_that_could_not_work_is_refused(desk, live):
    api = desk.api()
    desk.dataset("ticket,label\nwet,freight\nlate,tracking\n", "few")

    def refusal(data, dataset):
        file = SimpleUploadedFile("a.json", data)
        answer = api.upload("/playbooks/support/checks", file=file, dataset=dataset)
        assert answer.status_code == 422
        return answer.json()["error"]["message"]

    assert "at least 5 examples" in refusal(b'["Thank the customer by name."]', "few")
    assert "line 1" in refusal(b'{"sections": [', "parcels").lower()
    by_name = api.post("/playbooks/support/jobs", {"kind": "check", "dataset": "parcels"})
    assert "needs a file" in by_name.text
    assert not Job.objects.exists()
