"""Further databases on the tests' own Postgres, for what must commit or start from nothing."""

import uuid
from contextlib import contextmanager
from importlib import import_module
from urllib.parse import quote

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.db import connection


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
