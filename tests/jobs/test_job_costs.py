"""What jobs may spend, how they share a connection, and how they go on after a failure."""

import itertools
import json
import threading
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from playbooks.domain.errors import Conflict, Invalid
from playbooks.jobs.lifecycle import job_cancel, job_resume
from playbooks.jobs.runner import job_run
from playbooks.jobs.selectors import jobs
from playbooks.jobs.sweeping import calls_prune
from playbooks.jobs.throttle import SharedThrottle
from playbooks.models import Connection, Job, ModelCall, PromptPart
from tests.support import parcels
from tests.support.desk import at_once
from tests.support.engine import Scripted
from tests.support.model_server import Raw, play_parcels

pytestmark = pytest.mark.usefixtures("no_model_sockets")


@pytest.fixture
def dataset(desk, model_server):
    desk.connect(model_server)
    return desk.dataset(parcels.HALF_CSV)


@pytest.fixture
def stopped_clock(monkeypatch):
    """So that no share, slowdown or lease runs out, however slow the machine is."""
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)


def contents(job):
    return list(job.proposal.operations.order_by("position").values_list("content", "verdict"))


@pytest.mark.parametrize("kind", ["verified_evolve", "evolve"])
def test_a_resumed_job_repeats_no_call_and_ends_as_an_undisturbed_one(
    desk, dataset, model_server, kind
):
    seed = desk.add("Answer in one word, in lower case.")
    calm = desk.run(dataset, kind)
    count = itertools.count()
    model_server.script = lambda r: Raw(401) if next(count) == 120 else play_parcels(r)
    job = desk.run(dataset, kind, fresh=True, concurrency=1)
    assert (job.status, job.usage.calls) == ("failed", 120)
    desk.vote(seed, helpful=3)  # which the curator would see, if the counts were not frozen
    job_run(job_resume(actor=desk.operator, job=job).pk)
    job = jobs.job(desk.operator, job.pk)
    assert (job.result, job.usage, contents(job)) == (calm.result, calm.usage, contents(calm))
    assert next(count) == calm.usage.calls + 1
    with pytest.raises(Conflict, match="nothing to resume"):
        job_resume(actor=desk.operator, job=job)


def test_a_job_says_how_many_answers_it_took_from_earlier_jobs_and_how_old(desk, dataset):
    desk.run(dataset, max_proposals=1)
    ModelCall.objects.update(created_at=timezone.now() - timedelta(days=3, hours=1))
    job = desk.run(dataset, max_proposals=1)
    assert job.usage.reused_earlier == dataset.examples.exclude(split="test").count()
    assert "the oldest from 3\xa0days" in desk.job_page(job)


def test_budgets_of_tokens_and_money_are_never_passed(desk, dataset, model_server):
    with pytest.raises(Invalid, match="limit on a reply's tokens"):
        desk.start(dataset, max_tokens=1000)
    Connection.objects.update(max_tokens=10)
    usage = {"prompt_tokens": 50, "completion_tokens": 10}

    def counted(request):
        choice = {"message": {"content": play_parcels(request)}}
        return Raw(body=json.dumps({"choices": [choice], "usage": usage}))

    model_server.script = counted
    with pytest.raises(Invalid, match="prices"):
        desk.start(dataset, max_cost=1)
    Connection.objects.update(prompt_price=1000, completion_price=1000)
    by_cost = desk.run(dataset, max_cost=2.5)
    assert (by_cost.result.stop, by_cost.result.kept) == ("budget", 0)
    assert 0 < by_cost.usage.cost <= 2.5
    by_tokens = desk.run(dataset, max_tokens=14_000, proposals_per_round=1, fresh=True)
    assert (by_tokens.result.stop, by_tokens.result.kept) == ("budget", 1)
    assert by_tokens.usage.tokens <= 14_000
    in_rounds = desk.run(dataset, max_tokens=30_000, fresh=True)
    assert in_rounds.result.kept
    assert in_rounds.usage.tokens <= 30_000


@pytest.mark.django_db(transaction=True)
def test_jobs_on_different_workers_share_a_connections_limit(
    desk, dataset, model_server, monkeypatch, stopped_clock
):
    """No call is answered until every job has claimed its share and has it all in flight."""
    Connection.objects.update(concurrency=4)
    lock, all_in_flight = threading.Lock(), threading.Event()
    first_claims, busy, peaks, claim = {}, [0], [], SharedThrottle.claim

    def release_if_all_in_flight():
        if len(first_claims) == 3 and busy[0] >= sum(first_claims.values()):
            all_in_flight.set()

    def claiming(throttle, *arguments):
        granted = claim(throttle, *arguments)
        with lock:
            first_claims.setdefault(throttle, granted)
            release_if_all_in_flight()
        return granted

    def counting(request):
        with lock:
            busy[0] += 1
            peaks.append(busy[0])
            release_if_all_in_flight()
        all_in_flight.wait(60)
        with lock:
            busy[0] -= 1
        return play_parcels(request)

    monkeypatch.setattr(SharedThrottle, "claim", claiming)
    model_server.script = counting
    started = [desk.start(dataset, "evaluate") for _ in range(3)]
    at_once(*(partial(job_run, job.pk) for job in started))
    assert set(Job.objects.values_list("status", flat=True)) == {"succeeded"}
    assert all_in_flight.is_set()
    assert max(peaks) == 4


def test_a_rate_limit_halves_the_calls_of_every_job_for_a_while(desk, dataset, stopped_clock):
    ours, theirs = Scripted(None), Scripted(None)
    ids = dict.fromkeys((ours, theirs), Connection.objects.get().pk)
    first, second = (SharedThrottle(desk.start(dataset), ids) for _ in range(2))
    assert (first.claim(ours, 64, 0), second.claim(theirs, 64, 0)) == (16, 0)
    assert (first.claim(ours, 64, 3), second.claim(theirs, 64, 0)) == (8, 8)
    ours.rate_limits = 2
    first.claim(ours, 64, 0)
    first.release(ours)
    assert second.claim(theirs, 64, 0) == 8
    Connection.objects.update(slowed_at=timezone.now() - timedelta(seconds=6))
    assert second.claim(theirs, 64, 0) == 16


def test_a_waiting_job_says_when_no_worker_is_running_but_not_when_it_waits_its_turn(
    desk, dataset, stopped_clock
):
    def is_warned():
        return "No worker is running" in desk.job_page(job)

    ahead, job = desk.start(dataset), desk.start(dataset)
    assert not is_warned()
    Job.objects.update(queued_at=timezone.now() - timedelta(hours=1))
    assert is_warned()
    Job.objects.filter(pk=ahead.pk).update(status="running")
    assert not is_warned()


def test_old_calls_are_pruned_and_the_evidence_stays(desk, dataset):
    old, cancelled = desk.run(dataset, max_proposals=1), desk.start(dataset)
    job_cancel(actor=desk.operator, job=cancelled)
    Job.objects.update(finished_at=timezone.now() - timedelta(days=31))
    recent = desk.run(dataset, "evaluate")
    calls_prune()
    assert {row.job_id for row in (*ModelCall.objects.all(), *PromptPart.objects.all())} == {
        recent.pk
    }
    assert old.proposal.operations.get().evidence.cases
    with pytest.raises(Conflict, match="no longer kept"):
        job_resume(actor=desk.operator, job=cancelled)
