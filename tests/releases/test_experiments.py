"""Experiments through the API and the pages."""

from datetime import timedelta

import pytest
from django.utils import timezone

from playbooks.domain.webhooks import sentence
from playbooks.models import Delivery, Experiment, ExperimentUnit, Run, UncountedRun
from playbooks.releases import counting
from playbooks.releases.counting import experiments_sweep
from playbooks.webhooks.endpoints import WebhookDetails, webhook_create
from tests.support.experiments import NEW, OLD, release, report, scores, start
from tests.support.forms import form_for, submit

P, PAGE = "/playbooks/support", "/t/acme/playbooks/support"
UNITS = [f"user-{n}" for n in range(40)]


def read(api, experiment):
    return api.get(f"/experiments/{experiment.pk}").json()


def on_new_side(api):
    served = {u: api.get(f"{P}/render?label=production&unit={u}") for u in UNITS}
    assert all((NEW in r.text) == (r["X-Playbook-Revision"] == "2") for r in served.values())
    return {unit for unit, response in served.items() if NEW in response.text}


def test_a_unit_keeps_its_side_on_every_route_and_as_the_share_rises(desk, api):
    release(desk)
    made = api.post(f"{P}/experiments", {"label": "production", "revision": 2, "share": 0.5})
    assert (made.status_code, made.json()["status"]) == (201, "running")
    assert [(arm["revision"], arm["units"], arm["mean"]) for arm in made.json()["arms"]] == [
        (1, 0, None),
        (2, 0, None),
    ]
    first = on_new_side(api)
    assert 0 < len(first) < len(UNITS)
    for unit in (min(first), min({*UNITS} - first)):
        asked, revision = {"label": "production", "unit": unit}, 1 + (unit in first)
        assert api.post(f"{P}/prompt", asked).json()["revision"] == revision
        assert api.post(f"{P}/context", asked | {"query": "hi"}).json()["revision"] == revision
        assert api.post("/context", asked | {"query": "hi"}).json()["revisions"] == {
            "support": revision
        }
        assert NEW not in api.get(f"{P}/render?revision=1&unit={unit}").text
    api.send("PATCH", f"/experiments/{made.json()['id']}", {"share": 0.9})
    assert first < on_new_side(api)
    assert NEW not in api.get(f"{P}/render?label=production").text


@pytest.mark.parametrize(
    ("change", "status"),
    [({"share": 1.5}, 422), ({"revision": 1}, 422), ({"revision": 9}, 404), ({"label": "x"}, 404)],
)
def test_a_start_that_cannot_work_is_refused(desk, api, change, status):
    release(desk)
    body = {"label": "production", "revision": 2, "share": 0.1}
    assert api.post(f"{P}/experiments", body | change).status_code == status
    assert not Experiment.objects.exists()
    assert [api.post(f"{P}/experiments", body).status_code for _ in "12"] == [201, 409]


def test_only_its_own_scored_runs_count_and_the_latest_score_stands(desk, api):
    experiment = start(desk)
    earlier = (timezone.now() - timedelta(hours=1)).isoformat()
    api.post(f"{P}/scores", {"run_key": "first", "score": 0.5})
    for run in (
        {"key": "first", "unit": "ann", "revision": 2, "label": "production"},
        {"key": "second", "unit": "ann", "revision": 2, "score": 0},
        {"key": "second", "unit": "ann", "revision": 2, "score": 0},
        {"key": "unscored", "unit": "bo", "revision": 1},
        {"key": "old", "unit": "cy", "revision": 2, "score": 0, "at": earlier},
        {"revision": 1, "score": 0},
        {"unit": "staff", "revision": 2, "score": 0, "label": "staging"},
        {"unit": "developer", "revision": 2, "score": 0, "label": ""},
        {"unit": "di", "revision": 0, "score": 0},
    ):
        api.post(f"{P}/runs", run)

    def arms():
        return [(arm["units"], arm["mean"], arm["runs"]) for arm in read(api, experiment)["arms"]]

    assert arms() == [(0, None, 1), (1, 0.25, 2)]
    for key in ("second", "unscored", "old"):
        api.post(f"{P}/scores", {"run_key": key, "score": 1})
    assert arms() == [(1, 1, 1), (1, 0.75, 2)]
    Run.objects.all().delete()
    assert arms() == [(1, 1, 1), (1, 0.75, 2)]


def test_the_sweeper_rolls_back_a_worse_side_once(desk, api, model_server, monkeypatch):
    monkeypatch.setattr(counting, "BATCH", 50)
    experiment = start(desk)
    webhook_create(actor=desk.operator, details=WebhookDetails("hook", model_server.url))
    report(desk, 1, scores(80, 20)), report(desk, 2, scores(6, 34))
    experiments_sweep(), experiments_sweep()

    (event,), delivery = desk.events("experiment.rolled_back"), Delivery.objects.get()
    assert (event.actor, event.payload.data["after"]["verdict"]) == ("the rollback rule", "worse")
    assert (delivery.event, delivery.payload["data"]["status"]) == (
        "experiment.ended",
        "rolled_back",
    )
    assert "was rolled back by the rollback rule. Revision 2 scores 65 points lower" in sentence(
        delivery.payload
    )
    assert on_new_side(api) == set()
    assert (ExperimentUnit.objects.count(), UncountedRun.objects.count()) == (0, 0)
    ended = read(api, experiment)
    report(desk, 2, scores(100, 0), "after")
    assert read(api, experiment) == ended
    assert (ended["status"], ended["change"]["mean"]) == ("rolled_back", pytest.approx(-0.65))


