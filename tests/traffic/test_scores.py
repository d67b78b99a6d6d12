from datetime import timedelta

import pytest
from django.utils import timezone

from playbooks.domain.runs import RunReport, ScoreReport
from playbooks.models import Run, RunScore
from playbooks.traffic.runs import run_record, runs_prune
from playbooks.traffic.scores import scores_prune, scores_record
from playbooks.traffic.selectors import runs
from tests.support.desk import at_once

P = "/playbooks/support"


def outcomes():
    return dict(Run.objects.values_list("key", "outcome"))


def test_a_score_finds_its_run_in_either_order_and_the_latest_stands(desk):
    api = desk.api("app")
    run = api.post(f"{P}/runs", {"key": "first"}).json()
    assert outcomes() == {"first": None}
    late = api.post(f"{P}/scores", {"run_key": "first", "score": 1, "mood": "glad"}).json()
    assert (late["run_id"], late["ignored"]) == (run["id"], ["mood"])
    api.post(f"{P}/scores", {"run_key": "first", "score": 0, "comment": "Wrong", "expected": [1]})
    for score in (0, 0.75):
        assert (
            api.post(f"{P}/scores", {"run_key": "second", "score": score}).json()["run_id"] is None
        )
    api.post(f"{P}/runs", {"key": "second"})
    api.post(f"{P}/runs", {"key": "first", "score": 1})  # a repeat, which stores nothing
    assert outcomes() == {"first": 0, "second": 0.75}
    listed = desk.api("viewer").get(f"{P}/scores?run_key=first").json()["items"]
    assert [(one["comment"], one["expected"]) for one in listed] == [("Wrong", [1]), ("", None)]


def test_a_runs_own_score_is_as_old_as_the_run(desk):
    api, before = desk.api("app"), (timezone.now() - timedelta(minutes=1)).isoformat()
    for key, at in (("delayed", before), ("fresh", None)):
        api.post(f"{P}/scores", {"run_key": key, "score": 0})
        api.post(f"{P}/runs", {"key": key, "score": 1, "at": at})
    assert outcomes() == {"delayed": 0, "fresh": 1}


@pytest.mark.django_db(transaction=True)
def test_a_score_and_its_run_that_arrive_together_find_each_other(desk):
    by = {"actor": desk.operator, "playbook": desk.playbook}
    for key in "abcdefgh":
        at_once(
            lambda key=key: run_record(**by, report=RunReport(key=key)),
            lambda key=key: scores_record(**by, reports=[ScoreReport(run_key=key, score=0.25)]),
        )
    assert outcomes() == dict.fromkeys("abcdefgh", 0.25)


@pytest.mark.parametrize(
    ("field", "value"), [("score", 2), ("score", None), ("run_key", ""), ("comment", "x" * 10_001)]
)
def test_a_bad_score_is_refused_by_its_field(desk, field, value):
    refused = desk.api("app").post(f"{P}/scores", {"run_key": "k", "score": 1, field: value})
    assert (refused.status_code, field in refused.text) == (422, True)
    assert not RunScore.objects.exists()


def test_a_run_keeps_its_unit_time_and_metadata_and_is_never_from_the_future(desk):
    api = desk.api()
    body = {"unit": "ann", "at": "2020-01-02T03:04:05Z", "metadata": {"plan": "pro"}}
    api.post(f"{P}/runs", body)
    runs_prune()  # which goes by when a run was stored
    assert api.get(f"{P}/runs").json()["items"][0].items() >= body.items()
    api.post(f"{P}/runs", {"key": "ahead", "at": "2999-01-01T00:00:00", "unit": 7})
    ahead = Run.objects.get(key="ahead")
    assert (ahead.at, ahead.unit) == (ahead.stored_at, "7")


def test_an_unknown_outcome_counts_in_no_rate(desk):
    for score in (1, 0, None, None):
        desk.api("app").post(f"{P}/runs", {"revision": 0, "score": score})
    found = runs.outcomes(desk.playbook)
    assert [(s.rate.runs, s.rate.mean) for s in found.by_revision] == [(2, 0.5)]
    assert found.unknown == 2
    assert runs.runs(desk.playbook, failed=True).count() == 1


def test_an_old_score_goes_once_it_has_no_run(desk):
    api = desk.api("app")
    for key in ("has-run", "orphan", "recent"):
        api.post(f"{P}/scores", {"run_key": key, "score": 1})
    api.post(f"{P}/runs", {"key": "has-run"})
    RunScore.objects.exclude(run_key="recent").update(at=timezone.now() - timedelta(days=31))
    scores_prune()
    assert set(RunScore.objects.values_list("run_key", flat=True)) == {"has-run", "recent"}


def test_dated_scores_count_once_and_by_their_time_in_whatever_order_they_arrive(desk):
    api, now = desk.api("app"), timezone.now()
    api.post(f"{P}/runs", {"key": "k"})
    up, down = (
        {"run_key": "k", "score": score, "at": (now - timedelta(minutes=ago)).isoformat()}
        for score, ago in ((1, 2), (0, 1))
    )
    items = api.post(f"{P}/scores/batch", {"scores": [down, {"score": 1}, up]}).json()["items"]
    assert ["error" in item for item in items] == [False, True, False]
    assert api.post(f"{P}/scores", up).json()["id"] == items[2]["id"]
    assert (outcomes(), RunScore.objects.count()) == ({"k": 0}, 2)
