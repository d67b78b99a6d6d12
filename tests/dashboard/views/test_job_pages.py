"""The job form, Try it, the log of calls and the report."""

import json

import pytest

from playbooks.jobs.runner import job_run
from playbooks.models import Connection, Job
from playbooks.programs import selectors as program_selectors
from tests.support import parcels, tasks
from tests.support.forms import submit, words
from tests.support.model_server import Raw

P = "/t/acme/playbooks/support"
WET = parcels.rule("wet", "freight")


@pytest.fixture
def browser(desk, model_server):
    desk.connect(model_server)
    return desk.browser()


def test_the_form_suggests_a_metric_and_runs_and_grades_five_answers_first(
    desk, browser, model_server
):
    model_server.script = tasks.play
    desk.dataset(tasks.QUESTIONS, "questions")
    form = browser.get(f"{P}/jobs/").context["form"]
    assert (form["metric"].value(), form["runs_per_task"].value()) == ("judge", 1)
    assert browser.get(f"{P}/jobs/?kind=evolve").context["form"]["runs_per_task"].value() == 3
    assert model_server.requests == []

    chosen = {"dataset": "questions", "metric": "judge"}
    sample = browser.post(f"{P}/jobs/sample/", chosen)
    assert (sample.text.count("Compared."), len(model_server.requests)) == (5, 10)
    assert program_selectors.program(desk.playbook).metric == "exact_match"

    refused = browser.post(f"{P}/jobs/", chosen | {"metric": "json_fields"})
    assert "cannot score line 1" in refused.text
    assert program_selectors.program(desk.playbook).metric == "exact_match"
    confined = browser.post(f"{P}/jobs/", chosen | {"kind": "evolve", "keep_sections": "on"})
    assert "no section to keep to" in confined.text
    browser.post(f"{P}/jobs/", chosen | {"kind": "evolve"})
    assert (Job.objects.get().kind, Job.objects.get().config.judge.slug) == ("evolve", "local")


def test_the_estimate_follows_the_options_and_says_how_little_a_budget_buys(desk, browser):
    def said(**options):
        return words(
            browser.post(f"{P}/jobs/estimate/", {"dataset": "orders", "verify": "on"} | options)
        )

    dataset = desk.dataset(tasks.ORDERS, "orders")
    assert "In full: 3,240 student" in said()
    assert "In full: 9,720 student" in said(runs_per_task=3)
    assert "A budget of 200 calls may not confirm every change" in said(max_calls=200)
    single = {"proposals_per_round": 1}
    assert "too small to prove much. One of its 12 test examples is worth 8" in said(**single)
    assert "A budget of 70 calls may buy no proposal" in said(max_calls=70, **single)
    assert "costing" not in said()
    Connection.objects.update(prompt_price=1, completion_price=2)
    assert "costing about 1." in said(max_proposals=4)
    assert "“Most changes to propose” must be at least 1." in said(max_proposals=0)
    assert "budget ran out before any proposal" in desk.run(dataset, max_calls=70).result.summary
    assert "does not cover" in desk.run(dataset, max_calls=50, fresh=True).result.summary


def test_try_it_shows_the_exact_prompt_of_any_revision(desk, browser, model_server):
    desk.dataset()
    desk.add(WET)
    typed = {"dataset": "parcels", "input0": "<b>wet</b> box", "expected": "freight"}
    now = browser.post(f"{P}/program/try/", typed | {"revision": 2})
    dry_run = now.context["dry_run"]
    assert dry_run.prompt.messages == (
        ("system", model_server.requests[0].system),
        ("user", typed["input0"]),
    )
    assert ([bullet.content for bullet in dry_run.bullets], dry_run.answer.score) == ([WET], 1)
    assert "<b>wet" not in now.text
    body = {"inputs": {"t": "wet box"}, "expected": "freight", "revision": 1}
    then = desk.api().post("/playbooks/support/try", body).json()
    assert (then["output"], then["score"], then["bullet_ids"]) == ("general", 0, [])
    assert "no revision 9" in browser.post(f"{P}/program/try/", typed | {"revision": 9}).text
    model_server.script = lambda request: Raw(401)
    assert "refused the API key" in browser.post(f"{P}/program/try/", typed | {"revision": 1}).text


