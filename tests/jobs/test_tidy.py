from datetime import timedelta

import pytest
from django.utils import timezone

from playbooks.jobs.runner import job_run
from playbooks.jobs.tidy_schedules import tidies_start_due
from playbooks.models import Job, Playbook, TidySchedule
from playbooks.review.decisions import op_accept, op_reject
from playbooks.review.selectors.review import caveats
from tests.support.parcels import rule

pytestmark = pytest.mark.usefixtures("word_model", "no_model_sockets")

P = "/playbooks/support"
TWINS = (
    "Quote all of the prices in euros for each customer.",
    "Quote all of the prices in euros for each new customer.",
)


def finished(api, **body):
    started = api.post(f"{P}/jobs", {"kind": "tidy", **body})
    assert started.status_code == 202, started.text
    job_run(started.json()["id"])
    return api.get(f"/jobs/{started.json()['id']}").json()


def test_accepting_a_tidy_leaves_the_playbook_that_it_measured(desk, model_server):
    desk.connect(model_server)
    good, bad = desk.add(rule("wet", "freight")), desk.add(rule("wet", "billing"))
    far = desk.add("Sign with the <b>name</b> of the shop.")
    api, before = desk.api(), desk.rendered()
    job = finished(api, dataset=desk.dataset().slug)
    assert (job["status"], desk.rendered()) == ("succeeded", before)
    assert job["result"]["after"]["test"] > job["result"]["before"]["test"]
    assert job["usage"]["student_calls"] == len(model_server.requests)
    effects = {row["id"]: row for row in api.get(f"/jobs/{job['id']}/bullets").json()["items"]}
    assert (effects[bad.id]["effect"], effects[bad.id]["examples"]) == (-32, 88)
    assert effects[bad.id]["low"] < -32 < effects[bad.id]["high"] < 0
    assert (effects[far.id]["finding"], effects[far.id]["effect"]) == ("unexercised", None)
    assert len(api.get(f"/jobs/{job['id']}/report").json()["bullets"]) == 3

    browser = desk.browser()
    page = browser.get(f"/t/acme/jobs/{job['id']}/").text
    assert ("−32 of 88" in page, "<b>name</b>" in page) == (True, False)
    assert "−32 of 88" in browser.get(f"/t/acme{P}/bullet/{bad.id}/").text

    for op in desk.ops():
        op_accept(actor=desk.reviewer, op=op)
    assert [bullet.id for bullet in desk.bullets()] == [good.id, far.id]
    assert model_server.requests[-1].system.endswith(desk.rendered())


def test_rejecting_one_op_of_a_check_warns_on_the_others_and_spares_its_bullet(desk, model_server):
    desk.connect(model_server)
    for number in range(2):
        desk.add(f'Log each "wet parcel" with log_{number}.')
    dataset = desk.dataset()
    desk.run(dataset, "tidy")
    first, second = desk.ops()
    op_reject(actor=desk.reviewer, op=second)
    (note,) = caveats(desk.playbook, [first])[first.pk]
    assert note == (
        f"It was measured together with change {second.pk} (a removal), which was rejected."
    )
    op_accept(actor=desk.reviewer, op=first)
    assert desk.run(dataset, "tidy").result.kept == 0


def test_twins_merge_with_their_votes_but_never_by_a_rule(desk, model_server):
    desk.connect(model_server)
    model_server.script = lambda request: '{"rulings": [{"pair": 1, "same": true}]}'
    desk.set_policy("everything")
    for text, helpful in zip(TWINS, (3, 4), strict=True):
        desk.vote(desk.add(text, override_reason="A twin."), helpful)
    job = finished(desk.api())
    (op,) = desk.ops()
    assert (job["dataset"], job["usage"]["student_calls"], job["usage"]["teacher_calls"]) == (
        None,
        0,
        1,
    )
    assert (op.status, op.verdict) == ("pending", "unverified")
    op_accept(actor=desk.reviewer, op=op)
    assert [(b.content, b.helpful) for b in desk.bullets()] == [(TWINS[1], 7)]


@pytest.mark.parametrize(("bullets", "calls"), [(0, 0), (2, 1), (21, 1), (22, 2), (600, 25)])
def test_the_estimate_counts_the_teachers_calls_for_twins(desk, model_server, bullets, calls):
    desk.connect(model_server)
    Playbook.objects.update(bullet_count=bullets)
    asked = {"kind": "tidy", "dataset": desk.dataset().slug, "options": {"max_calls": 100_000}}
    estimate = desk.api().post(f"{P}/jobs/estimate", asked).json()
    assert estimate["calls"].get("teacher", 0) == calls
    assert sum(estimate["calls"].values()) == estimate["total"] == 100_000


@pytest.mark.parametrize("has_examples", [False, True], ids=["no examples", "none about them"])
def test_without_a_teacher_twins_are_only_listed(desk, has_examples):
    ids = [desk.add(f"{text} <b>", override_reason="A twin.").id for text in TWINS]
    job = finished(desk.api(), dataset=desk.dataset().slug if has_examples else None)
    (pair,) = job["result"]["alike"]
    assert (sorted(pair["bullet_ids"]), desk.ops()) == (sorted(ids), [])
    page = desk.browser().get(f"/t/acme/jobs/{job['id']}/").text
    assert all(f"{text} &lt;b&gt;" in page for text in TWINS)


def test_only_tidy_can_do_without_a_dataset(desk):
    refused = desk.api().post(f"{P}/jobs", {"kind": "evolve"})
    assert (refused.status_code, Job.objects.count()) == (422, 0)


def test_a_schedule_starts_one_job_when_due_and_none_while_its_ops_wait(desk):
    def come_due():
        TidySchedule.objects.update(next_at=timezone.now())
        tidies_start_due()
        tidies_start_due()

    api = desk.api("editor")
    desk.vote(desk.add(TWINS[0]), harmful=5)
    assert api.send("PUT", f"{P}/tidy-schedule", {"every_days": 0}).status_code == 422
    assert api.send("PUT", f"{P}/tidy-schedule", {"every_days": 7}).json()["every_days"] == 7
    tidies_start_due()
    assert not Job.objects.exists()
    come_due()
    job_run(Job.objects.get(kind="tidy", started_by="the schedule").pk)
    assert TidySchedule.objects.get().next_at > timezone.now() + timedelta(days=6)
    come_due()
    assert "still waiting" in api.get(f"{P}/tidy-schedule").json()["skipped"]
    assert (Job.objects.count(), len(desk.ops())) == (1, 1)
    assert api.send("DELETE", f"{P}/tidy-schedule").status_code == 204
    assert api.get(f"{P}/tidy-schedule").json()["every_days"] is None
    assert len(desk.events("tidy.scheduled")) == 2
