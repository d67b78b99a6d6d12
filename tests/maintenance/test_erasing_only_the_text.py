"""An erasure removes the text and nothing else, and says what can still be read."""

import io
from functools import partial

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from playbooks import models
from playbooks.domain.erasing import MARK, Eraser
from playbooks.domain.learning import Learning
from playbooks.domain.runs import RunReport
from playbooks.maintenance.occurrences import occurrences
from playbooks.review import decisions
from playbooks.traffic.feedback import feedback_record
from playbooks.traffic.runs import run_record
from playbooks.traffic.selectors import live_items
from tests.support.databases import tables_with
from tests.support.desk import at_once
from tests.support.live import fail, teaching, work


def failing(desk, message):
    return fail(desk, {"kind": "tool_error", "tool": "crm", "message": message})


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_whole_words_are_the_default_and_the_rest_is_reported(desk, way, monkeypatch, capsys):
    desk.add("Tell Ann that we cannot refund it.")
    if way == "page":
        page = desk.browser().post("/t/acme/erase/", {"text": "Ann", "erase": ""}).text
        assert "but it can still be read" in page
        assert "c<b>ann</b>ot" in page
    elif way == "api":
        answer = desk.api().post("/erasures", {"text": "Ann"}).json()
        assert "Bullets" in [place["name"] for place in answer["within_words"]]
    else:
        monkeypatch.setattr("sys.stdin", io.StringIO("Ann"))
        call_command("erase", "acme", "--yes")
        assert "Bullets: stays within longer words in 1 record" in capsys.readouterr().out
    assert f"Tell {MARK} that we cannot refund it." in desk.rendered()


def test_a_text_that_is_only_within_words_is_not_said_to_be_absent(desk):
    desk.add("Write to AnnLee about refunds.")
    browser = desk.browser()
    assert "no such text" not in browser.post("/t/acme/erase/", {"text": "Ann"}).text
    browser.post("/t/acme/erase/", {"text": "Ann", "within_words": "True", "erase": ""})
    assert f"{MARK}Lee" in desk.rendered()


def test_a_name_that_our_own_records_keep_is_reported(desk, model_server):
    desk.connect(model_server)
    desk.start(desk.dataset(), "evaluate")
    models.Connection.objects.update(slug="renamed")
    assert "Jobs" in desk.erase("local").kept


@pytest.mark.parametrize("private", ["jane@example.com", "account for jane@example.com"])
def test_a_shared_signature_keeps_its_count_and_its_rejection(desk, model_server, private):
    model_server.script = teaching()
    desk.connect(model_server)
    for name in ("jane", "bob", "eve"):
        failing(desk, f"No account for {name}@example.com")
    work()
    decisions.op_reject(actor=desk.operator, op=desk.ops()[0], reason="Not our fault.")

    desk.erase(private)

    assert tables_with("jane@") == set()
    signature = models.Signature.objects.get()
    assert (signature.text, signature.times) == ("crm: no account for #", 3)
    assert live_items.support(desk.ops()[0]).signatures == [signature]
    assert failing(desk, "No account for kim@example.com").learning == Learning.COVERED


@pytest.mark.parametrize(
    ("private", "message", "has_expired"),
    [
        ("Jane Quill", "Cannot bill Jane Quill", True),
        ("Jane Quill, 12 High St", "Cannot ship to Jane Quill, 12 High St today", True),
        ("Jane Quill <jq@example.com>", "Bounced: Jane Quill <jq@example.com>", True),
        ("Jane Quill", "Bad row Jane Quill,42", False),
    ],
)
def test_a_name_leaves_its_signature_though_that_masks_a_part(desk, private, message, has_expired):
    failing(desk, message)
    if has_expired:
        models.Run.objects.all().delete()
    assert occurrences(desk.operator, Eraser(private)).count == 1
    assert not desk.erase(private).is_left
    assert tables_with("jane") == set()
    assert models.Signature.objects.get().times == 1


def test_simultaneous_reports_under_one_key_fail_no_statement(transactional_db, desk):
    failed, sender = [], {"actor": desk.operator, "playbook": desk.playbook}

    def slow_inserts(execute, sql, *rest):
        try:
            if sql.startswith(('INSERT INTO "playbooks_run"', 'INSERT INTO "playbooks_feedback"')):
                connection.connection.execute("SELECT pg_sleep(0.1)")  # so that they do meet
            return execute(sql, *rest)
        except DatabaseError:
            failed.append(sql)
            raise

    def watched(report):
        with connection.execute_wrapper(slow_inserts):
            return report()

    run = partial(run_record, **sender, report=RunReport(key="k", input="Jane"))
    vote = partial(feedback_record, **sender, helpful=[], harmful=[], key="k", comment="Jane")
    at_once(*(partial(watched, report) for report in (run, run, vote, vote)))
    assert (models.Run.objects.count(), models.Feedback.objects.count()) == (1, 1)
    assert [sql for sql in failed if "INSERT" in sql] == []


def test_a_failed_statement_leaves_no_text_in_the_log_of_postgres(desk):
    with pytest.raises(DatabaseError), transaction.atomic():
        models.Run.objects.create(playbook=desk.playbook, input="Jane Quill")
    log = (settings.HOME.path / "postgres.log").read_text()
    assert "violates not-null constraint" in log
    assert "Jane Quill" not in log
