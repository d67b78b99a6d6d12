"""Readiness, the worker's watchdog, and starting without the right key."""

import io
import os
import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from celery import Celery
from cryptography.fernet import Fernet
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from dashboard import broker
from dashboard.deployment import readiness, stored_secrets
from dashboard.home import Home, HomeKeys
from playbooks.adapters import encryption
from playbooks.domain.errors import ModelUnavailable
from playbooks.models import Connection, Job
from tests.support.launched import ROOT


@pytest.fixture
def ready(db, client, monkeypatch):
    monkeypatch.setattr(readiness, "PASS_LASTS_SECONDS", 0)

    def ask():
        response = client.get("/readyz")
        assert response.status_code == (200 if response.json()["status"] == "ok" else 503)
        return response.json()["status"]

    assert ask() == "ok"
    return ask


def test_it_is_not_ready_without_writes(ready, client):
    connection.cursor().execute("SET TRANSACTION READ ONLY")
    assert ready() == "no writes"
    assert client.get("/healthz").status_code == 200


def test_it_is_not_ready_if_the_queue_in_postgres_cannot_be_reached(ready, monkeypatch, tmp_path):
    options = broker.transport_options({"HOST": str(tmp_path), "NAME": "desk"})
    app = Celery(broker=broker.OWN_DATABASE, set_as_current=False, fixups=[])
    app.conf.broker_transport_options = options | {"pool_timeout": 0.1}
    monkeypatch.setattr(readiness, "current_app", app)
    assert ready() == "no broker"


def test_it_is_not_ready_while_a_job_waits_and_nothing_runs(ready, desk, client, settings):
    dataset, long_ago = desk.dataset(), timezone.now() - timedelta(minutes=2)
    ahead, _ = desk.start(dataset), desk.start(dataset)
    assert ready() == "ok"
    Job.objects.update(queued_at=long_ago, lease_until=timezone.now() + timedelta(hours=1))
    assert ready() == "no worker"
    settings.PROMETHEUS_TOKEN = "scraper"
    scraped = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    assert float(scraped.partition("\nplaybook_desk_job_wait_seconds ")[2].split()[0]) >= 120
    Job.objects.filter(pk=ahead.pk).update(status="running")
    assert ready() == "ok"
    Job.objects.exclude(pk=ahead.pk).update(lease_until=long_ago)  # nothing sweeps
    assert ready() == "no worker"


WORKER = """
import signal, sys, time
from celery import Celery, signals
from dashboard.deployment import watchdog

watchdog.PULSE_SECONDS, watchdog.STUCK_SECONDS = 0.1, 4
app = Celery(broker="memory://", fixups=[])
app.steps["consumer"].add(watchdog.Watchdog)

@app.task(name="wait")
def wait(seconds):
    time.sleep(seconds)

@app.task(name="outlast")
def outlast():
    time.sleep(6)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(7)
    print("finished", file=sys.__stdout__, flush=True)

signals.worker_ready.connect(lambda sender, **_: eval(sys.argv[1]), weak=False)
app.worker_main("worker --pool threads -c 2 --without-mingle --without-gossip".split())
"""


def test_a_worker_ends_itself_only_if_it_takes_no_more_work():
    cases = [
        "sender.call_soon(time.sleep, 99)",
        "[wait.delay(99) for _ in 'ab']",
        "outlast.delay()",
    ]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": ROOT}
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, case], **piped) for case in cases]
    try:
        said = [worker.communicate(timeout=80)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    assert [worker.returncode for worker in workers] == [-signal.SIGALRM, -signal.SIGALRM, 0]
    assert "in wait" in said[1]
    assert "finished" in said[2]


@pytest.mark.parametrize(
    "left", [None, "", '{"secret_key": "ab', "[1]", '{"secret_key": "a", "encryption_key": "b"}']
)
def test_a_lost_or_damaged_key_file_stops_the_start_until_it_is_given_up(tmp_path, left):
    home, file = Home(tmp_path), tmp_path / "secrets.json"
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres" / "PG_VERSION").touch()
    if left is not None:
        file.write_text(left)
    command = [sys.executable, ROOT / "manage.py", "web"]
    env = os.environ | {"PLAYBOOK_DESK_HOME": str(tmp_path)}
    refused = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert f"{file} is {'missing' if left is None else 'damaged'}" in refused.stderr
    assert "reset_keys" in refused.stderr
    assert file.exists() == (left is not None)

    home.replace_lost_secrets()
    keys = home.encryption_keys()
    home.replace_lost_secrets()
    assert home.encryption_keys() == keys
    kept = [damaged.read_text() for damaged in tmp_path.glob("secrets.damaged-*")]
    assert kept == ([] if left is None else [left])


def test_a_key_that_opens_no_stored_secret_stops_the_start(desk, model_server, settings):
    desk.connect(model_server)
    stored_secrets.require_readable()
    right, settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS, [Fernet.generate_key()]
    with pytest.raises(SystemExit, match=r"connection \d+ \(local\).*reset_keys"):
        stored_secrets.require_readable()
    call_command("reset_keys", stdout=(output := io.StringIO()))
    assert "(local) again" in output.getvalue()
    stored_secrets.require_readable()
    settings.ENCRYPTION_KEYS = right
    assert encryption.decrypt(Connection.objects.get().encrypted_key) == "sk-test"


def test_a_key_file_damaged_while_it_runs_fails_only_the_call_that_needs_it(settings, tmp_path):
    settings.ENCRYPTION_KEYS = HomeKeys(Home(tmp_path))
    token = encryption.encrypt("sk-test")
    (tmp_path / "secrets.json").write_text("{")
    with pytest.raises(ModelUnavailable, match="missing or damaged"):
        encryption.decrypt(token)