def test_a_promotion_never_overtakes_the_rule(desk, api):
    experiment = start(desk)
    report(desk, 1, scores(80, 20)), report(desk, 2, scores(6, 34))
    refused = api.post(f"/experiments/{experiment.pk}/promote")
    assert (refused.status_code, "already been rolled back" in refused.text) == (409, True)
    assert desk.playbook.labels.get().revision == 1


def test_without_the_rule_a_worse_side_runs_until_someone_stops_it(desk, api):
    experiment = start(desk, roll_back=False)
    report(desk, 1, scores(80, 20)), report(desk, 2, scores(6, 34))
    assert [read(api, experiment)[name] for name in ("status", "verdict")] == ["running", "worse"]
    assert api.post(f"/experiments/{experiment.pk}/stop").json()["status"] == "stopped"
    assert on_new_side(api) == set()


def test_only_a_person_promotes(desk, api):
    experiment = start(desk)
    report(desk, 1, scores(50, 50)), report(desk, 2, scores(95, 5))
    experiments_sweep()
    assert [read(api, experiment)[name] for name in ("status", "verdict")] == ["running", "better"]
    assert api.post(f"/experiments/{experiment.pk}/promote").json()["status"] == "promoted"
    assert NEW in api.get(f"{P}/render?label=production").text
    assert (len(desk.events("label.moved")), len(desk.events("experiment.promoted"))) == (2, 1)


@pytest.mark.parametrize(
    ("method", "revision", "status"),
    [
        ("PUT", 0, "stopped"),
        ("PUT", 1, "running"),
        ("PUT", 2, "promoted"),
        ("DELETE", 0, "stopped"),
    ],
)
def test_moving_the_label_ends_its_experiment(desk, api, method, revision, status):
    experiment = start(desk)
    api.send(method, f"{P}/labels/production", {"revision": revision} if method == "PUT" else "")
    assert read(api, experiment)["status"] == status


def test_a_withdrawal_reaches_both_sides_and_bans_what_the_new_one_served(desk, api):
    old, new = release(desk)
    start(desk)
    path = f"{P}/render?label=production&format=json"
    assert api.get(path).text.count(OLD) == 2
    desk.edit(new, content="Greet the customer warmly.")
    for bullet in (old, new):
        api.post(f"{P}/bullets/{bullet.id}/withdraw", {})
    served = [api.get(f"{P}/render?label=production&unit={unit}").text for unit in UNITS]
    assert {*served} == {""}
    assert "customer" not in api.get(path).text
    assert "withdrawn" in api.post(f"{P}/bullets", {"section": "s", "content": NEW}).text


def test_an_erased_unit_is_gone_and_still_takes_its_late_score(desk, api):
    experiment = start(desk)
    for key in ("counted", "queued"):
        api.post(f"{P}/runs", {"key": key, "unit": "jane@example.org", "revision": 2, "score": 0})
        if key == "counted":
            experiments_sweep()
    api.post("/erasures", {"text": "jane@example.org"})
    assert not any("jane" in model.objects.get().unit for model in (ExperimentUnit, UncountedRun))
    api.post(f"{P}/scores", {"run_key": "counted", "score": 1})
    assert [read(api, experiment)["arms"][1][name] for name in ("units", "mean")] == [1, 0.5]


def test_the_page_says_what_is_known_and_asks_before_an_unproven_promotion(desk, api):
    release(desk)
    browser = desk.browser()
    submit(browser, f"{PAGE}/experiments/", "experiments", percent=20)
    experiment = Experiment.objects.get(share=0.2, roll_back=True, revision=2)
    page = f"/t/acme/experiments/{experiment.pk}/"
    assert "Revision 2 is being tried on 20% of production" in browser.get(f"{PAGE}/").text
    api.post(f"{P}/runs", {"revision": 1})
    assert "100% of the latest runs name no unit" in browser.get(page).text
    report(desk, 1, scores(40, 10) + [None] * 150), report(desk, 2, scores(43, 7))
    text = browser.get(page).text
    for words in ("Too early to tell", "scores 6 points higher", "more runs", "far more often"):
        assert words in text
    asked = submit(browser, page, "experiment-promote")
    assert ("not shown to be better" in asked.text, read(api, experiment)["status"]) == (
        True,
        "running",
    )
    form_for(asked, "experiment-promote").send(browser, "experiment-promote")
    assert read(api, experiment)["status"] == "promoted"
