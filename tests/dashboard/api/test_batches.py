"""Runs and votes in batches end as they would one by one."""

import pytest

from playbooks.domain.runs import RunReport
from playbooks.models import Run, Signature, Vote
from playbooks.traffic.runs import runs_record
from tests.support.desk import at_once
from tests.support.live import signal

P = "/playbooks/support"


def test_each_run_gets_an_item_in_order_and_a_bad_one_stops_no_other(desk):
    api = desk.api("app")
    earlier = api.post(f"{P}/runs", {"key": "old", "input": "first"}).json()
    runs = [
        {"key": "z", "input": "nul\0", "scroe": 1},
        {"score": 7},
        {"key": "old", "input": "second"},
        {"signals": [{"kind": "sneeze", "message": ""}]},
        {"key": "a"},
        {"key": "z", "input": "again"},
        {"revision": 9},
        "text",
        {},
    ]
    items = api.post(f"{P}/runs/batch", {"runs": runs}).json()["items"]

    refused = {n: item["error"]["message"] for n, item in enumerate(items) if "error" in item}
    assert list(refused) == [1, 3, 6, 7]
    assert "from 0 to 1" in refused[1]
    assert "signals.0.kind" in refused[3]
    assert "revision 9" in refused[6]
    assert (items[0]["ignored"], items[2], items[5]["id"]) == (["scroe"], earlier, items[0]["id"])
    assert list(Run.objects.order_by("pk").values_list("pk", "key", "input")) == [
        (earlier["id"], "old", "first"),
        (items[0]["id"], "z", "nul\ufffd"),
        (items[4]["id"], "a", None),
        (items[8]["id"], "", None),
    ]


def test_a_batch_holds_a_thousand_runs_of_more_than_an_ordinary_body(desk, settings):
    api, run = desk.api("app"), {"input": "x" * (settings.LIMITS.json_body_bytes // 500)}
    assert api.post(f"{P}/runs/batch", {"runs": [run] * 1001}).status_code == 422
    assert api.post(f"{P}/runs/batch", {"runs": [run] * 6000}).status_code == 413
    assert api.post(f"{P}/runs/batch", {"runs": []}).json()["items"] == []
    assert not Run.objects.exists()
    assert len(api.post(f"{P}/runs/batch", {"runs": [run] * 1000}).json()["items"]) == 1000
    assert Run.objects.count() == 1000


def test_like_failures_in_a_batch_start_one_update_and_cost_no_more_queries(
    desk, model_server, django_assert_max_num_queries
):
    desk.connect(model_server)
    api = desk.api("app")
    runs = [{"signals": [signal(n, tool="ab"[n % 2])]} for n in range(200)]
    items = api.post(f"{P}/runs/batch", {"runs": runs}).json()["items"]
    assert [item["learning"] for item in items] == ["started"] * 2 + ["covered"] * 198
    assert len({item["job"]["id"] for item in items if item["job"]}) == 2
    with django_assert_max_num_queries(20):
        api.post(f"{P}/runs/batch", {"runs": runs})
    assert [(row.times, row.runs.count()) for row in Signature.objects.all()] == [(200, 200)] * 2


def test_each_report_of_votes_counts_once(desk):
    up, down = desk.add("Quote prices in euros."), desk.add("Thank them by name.")
    reports = [
        {"key": "1", "helpful": [up.id, up.id], "harmful": [down.id]},
        {"key": "1", "helpful": [down.id]},
        {"key": "k" * 201, "helpful": [up.id]},
        {"helpful": [up.id, "b-99"]},
    ]
    items = desk.api("app").post(f"{P}/feedback/batch", {"feedback": reports}).json()["items"]
    assert [item.get("counted") for item in items] == [2, 0, None, 1]
    assert (items[1]["repeated"], items[3]["unknown"]) == (True, ["b-99"])
    counts = [(b.helpful, b.harmful) for b in (desk.bullet(up.id), desk.bullet(down.id))]
    assert counts == [(2, 0), (0, 1)]
    assert Vote.objects.filter(feedback__key="1").count() == 2


@pytest.mark.django_db(transaction=True)
def test_batches_that_race_with_the_same_keys_store_each_run_once(desk):
    reports = [RunReport(key=str(n), signals=[signal(tool="ab"[n % 2])]) for n in range(300)]
    playbook = desk.playbook

    def sending(ordered):
        return lambda: runs_record(actor=desk.operator, playbook=playbook, reports=ordered)

    forward, backward = at_once(sending(reports), sending(reports[::-1]))
    assert [run.pk for run, _ in forward] == [run.pk for run, _ in backward[::-1]]
    assert sum(is_new for _, is_new in forward + backward) == Run.objects.count() == 300
    assert [row.times for row in Signature.objects.all()] == [150, 150]
