"""What a release stored opens whole in today's code. See conftest.py for the releases."""

import io
import json
import re
from copy import deepcopy

import kombu
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils.html import escape

from dashboard import broker
from dashboard.celery import app
from playbooks import models
from playbooks.db import fetch
from playbooks.jobs.runner import job_run
from tests.support.databases import all_rows, tables_with
from tests.support.desk import PASSWORD
from tests.support.launched import ROOT

in_place = pytest.mark.parametrize("stored", ["in place"], indirect=True)

RENAMED_TABLES = {
    "playbooks_allowance": models.RateLimitBucket,
    "playbooks_backing": models.Endorsement,
    "playbooks_bulletworth": models.BulletEffectRow,
    "playbooks_errand": models.ClientTask,
    "playbooks_mailbox": models.ClientSession,
    "playbooks_marks": models.ExampleResult,
    "playbooks_passage": models.PromptPart,
    "playbooks_rollout": models.ModelCall,
}
OTHER_PROGRAM = "The program's student, instruction, metric or serving is not as it was measured."


def reworded(caveat):
    """A caveat is not stored but written on reading, in today's words."""
    caveat = re.sub(r"\bop (?=\d)", "change ", caveat)
    was = "The program's student, instruction, metric or serving has changed since."
    return OTHER_PROGRAM if caveat == was else caveat


def differences(now, then, path):
    """Yield what is gone or changed. Fields may be added, and a program's digest is opaque."""
    if isinstance(now, dict) and isinstance(then, dict):
        for key in then:
            if key not in now:
                yield f"{path}.{key} is gone"
            elif not f"{path}.{key}".endswith(".assumed.setup"):
                yield from differences(now[key], then[key], f"{path}.{key}")
    elif isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        for index, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif now != (reworded(then) if ".caveats[" in path else then):
        yield f"{path} was {then!r:.200} and is {now!r:.200}"


def browser():
    client = Client()
    client.force_login(models.User.objects.get(username="ann"))
    return client


def assert_pages_open(*pages):
    client = browser()
    assert [page for page in pages if client.get(f"/t/acme/{page}").status_code != 200] == []


def test_no_released_migration_was_edited(release):
    migrations = list(release.glob("playbooks/migrations/0*.py"))
    assert migrations
    for old in migrations:
        assert (ROOT / old.relative_to(release)).read_text() == old.read_text(), old.name


def test_every_row_is_kept_and_the_api_answers_as_it_did(api, stored):
    for table, count in stored["rows"].items():
        if model := RENAMED_TABLES.get(table):
            assert model.objects.count() == count > 0, table
        else:
            assert fetch(f"SELECT count(*) FROM {table}")[0][0] >= count, table
    responses = {path: api.get(path) for path in stored["answers"]}
    now = {path: r.text if "render" in path else r.json() for path, r in responses.items()}
    assert list(differences(now, stored["answers"], "")) == []
    for slug in models.Program.objects.values_list("playbook__slug", flat=True):
        first = api.get(f"/playbooks/{slug}/instruction?revision=0").json()["instruction"]
        assert first == api.get(f"/playbooks/{slug}/program").json()["instruction"]
    call_command("verify_audit")


@in_place
def test_the_password_holds_and_every_job_and_op_has_its_page(stored):
    assert Client().login(username="ann", password=PASSWORD)
    jobs = [f"jobs/{job.pk}/" for job in models.Job.objects.all()]
    ops = [f"ops/{op.pk}/" for op in models.Operation.objects.all()]
    assert_pages_open("", "audit/", "datasets/parcels/", *jobs, *ops)


def test_evidence_is_as_fresh_as_it_was_and_knows_its_inputs(api, stored):
    client = browser()
    for name, is_outdated in (("pending", False), ("fresh", False), ("outdated", True)):
        assert (
            escape(OTHER_PROGRAM) in client.get(f"/t/acme/ops/{stored[name]}/").text
        ) == is_outdated
    job = models.Job.objects.get(pk=stored["finished"])
    keys = {row.line: row.as_value().input_key for row in job.dataset.examples.all()}
    measured = [*job.proposal.operations.all(), *(trial.record for trial in job.trials.all())]
    cases = [case for one in measured if one.evidence for case in one.evidence.cases]
    assert cases
    assert [case.key for case in cases] == [keys[case.line] for case in cases]
    assert stored["blanks"]
    assert not models.ModelCall.objects.filter(key__in=stored["blanks"]).exists()


