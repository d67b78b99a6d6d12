"""Further databases on the tests' own Postgres, for what must commit or start from nothing."""

import fcntl
import subprocess
import uuid
from contextlib import contextmanager
from importlib import import_module
from urllib.parse import quote

from django.apps import apps
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection

from dashboard.home import DATABASE as MIGRATED
from dashboard.launcher import postgres_binaries


def migrate_once(shared):
    """Migrate the home's database, which the tests only copy. Later workers load a dump of it."""
    programs, dump = postgres_binaries.locate(settings.HOME, None), shared / "migrated.dump"
    with (shared / "migrated.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if dump.exists():
            command = [programs / "pg_restore", dump]
        else:
            call_command("migrate", verbosity=0, skip_checks=True)
            connection.close()
            command = [programs / "pg_dump", "--format=custom", "--file", dump]
        subprocess.run([*command, "--dbname", url_of(MIGRATED)], check=True)


def new_database(copy_of="template1"):
    name = f"test_{uuid.uuid4().hex}"
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of}")
    return name


def url_of(name):
    server = connection.settings_dict
    return f"postgresql://{server['USER']}@{quote(server['HOST'], safe='')}/{name}"


@contextmanager
def using(name):
    """Within it, the product's database is that one."""
    usual = connection.settings_dict["NAME"]
    _switch(name)
    try:
        yield
    finally:
        _switch(usual)


def migrate_data(migration, step):
    """Run one function of a data migration over the rows as they are now."""
    getattr(import_module(f"playbooks.migrations.{migration}"), step)(apps, None)


def _switch(name):
    connection.close()
    connection.settings_dict["NAME"] = name
    ContentType.objects.clear_cache()


def all_rows():
    """Every row of every table, as Postgres prints it."""
    with connection.cursor() as cursor:
        rows = {}
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT stored::text FROM {table} AS stored ORDER BY 1")
            rows[table] = "\n".join(row for (row,) in cursor.fetchall())
    return rows


def tables_with(*texts):
    """The tables that hold any of the texts, in any case."""
    lowered = {table: rows.lower() for table, rows in all_rows().items()}
    return {table for table, rows in lowered.items() if any(text.lower() in rows for text in texts)}
