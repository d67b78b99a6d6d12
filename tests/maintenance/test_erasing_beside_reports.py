"""An erasure searches, and erases the bulk of the runs, while apps go on reporting."""

import pytest
from django.db import connection

from playbooks.domain.audit import Action
from playbooks.domain.erasing import MARK, Eraser
from playbooks.maintenance import erasing, occurrences
from playbooks.models import AuditEvent, Run, Signature
from tests.support.desk import at_once
from tests.support.live import fail

pytestmark = pytest.mark.django_db(transaction=True)


def failing(desk, message):
    return fail(desk, {"kind": "tool_error", "message": message}, input=message)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(erasing, "BATCH", 2)
    monkeypatch.setattr(occurrences, "BATCH", 2)


def test_a_failing_run_does_not_wait_for_the_search_and_is_erased_too(desk, monkeypatch):
    for _ in range(7):
        failing(desk, "Cannot bill Jane Quill")
    failing(desk, "Cannot bill anyone")
    lock, holds, read_under_lock = erasing._lock, Eraser.finds_any, []

    def report():
        connection.cursor().execute("SET lock_timeout = '2s'")
        return failing(desk, "Cannot bill Jane Quill")

    def noting(eraser, texts, **options):
        read_under_lock.extend(texts)
        return holds(eraser, texts, **options)

    def report_and_lock(team_id):
        assert Run.objects.filter(input=f"Cannot bill {MARK}").count() == 4
        at_once(report)
        monkeypatch.setattr(Eraser, "finds_any", noting)
        lock(team_id)

    monkeypatch.setattr(erasing, "_lock", report_and_lock)
    assert desk.erase("Jane Quill").places["Runs"].count == 8 + 1  # and their signature
    assert Run.objects.filter(input=f"Cannot bill {MARK}").count() == 8
    assert read_under_lock.count('"Cannot bill Jane Quill"') == 1
    assert '"Cannot bill anyone"' not in read_under_lock


def test_a_large_erasure_that_was_cut_off_is_finished_by_another(desk, monkeypatch):
    for message in ["Cannot bill Jane Quill"] * 3 + ["Bad row Jane Quill,42"] * 3:
        failing(desk, message)
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "audit_record", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.erase("Jane Quill")
    desk.erase("Jane Quill")
    left = [*Run.objects.values_list("input", "signals"), *Signature.objects.values_list("text")]
    assert "jane" not in str(left).lower()


def test_a_large_team_is_searched_and_erased_in_another_process(desk, monkeypatch):
    for message in ["Cannot bill Jane Quill"] * 3 + ["Cannot bill anyone"]:
        failing(desk, message)
    monkeypatch.setattr(occurrences, "SEARCHED_HERE", 3)
    monkeypatch.setattr(Eraser, "finds_any", lambda *args, **kwargs: 1 / 0)  # in this one
    preview = occurrences.occurrences(desk.operator, Eraser("Jane Quill"))
    assert preview.places["Runs"].count == 3 + 1  # and their signature
    assert Run.objects.filter(input="Cannot bill Jane Quill").count() == 3
    assert desk.erase("Jane Quill").count == preview.count
    assert Run.objects.filter(input=f"Cannot bill {MARK}").count() == 3
    assert AuditEvent.objects.filter(action=Action.TEXT_ERASED).count() == 1
