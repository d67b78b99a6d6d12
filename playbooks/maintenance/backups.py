"""Backing up and restoring the whole database.

Rows travel by COPY and the schema is rebuilt by our own migrations. So no Postgres client program
is needed, and a backup opens on any supported version of Postgres, under any database user.
"""

from collections.abc import Iterable, Sequence
from typing import IO, Literal

from django.apps import apps
from django.core.management import call_command
from django.db import DataError, IntegrityError, ProgrammingError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from psycopg import sql

from playbooks.audit.selectors import first_break
from playbooks.db import fetch
from playbooks.domain.errors import Conflict, Invalid
from playbooks.formats.backup_file import BackupReader, BackupTable, BackupWriter, Manifest
from playbooks.maintenance.keys import Reencryption, secrets_give_up, secrets_reencrypt
from playbooks.models import Team, User

# Sessions would let the file's reader in. The queue is not copied either: the sweeper refills it.
LEFT_OUT = {"django_migrations", "django_session"}


@transaction.atomic(durable=True)
def backup_write(file: IO[bytes], *, keys: Sequence[str]) -> Manifest:
    """Write every table as of one moment. Writers are not held up; a migration waits."""
    _execute(sql.SQL("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"))
    _lift_timeouts()
    columns = {t: c for t, c in _columns().items() if _is_ours(t) and t not in LEFT_OUT}
    if Team._meta.db_table not in columns:
        raise Conflict("This database holds nothing of Playbook Desk's to back up.")
    _execute(sql.SQL("LOCK {} IN ACCESS SHARE MODE").format(_names(list(columns))))
    manifest = Manifest(
        playbook_desk_backup=1,
        taken_at=timezone.now(),
        migrations=sorted(MigrationRecorder(connection).applied_migrations()),
        tables={},
        sequences={name: last for name, last in _sequences().items() if last},
        encryption_keys=list(keys),
    )
    with (
        BackupWriter(file) as writer,
        connection.wrap_database_errors,
        connection.cursor() as cursor,
    ):
        for table, names in columns.items():
            with cursor.copy(_copy(table, names, "TO STDOUT")) as rows:
                writer.add_table(table, rows)
            manifest.tables[table] = BackupTable(columns=names, rows=cursor.rowcount)
        writer.add_manifest(manifest)
    return manifest


@transaction.atomic(durable=True)
def backup_restore(
    backup: BackupReader, *, old_keys: Sequence[str] = (), lose_secrets: bool = False
) -> tuple[Reencryption, list[str]]:
    """Fill an empty database and migrate it, all in one transaction.

    Secrets are encrypted again under this installation's key. Also gives any break in an audit
    chain, which is no reason to refuse what may be the only copy.
    """
    _lift_timeouts()
    _execute(sql.SQL("SELECT pg_advisory_xact_lock(hashtext('playbooks.restore'))"))
    _require_empty()
    _build_schema(set(backup.manifest.migrations))
    try:
        _load(backup)
    except (DataError, IntegrityError, ProgrammingError) as error:
        cause = str(error).partition("\n")[0]
        raise Invalid(f"The backup's rows do not fit its schema: {cause}.") from error
    call_command("migrate", verbosity=0, skip_checks=True)
    secrets = secrets_reencrypt([*backup.manifest.encryption_keys, *old_keys])
    if secrets.unreadable and not lose_secrets:
        raise Conflict(
            f"No key here or in the backup opens the secrets of {', '.join(secrets.unreadable)}. "
            "Name the old home's secrets.json with --keys-from, add the old key to "
            "PLAYBOOK_DESK_ENCRYPTION_KEYS, or pass --lose-secrets and enter them again."
        )
    secrets_give_up()
    breaks = [f"Team {t.slug}: {fault}." for t in Team.objects.all() if (fault := first_break(t))]
    _execute(sql.SQL("ANALYZE {}").format(_names(list(_columns()))))
    return secrets, breaks


