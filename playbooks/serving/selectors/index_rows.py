"""What a process's index of a playbook reads. The queries of every request are plain SQL."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from playbooks import models
from playbooks.db import fetch
from playbooks.domain.bullets import Bullet, Source
from playbooks.domain.ranking import RANKING_FIELDS
from playbooks.models import BulletVersion, Embedding, Playbook
from playbooks.models.content import valid_at

CHUNK = 5000
_PLACE = [("version", "i8"), ("bullet", "i8"), ("section", "i8"), ("position", "i8")]
ROW = np.dtype([*_PLACE, *RANKING_FIELDS, ("reworded", "f8"), ("embedded", "?")], align=True)
CHANGING = ("helpful", "harmful", "touched")
_CHANGE = np.dtype([(name, ROW[name]) for name in ("bullet", *CHANGING)])
_BULLETS, _VERSIONS = models.BulletRow._meta.db_table, BulletVersion._meta.db_table


@dataclass(frozen=True)
class TransactionSnapshot:
    """The transactions that a query could not see: those under way, and all from `later` on.

    Neither a time nor a serial number can stand in for this. Transactions commit in another order
    than they start in, and a reader that asked only for higher numbers would miss the slow ones.
    """

    later: int = 2**63 - 1
    under_way: Sequence[int] = ()


def changes_since(
    playbook: Playbook, seen: TransactionSnapshot
) -> tuple[NDArray[np.void], TransactionSnapshot]:
    """Return the bullets that `seen` could not see updated, by rising id, and a new snapshot."""
    # The upper bound passes over the numbers that a dump brought along from another server.
    query = f"""
        SELECT snapshot::text, own, id, helpful, harmful, touched_at
        FROM (
            SELECT pg_current_snapshot() AS snapshot,
                pg_current_xact_id_if_assigned()::text::bigint AS own
        ) AS now
        LEFT JOIN {_BULLETS} ON playbook_id = %s AND (
            changed_in = ANY(%s::bigint[])
            OR changed_in BETWEEN %s AND greatest(pg_snapshot_xmax(snapshot)::text::bigint, own)
        ) ORDER BY id"""
    # With an empty array, Postgres would read an unrelated index for that half of the condition.
    rows = fetch(query, playbook.pk, list(seen.under_way) or [-1], seen.later)
    written, own = rows[0][:2]
    _, later, under_way = written.split(":")
    snapshot = TransactionSnapshot(
        int(later), [int(xid) for xid in (*under_way.split(","), own) if xid]
    )
    changes = [
        (pk, helpful, harmful, touched.timestamp())
        for _, _, pk, helpful, harmful, touched in rows
        if pk is not None
    ]
    return np.array(changes, dtype=_CHANGE), snapshot


def versions_at(
    playbook: Playbook, revision: int, *, not_at: int | None
) -> QuerySet[BulletVersion]:
    """Those of one revision that another lacks, found without reading what the two share."""
    versions = BulletVersion.objects.filter(playbook=playbook)
    if not_at is not None and not_at > revision:
        return versions.filter(
            valid_from__lte=revision, valid_to__gt=revision, valid_to__lte=not_at
        )
    return versions.filter(valid_at(revision), Q() if not_at is None else Q(valid_from__gt=not_at))


def rows_of(versions: QuerySet[BulletVersion]) -> NDArray[np.void]:
    found = versions.values_list(
        *("pk", "bullet_id", "section_id", "position", "bullet__helpful", "bullet__harmful"),
        *("bullet__touched_at", "pinned"),
        Coalesce("reworded_at", Value(datetime.fromtimestamp(0, UTC))),
    )
    rows = (
        (*first, max(touched, reworded).timestamp(), pinned, reworded.timestamp(), False)
        for *first, touched, pinned, reworded in found
    )
    return np.fromiter(rows, dtype=ROW)


def stored_vectors(model: str, versions: Sequence[int]) -> Iterator[dict[int, NDArray[np.float32]]]:
    """Yield the stored vectors by version id, in chunks so that few are in memory twice."""
    query = f"""
        SELECT id, (
            SELECT vector FROM {Embedding._meta.db_table} AS embedding
            WHERE embedding.digest = version.digest AND model = %s
        ) FROM {_VERSIONS} AS version WHERE id = ANY(%s::bigint[])"""
    for start in range(0, len(versions), CHUNK):
        rows = fetch(query, model, list(versions[start : start + CHUNK]))
        yield {pk: np.frombuffer(data, np.float32) for pk, data in rows if data is not None}


def contents_of(versions: Sequence[int]) -> dict[int, str]:
    """Return the versions' texts by id, in rising order."""
    query = f"SELECT id, content FROM {_VERSIONS} WHERE id = ANY(%s::bigint[]) ORDER BY id"
    return dict(fetch(query, list(versions)))


def texts_of(versions: Sequence[int], sections: Mapping[int, str]) -> dict[int, Bullet]:
    """Return the versions by id as bullets without counts, which is the part that never changes."""
    if not versions:
        return {}
    # Subqueries, since a join takes longer to plan than these take to run.
    query = f"""
        SELECT id, (SELECT key FROM {_BULLETS} WHERE id = bullet_id), section_id, content,
            (SELECT source FROM {_BULLETS} WHERE id = bullet_id), tags::text, pinned, number,
            position
        FROM {_VERSIONS} WHERE id = ANY(%s::bigint[])"""
    return {
        pk: Bullet(
            *(key, sections[section], text, Source(source), tuple(json.loads(tags)), pinned),
            version=number,
            position=position,
        )
        for pk, key, section, text, source, tags, pinned, number, position in fetch(
            query, list(versions)
        )
    }