def test_every_call_can_be_opened_as_it_was_sent(desk, browser, model_server):
    job = desk.run(desk.dataset(), max_proposals=1, proposals_per_round=1)
    logged = desk.api().get(f"/jobs/{job.pk}/calls?limit=1000").json()["items"]
    sent = sorted((request.system, request.user) for request in model_server.requests)
    assert sorted((call["system"], call["input"]) for call in logged) == sent
    assert all(call["seconds"] > 0 and call["prompt_tokens"] == 20 for call in logged)
    lesson, *_ = browser.get(f"/t/acme/jobs/{job.pk}/calls/?part=teacher").context["page"]
    opened = words(browser.get(f"/t/acme/jobs/{job.pk}/calls/{lesson.pk}/"))
    assert all(text in opened for text in ("You improve a playbook", "20 tokens in", "weakness"))

    report = json.loads(browser.get(f"/t/acme/jobs/{job.pk}/report/").content)
    assert (report["dataset"]["version"], report["options"]["max_proposals"]) == (1, 1)
    low, high = report["after"]["test"]["interval_95"]
    assert low < report["after"]["test"]["mean"] == 12 / 22 < high
    (decision,) = report["decisions"]
    assert (decision["evidence"]["verdict"], decision["review"]["status"]) == (
        "verified",
        "pending",
    )


def test_an_edit_is_verified_from_the_review_screen(desk, browser):
    desk.dataset()
    op = desk.propose("ADD", content="Wet boxes go to freight.")
    url = f"/t/acme/ops/{op.pk}/"
    assert "placeholder" in browser.post(f"{url}verify/", {"content": "TODO: wet boxes"}).text
    assert "Verifying on parcels" in words(
        browser.post(f"{url}verify/", {"content": WET}, follow=True)
    )
    job_run(Job.objects.get().pk)
    ended = browser.get(f"{url}?while", headers={"HX-Request": "true"})
    assert (ended["HX-Retarget"], desk.rendered()) == ("#review", "")
    assert "Broke 0 · fixed 32" in words(ended)


def test_the_program_form_saves_a_metrics_settings(desk, browser):
    submit(
        browser, f"{P}/program/", "program", metric="json_fields", compared="a, b.c", threshold=1
    )
    options = desk.api().get("/playbooks/support/program").json()["metric_options"]
    assert (options["fields"], options["threshold"]) == (["a", "b.c"], 1)
    bad = submit(browser, f"{P}/program/", "program", metric="regex", pattern="(")
    assert list(bad.context["form"].errors) == ["pattern"]


def test_a_reviewer_sees_every_run_the_size_and_that_four_examples_are_too_few(
    desk, browser, model_server
):
    def script(request):
        return "general" if request.body["seed"] == 1 and WET in request.system else play(request)

    play, model_server.script = model_server.script, script
    rows = "".join(f"wet {n},freight,{'validation' if n else 'train'}\n" for n in range(4))
    job = desk.run(
        desk.dataset(f"text,label,split\n{rows}"), runs_per_task=3, seed=0, proposals_per_round=1
    )
    (op,) = desk.ops()
    card = words(browser.get(f"/t/acme/ops/{op.pk}/")).replace("&nbsp;", " ")
    assert "Weak" in card
    assert "The dataset is too small to verify any bullet" in card
    assert "✓ freight ✕ general ✓ freight mean 0.67" in card
    assert "adds about 11 tokens" in card
    assert "Playbook, in tokens0 → " in words(browser.get(f"/t/acme/jobs/{job.pk}/"))
