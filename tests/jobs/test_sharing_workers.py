"""One worker's threads, while a team's model hangs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from dashboard.launcher.processes import wait_until
from playbooks import background
from playbooks.accounts import teams
from playbooks.jobs.lifecycle import job_cancel
from playbooks.jobs.turns import jobs_run_in_turn
from playbooks.maintenance import sweeper
from playbooks.models import Job
from playbooks.serving import indexing
from tests.support import live
from tests.support.desk import Desk
from tests.support.model_server import ModelServer


@pytest.fixture
def wake(transactional_db, desk, settings, monkeypatch):
    """Hands a job's message to a worker of concurrency 2. The model of `desk` never answers."""
    settings.WORKER_CONCURRENCY = 2
    monkeypatch.setattr(background, "_slots", {})
    over = threading.Event()

    def task(job):
        try:
            jobs_run_in_turn(job.pk, is_stopping=over.is_set)
        finally:
            connection.close()

    with (
        ModelServer(lambda request: over.wait(60) and "") as hanging,
        ThreadPoolExecutor(9) as pool,
    ):
        desk.connect(hanging, teacher="local")
        yield lambda job: pool.submit(task, job)
        Job.objects.update(status="cancelled")
        over.set()


@pytest.fixture
def other(model_server):
    neighbour = Desk(teams.team_create(slug="other"))
    neighbour.connect(model_server)
    return neighbour


def statuses(jobs):
    return [Job.objects.get(pk=job.pk).status for job in jobs]


def reach(jobs, *wanted):
    return wait_until(lambda: statuses(jobs) == list(wanted), seconds=20)


def test_a_hanging_model_holds_up_only_its_own_teams_jobs(wake, desk, other):
    dataset = desk.dataset()
    hung = [desk.start(dataset, "evaluate") for _ in range(4)]
    for job in hung:
        wake(job)
    assert reach(hung, "running", "running", "queued", "queued")

    dataset = other.dataset()
    theirs = [other.start(dataset, "evaluate") for _ in range(2)]
    wake(theirs[0]).result(30)
    assert statuses(theirs) == ["succeeded", "succeeded"]

    job_cancel(actor=desk.operator, job=hung[0])
    assert reach(hung, "cancelled", "running", "running", "queued")


def test_verify_and_updates_do_not_wait_behind_jobs(wake, desk):
    dataset = desk.dataset()
    hung = [desk.start(dataset, "evaluate") for _ in range(3)]
    for job in hung:
        wake(job)
    assert reach(hung, "running", "running", "queued")
    op = desk.propose("ADD", content="Send wet parcels to freight.")
    live.fail(desk)
    urgent = [Job.objects.get(kind="update"), desk.start(dataset, "verify", ops=[op.pk])]
    for job in urgent:
        wake(job)
    assert reach(urgent, "running", "running")


def test_a_stopping_worker_starts_no_further_job(db, other):
    dataset = other.dataset()
    jobs = [other.start(dataset, "evaluate") for _ in range(2)]
    jobs_run_in_turn(jobs[0].pk, is_stopping=iter([False, True]).__next__)
    assert statuses(jobs) == ["succeeded", "queued"]


def test_playbooks_take_turns_at_being_embedded_on_one_thread(monkeypatch):
    indexer, done = indexing.Indexer(), []

    def steps(playbook_id):
        for chunk in range({1: 3, 2: 1}[playbook_id]):
            if not done:
                indexer.index(2)  # as another task would, which must not wait
            done.append((playbook_id, chunk))
            yield

    monkeypatch.setattr(indexing, "embedding_steps", steps)
    indexer.index(1)
    assert done == [(1, 0), (2, 0), (1, 1), (1, 2)]


def test_a_chore_that_fails_or_hangs_starves_no_other(db, monkeypatch, caplog):
    done = []

    def failing():
        raise ValueError

    def hanging():
        done.append("hanging")
        sweeper.sweep()  # the next sweep begins meanwhile

    monkeypatch.setattr(sweeper, "CHORES", [failing, hanging, lambda: done.append("last")])
    sweeper.sweep()
    assert done == ["hanging", "last", "last"]
    assert "The chore failing failed." in caplog.text
