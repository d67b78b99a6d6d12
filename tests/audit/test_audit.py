import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from playbooks.audit.selectors import first_break
from playbooks.domain.errors import Invalid
from playbooks.models import AuditEvent

THIRD = "(SELECT id FROM playbooks_auditevent WHERE sequence = 3)"
LAST = "(SELECT id FROM playbooks_auditevent WHERE sequence = 4)"


@pytest.fixture
def chain(desk):
    """Four events: the team, the playbook and two bullets."""
    desk.vote(desk.add("Quote prices in euros, as “1.250,00 €”. 🙂"), helpful=1)
    desk.add("Ask for the order number before a refund.")
    return desk


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE playbooks_auditevent SET actor = 'someone else'",
        "DELETE FROM playbooks_auditevent",
        "UPDATE playbooks_auditpayload SET body = '{}'",
        "DELETE FROM playbooks_auditpayload",
        "UPDATE playbooks_revision SET author = 'someone else'",
        "UPDATE playbooks_vote SET helpful = 100",
    ],
)
def test_the_database_refuses_to_change_history(chain, statement):
    refusal = pytest.raises(DatabaseError, match="Cannot update or delete rows")
    with refusal, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)
    assert first_break(chain.team) is None


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (f"UPDATE playbooks_auditevent SET actor = 'x' WHERE id = {THIRD}", "event 3 .* altered"),
        (f"UPDATE playbooks_auditevent SET at = now() WHERE id = {THIRD}", "event 3 .* altered"),
        (
            f"UPDATE playbooks_auditpayload SET body = '' WHERE event_id = {THIRD}",
            "payload of event 3",
        ),
        (f"DELETE FROM playbooks_auditpayload WHERE event_id = {THIRD}", "payload of event 3"),
        (f"DELETE FROM playbooks_auditevent WHERE id = {THIRD}", "event 3 is missing"),
        (f"DELETE FROM playbooks_auditevent WHERE id = {LAST}", "event 4 is missing"),
    ],
)
def test_verify_audit_names_the_first_event_that_a_superuser_changed(
    chain, statement, named, capsys
):
    call_command("verify_audit")
    assert "Team acme: 4 events, whole." in capsys.readouterr().out
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        cursor.execute("SET LOCAL session_replication_role = replica")  # no trigger fires
        cursor.execute(statement)
    with pytest.raises(CommandError, match=f"Team acme: .*{named}"):
        call_command("verify_audit")


def test_an_event_that_was_rewritten_with_a_new_hash_breaks_the_next_link(chain):
    event = AuditEvent.objects.get(sequence=3)
    event.actor = "someone else"
    event.hash = event.computed_hash()
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
    event.save()
    assert first_break(chain.team).startswith("event 4 ")


def test_a_refused_change_leaves_no_event(chain):
    with pytest.raises(Invalid):
        chain.add("Too short.")
    assert AuditEvent.objects.count() == 4
