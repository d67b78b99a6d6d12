import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, connection, transaction
from django.db.models import Model
from psycopg.types.json import Jsonb

from playbooks.domain.errors import Conflict


@contextmanager
def unless_taken(what: str) -> Iterator[None]:
    """Let the unique constraint decide, since a check beforehand would lose a race."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict(f"There is already a {what}.") from error


def key_lock(*parts: object) -> None:
    """Queue the transactions that store something under this key.

    Left to the unique index, all but one would fail, and Postgres logs a failed statement whole.
    """
    number = int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], signed=True)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [number])


def insert_many(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """By COPY, from column names to values. For thousands of rows the ORM is too slow."""
    if not rows:
        return
    command = f"COPY {model._meta.db_table} ({', '.join(rows[0])}) FROM STDIN"
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(command) as copy,
    ):
        for row in rows:
            copy.write_row([Jsonb(v) if isinstance(v, dict | list) else v for v in row.values()])