def test_waiting_work_goes_on(api, stored, furnished):
    job_run(stored["queued"])
    assert api.get(f"/jobs/{stored['queued']}").json()["status"] == "succeeded"
    assert furnished.model.requests[0].headers["authorization"] == "Bearer the-old-key"
    assert api.post(f"/operations/{stored['pending']}/accept", {}).status_code == 200

    job_run(stored["tidying"])
    trials = models.TrialRow.objects.filter(job=stored["tidying"])
    assert [trial.record.bullet_ids for trial in trials] == [("s-00002",)]  # not the defended one

    path, (first, *rest) = f"/jobs/{stored['by_client']}/errands", stored["errands"]
    answer = {"id": first["id"], "output": "freight"}
    left = api.post(path, {"answers": [answer]}).json()["errands"]
    assert list(differences(left[: len(rest)], rest, "errands")) == []
    assert models.ClientTask.objects.get(pk=first["id"]).answer["output"] == "freight"
    call_command("verify_audit")


@in_place  # a backup holds no queue
def test_queued_tasks_run(api, stored, furnished, word_model, caplog):
    api.post(f"/jobs/{stored['by_client']}/cancel")  # or a worker would wait for its client
    options, messages = broker.transport_options(connection.settings_dict), []
    with kombu.Connection(broker.OWN_DATABASE, transport_options=options) as queues:
        for queue in ("long", "short"):
            while message := queues.default_channel.basic_get(queue, no_ack=True):
                messages.append((message.headers["task"], *message.decode()[:2]))
    names = ("job_run", "short_job_run", "embed", "deliveries_send", "sweep")
    assert {name for name, _, _ in messages} == {f"playbooks.{name}" for name in names}

    app.loader.import_default_modules()
    for name, arguments, keywords in messages:
        app.tasks[name](*arguments, **keywords)

    for job in ("queued", "tidying", "reflecting"):
        assert api.get(f"/jobs/{stored[job]}").json()["status"] == "succeeded", job
    assert "Check ███ twice." in word_model.texts
    assert models.Delivery.objects.earliest("pk").status == "delivered"
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_an_erasure_reaches_what_the_release_stored(stored, monkeypatch):
    case = models.Operation.objects.get(pk=stored["fresh"]).evidence.cases[0]
    assert case.input.startswith("wet parcel")
    renamed = (models.ClientTask, models.ModelCall, models.PromptPart)
    holding = {table for table, rows in all_rows().items() if "wet" in rows}
    assert holding >= {model._meta.db_table for model in renamed}

    monkeypatch.setattr("sys.stdin", io.StringIO("wet"))
    call_command("erase", "acme", "--yes", stdout=io.StringIO())

    assert tables_with("wet parcel", "'wet'", case.key) == set()
    assert_pages_open(f"ops/{stored['fresh']}/", f"jobs/{stored['by_client']}/")
    call_command("verify_audit")


def test_merged_withdrawn_and_exported_bullets_keep_their_history(api, stored):
    path, exported = "/playbooks/ledger", deepcopy(stored["exported"])
    rows = models.BulletRow.objects.filter(key__in=["r-00001", "r-00002"])
    counts = {row.key: (row.helpful, row.harmful) for row in rows}
    assert counts == {"r-00001": (1, 1), "r-00002": (2, 0)}
    again = {"section": "RULES", "content": "Check parcel 3 twice."}
    assert "withdrawn" in api.post(f"{path}/bullets", again).text
    api.post(f"{path}/feedback", {"helpful": ["r-00002"]})
    (merged,) = api.get(f"{path}/bullets").json()["items"]
    assert (merged["helpful_count"], merged["harmful_count"]) == (4, 1)

    # An export from before marks, with two more votes: it or the first file could have had them.
    exported["playbook"]["sections"]["RULES"][0]["helpfulCount"] += 2

    def push(**fields):
        file = SimpleUploadedFile("ledger.json", json.dumps(exported).encode())
        return api.upload(f"{path}/import", file=file, **fields)

    assert push().status_code == 409
    choices = {c["sums"]: c["name"] for c in push(preview=True).json()["count_choices"]}
    assert choices["+2 helpful, +1 harmful"] == "file-1"
    push(counts_from=choices["+2 helpful"])
    (merged,) = api.get(f"{path}/bullets").json()["items"]
    assert (merged["helpful_count"], merged["harmful_count"]) == (6, 1)
