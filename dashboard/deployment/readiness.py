"""Whether this server can do all of its work, and if not, what is missing."""

import time
from collections.abc import Callable

from celery import current_app
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from playbooks import background
from playbooks.jobs.sweeping import jobs_are_stalled

PASS_LASTS_SECONDS = 2  # anyone may ask, so a check that writes is not repeated at once

_migrations: set[tuple[str, str]] = set()  # the last one of each app, found once
_passed_at: dict[Callable[[], bool], float] = {}


def status() -> str:
    """Return `ok`, or the first thing that is wrong."""
    try:
        if not _is_migrated():
            return "not migrated"
        if not _has_just_passed(_database_takes_writes):
            return "no writes"
        if not _has_just_passed(_broker_takes_tasks):
            return "no broker"
        return "no worker" if jobs_are_stalled() else "ok"
    except DatabaseError:
        return "no database"


def _has_just_passed(check: Callable[[], bool]) -> bool:
    if check not in _passed_at or time.monotonic() - _passed_at[check] >= PASS_LASTS_SECONDS:
        if not check():
            return False
        _passed_at[check] = time.monotonic()
    return True


def _is_migrated() -> bool:
    if not _migrations:
        _migrations.update(MigrationLoader(None).graph.leaf_nodes())
    return _migrations <= MigrationRecorder(connection).applied_migrations().keys()


def _database_takes_writes() -> bool:
    """Write to a new table, since on a full disk an old one may still have room in its pages."""
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL statement_timeout = '3s'")
            cursor.execute("CREATE TEMPORARY TABLE readiness AS SELECT generate_series(1, 1000)")
            cursor.execute("DROP TABLE pg_temp.readiness")
    except DatabaseError:
        return False
    return True


def _broker_takes_tasks() -> bool:
    try:
        with current_app.connection_for_write(connect_timeout=2) as link:
            link.ensure_connection(max_retries=0)
            current_app.send_task(background.PING, connection=link, retry=False)
    except Exception:  # each broker has errors of its own
        return False
    return True
