"""Postgres helpers that the subjects share: lookups, locks and bulk writes."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError, connection, transaction
from django.db.models import Model, QuerySet
from psycopg.types.json import Jsonb

from playbooks.domain.errors import Conflict, NotFound

M = TypeVar("M", bound=Model)


def one(rows: QuerySet[M], what: str) -> M:
    """Return the first row, or raise NotFound with `what` in its message."""
    if (row := rows.first()) is None:
        raise NotFound(f"There is no {what}.")
    return row


def fetch(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


@contextmanager
def unless_taken(what: str) -> Iterator[None]:
    """Turn a unique constraint's error into Conflict. A check beforehand would lose a race."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict(f"There is already a {what}.") from error


def connection_release() -> None:
    """Give the database connection back before a long wait. The next query takes another."""
    if not connection.in_atomic_block:
        connection.close()


def key_lock(*parts: object) -> None:
    """Take an advisory lock on this key until the transaction ends.

    Left to a unique index, all writers but one would fail, and Postgres logs a failed statement
    whole.
    """
    keys_lock([parts])


def keys_lock(keys: Sequence[tuple[object, ...]]) -> None:
    """Take an advisory lock on each key, in the order given, until the transaction ends."""
    digests = (hashlib.sha256(repr(parts).encode()).digest() for parts in keys)
    if numbers := [int.from_bytes(digest[:8], signed=True) for digest in digests]:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(unnest(%s::bigint[]))", [numbers])


def insert_keyed(among: QuerySet[M], rows: Sequence[M]) -> list[tuple[M, bool]]:
    """Insert the rows, and return each with whether it is new. Their ids rise in the order given.

    `key` is empty, or unique `among` the stored rows. Under a repeated key, the first row stands
    and is returned.
    """
    meta = among.model._meta
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)",
            [meta.db_table, len(rows)],
        )
        for row, (pk,) in zip(rows, sorted(cursor.fetchall()), strict=True):
            row.pk = pk
    keys = {row.pk: vars(row)["key"] for row in rows}
    # In the order of the keys, so that two batches never wait for each other.
    among.bulk_create(sorted(rows, key=lambda row: keys[row.pk]), ignore_conflicts=True)
    keyed = among.exclude(key="").filter(key__in=set(keys.values()) - {""})  # as the index does
    first = dict(keyed.values_list("key", "pk"))
    held = {row.pk: row for row in rows}
    if earlier := set(first.values()) - held.keys():
        held |= among.in_bulk(earlier)
    stored = (held[first.get(keys[row.pk], row.pk)] for row in rows)
    return [(kept, kept is row) for kept, row in zip(stored, rows, strict=True)]


def insert_many(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, given as values by column name. It uses COPY, as the ORM is slow at this."""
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