def _require_empty() -> None:
    """Raise Conflict unless the database is empty, or was migrated and never used."""
    tables = _columns()
    if foreign := [table for table in tables if not _is_ours(table)]:
        raise Conflict(f"The database is not empty: it has a table {foreign[0]}.")
    for model in (Team, User):
        if (table := model._meta.db_table) in tables:
            # Until the end, so that no first team is made meanwhile. It holds up no reader.
            _execute(sql.SQL("LOCK {} IN SHARE MODE").format(sql.Identifier(table)))
            if model.objects.exists():
                raise Conflict(
                    f"The database is not empty: it has a {model._meta.verbose_name}. Restore into "
                    "a new PLAYBOOK_DESK_HOME, or a new database."
                )


def _build_schema(wanted: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    if unknown := wanted - executor.loader.graph.nodes.keys():
        raise Conflict(
            f"A newer version made this backup: it has the migration {'.'.join(min(unknown))}. "
            "Upgrade Playbook Desk first."
        )
    if executor.loader.applied_migrations.keys() - wanted:
        raise Conflict(
            "The database has been migrated past the backup's version. Restore into a new "
            "database, without running migrate first."
        )
    executor.migrate(list(dict(sorted(wanted)).items()))  # the last one of each app


def _load(backup: BackupReader) -> None:
    tables, known = backup.manifest.tables, _sequences()
    if odd := tables.keys() ^ (_columns().keys() - LEFT_OUT):
        raise Invalid(f"The backup's tables are not those of its version: see {min(odd)}.")
    _execute(sql.SQL("TRUNCATE {}").format(_names(list(tables))))
    _execute(sql.SQL("SET CONSTRAINTS ALL DEFERRED"))  # foreign keys wait for every table
    _switch_triggers(tables, "DISABLE")  # the rows that they would add are in the backup too
    with connection.wrap_database_errors, connection.cursor() as cursor:
        for name, table in tables.items():
            with cursor.copy(_copy(name, table.columns, "FROM STDIN")) as copy:
                for chunk in backup.table(name):
                    copy.write(chunk)
            if cursor.rowcount != table.rows:
                raise Invalid(f"The backup has {cursor.rowcount} of {name}'s {table.rows} rows.")
    _execute(sql.SQL("SET CONSTRAINTS ALL IMMEDIATE"))
    _switch_triggers(tables, "ENABLE")
    for table_name in tables.keys() & known.keys() & backup.manifest.sequences.keys():
        last = backup.manifest.sequences[table_name]
        fetch("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", table_name, last)


def _columns() -> dict[str, list[str]]:
    """Return the column names of each table in the current schema."""
    query = """
        SELECT relname, array_agg(attname::text ORDER BY attnum)
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p')
            AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        GROUP BY relname ORDER BY relname"""
    return dict(fetch(query))


def _sequences() -> dict[str, int | None]:
    """Return the last id that each table gave out, which may be that of a deleted row."""
    query = """
        SELECT relname, pg_sequence_last_value(pg_get_serial_sequence(oid::regclass::text, 'id'))
        FROM pg_class JOIN pg_attribute ON attrelid = oid AND attname = 'id' AND attidentity <> ''
        WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
            AND has_table_privilege(oid, 'SELECT')"""
    return dict(fetch(query))


def _is_ours(table: str) -> bool:
    return table.startswith(("django_", *(f"{app.label}_" for app in apps.get_app_configs())))


def _lift_timeouts() -> None:
    for name in ("statement_timeout", "idle_in_transaction_session_timeout"):
        fetch("SELECT set_config(%s, '0', true)", name)


def _switch_triggers(tables: Iterable[str], switch: Literal["ENABLE", "DISABLE"]) -> None:
    for table in tables:
        command = sql.SQL("ALTER TABLE {} {} TRIGGER USER")
        _execute(command.format(sql.Identifier(table), sql.SQL(switch)))


def _copy(table: str, columns: Sequence[str], direction: str) -> sql.Composed:
    parts = (sql.Identifier(table), _names(columns), sql.SQL(direction))
    return sql.SQL("COPY {} ({}) {}").format(*parts)


def _names(names: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))


def _execute(statement: sql.Composable) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement.as_string())
