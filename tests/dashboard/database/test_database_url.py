from urllib.parse import quote

import pytest
from django.db import connection
from kombu import Connection
from psycopg.conninfo import conninfo_to_dict

from dashboard import broker
from dashboard.database.base import DatabaseWrapper
from dashboard.database.url import connection_string, database_settings
from playbooks.audit.selectors import in_sequence
from playbooks.models import AuditEvent, Team


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://desk:two%20words@db.test:6432/desk?sslmode=verify-full&sslrootcert=/ca.pem",
        "postgresql:///desk?host=/a%20folder&user=desk&port=6432&password=0123",
        "postgres://?dbname=desk&host=one.test,two.test&password=it's%20%5C+odd",
        "postgresql://first@one.test:1/old?user=second&host=two.test&port=2&dbname=new",
        "postgresql:///desk",
    ],
)
def test_the_queue_reads_the_url_as_libpq_does(url):
    assert conninfo_to_dict(connection_string(database_settings(url))) == conninfo_to_dict(url)


@pytest.mark.parametrize("url", ["mysql://h/d", "postgresql://u:hid/den@h/d", "postgresql://h"])
def test_a_wrong_url_is_named_without_its_password(url):
    with pytest.raises(SystemExit, match="DATABASE_URL must look like") as refusal:
        database_settings(url)
    assert "hid" not in str(refusal.value)


def test_the_queue_connects_by_the_query_form_and_prepares_no_statement(db):
    ours = connection.settings_dict
    url = f"postgresql:///{ours['NAME']}?host={quote(ours['HOST'])}&user={ours['USER']}"
    options = broker.transport_options(database_settings(url)) | {"pool_size": 1}
    with Connection(broker.OWN_DATABASE, transport_options=options) as link:
        queue = link.SimpleQueue("trial")
        for number in range(8):
            queue.put(number)
        message = queue.get(timeout=10)
        message.ack()
        assert message.payload == 0
        pool = link.default_channel.pgmq.pool
        with pool.connection() as session:
            assert session.execute("SELECT * FROM pg_prepared_statements").fetchall() == []
        queue.close()
        link.default_channel.queue_delete("trial")
    assert pool.closed


@pytest.mark.parametrize(("is_pooled", "held"), [(False, 1), (True, 0)])
def test_behind_a_pooler_no_cursor_outlives_a_transaction(
    transactional_db, desk, monkeypatch, is_pooled, held
):
    if is_pooled:
        monkeypatch.setattr(DatabaseWrapper, "_is_behind_pooler", lambda self: True)
    teams = Team.objects.iterator()
    assert next(teams) == desk.team
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_cursors WHERE is_holdable")
        assert cursor.fetchone() == (held,)
    teams.close()


def test_the_audit_is_read_whole_across_batches(desk):
    for number in range(4):
        desk.add(f"Quote price number {number} in euros.")
    events = AuditEvent.objects.order_by("sequence")
    assert list(in_sequence(events, batch=2)) == list(events)
    assert list(in_sequence(events, batch=2, newest_first=True)) == list(events)[::-1]
