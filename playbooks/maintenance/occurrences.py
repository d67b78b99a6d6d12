"""Where a text occurs in what a team stores."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import BooleanField, Model, QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from playbooks.db import fetch
from playbooks.domain.erasing import Eraser, Excerpt
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.signals import by_signature
from playbooks.formats.searching import might_hold
from playbooks.maintenance.offloading import offload
from playbooks.maintenance.stored_text import TABLES, TextTable
from playbooks.models import Job, Signature, TrialRow

BATCH = 500
SEARCHED_HERE = 5000  # rows of a table; a team with more is searched in another process
EXCERPTS = 3
_OLDEST_UNDER_WAY = "SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text"
_AUDIT_PAYLOAD = '{"after":'


@dataclass(frozen=True)
class Hit:
    """One row that may hold the text: its erasable columns as they are, and those that change."""

    pk: Any
    old: dict[str, Any]
    new: dict[str, Any]


@dataclass
class Place:
    name: str
    count: int = 0  # of records
    excerpts: list[Excerpt] = field(default_factory=list)


class Occurrences:
    """`places` are erased, and `files` are deleted whole.

    What can still be read afterwards is in `kept`, for names, and in `within_words`.
    """

    def __init__(self, eraser: Eraser) -> None:
        self._eraser = eraser
        self.places: dict[str, Place] = {}
        self.kept: dict[str, Place] = {}
        self.within_words: dict[str, Place] = {}
        self.files: list[str] = []

    @property
    def count(self) -> int:
        return sum(place.count for place in self.places.values()) + len(self.files)

    @property
    def is_left(self) -> bool:
        return bool(self.kept or self.within_words)

    def note(self, table: TextTable, hits: list[Hit]) -> None:
        eraser, wider = self._eraser, self._eraser.within_words
        for hit in hits:
            if hit.new:
                self._add(self.places, table, _differing(hit.old, hit.new))
            after = hit.old | hit.new
            if names := list(filter(eraser.finds, _strings(after))):
                self._add(self.kept, table, names)
            may_be_left = wider is not eraser and any(map(wider.finds, map(str, after.values())))
            if may_be_left and (rest := _hit(table, wider, after | {"pk": hit.pk}).new):
                self._add(self.within_words, table, _differing(after, rest))

    def note_files(self, table: TextTable, team_id: int, files: dict[Any, str]) -> None:
        self.files += files.values()
        if (wider := self._eraser.within_words) is not self._eraser:
            for _ in files_holding(table, team_id, wider).keys() - files.keys():
                self._add(self.within_words, table, [])

    def note_kept(self, table: TextTable, team_id: int) -> None:
        for column in table.kept.split():
            for name in table.rows(team_id).values_list(column, flat=True).distinct().iterator():
                if name and self._eraser.within_words.finds(name):
                    self._add(self.kept, table, [name])

    def _add(self, places: dict[str, Place], table: TextTable, texts: Iterable[str]) -> None:
        place = places.setdefault(table.place, Place(table.place))
        place.count += 1
        if len(place.excerpts) < EXCERPTS:
            eraser = self._eraser if places is self.places else self._eraser.within_words
            excerpt = next(filter(None, map(eraser.excerpt, texts)), None)
            if excerpt and excerpt not in place.excerpts:
                place.excerpts.append(excerpt)


def occurrences(actor: Actor, eraser: Eraser) -> Occurrences:
    """What erasing would do now."""
    actor.require(Ability.ADMINISTER)
    return offload_if_large(actor.team_id, partial(_find, actor, eraser))


def _find(actor: Actor, eraser: Eraser) -> Occurrences:
    found, search = Occurrences(eraser), Search(actor.team_id, eraser)
    for table in TABLES:
        files = files_holding(table, actor.team_id, eraser)
        found.note_files(table, actor.team_id, files)
        for batch in hits(table, eraser, search.suspects(table)):
            found.note(table, [hit for hit in batch if hit.pk not in files])
        found.note_kept(table, actor.team_id)
    return found


def hits(
    table: TextTable, eraser: Eraser, suspects: Iterable[Any], *, lock: bool = False
) -> Iterator[list[Hit]]:
    """Parse the rows with these ids, in batches."""
    for batch in batches(sorted(suspects)):
        rows = table.model._default_manager.filter(pk__in=batch).order_by("pk")
        rows = rows.select_for_update(no_key=True) if lock else rows
        yield [_hit(table, eraser, old) for old in rows.values("pk", *table.erased)]


def batches(ids: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))


class Search:
    """Finds the rows whose raw text matches: the pattern sees through escapes.

    A table that is searched again is read only where it was written since, which is quick.
    """

    def __init__(self, team_id: int, eraser: Eraser) -> None:
        self._team_id, self._eraser = team_id, eraser.within_words
        self._found: dict[type[Model], set[Any]] = defaultdict(set)
        self._oldest_unseen: dict[type[Model], str] = {}  # transaction ids

    def suspects(self, table: TextTable) -> set[Any]:
        """The ids of the rows that may hold the text, or did when they were searched."""
        if not table.erased:
            return set()
        model, rows = table.model, table.rows(self._team_id)
        if since := self._oldest_unseen.get(model):
            is_written = f"age({model._meta.db_table}.xmin) <= age(%s::xid)"
            rows = rows.filter(RawSQL(is_written, [since], BooleanField()))
        self._oldest_unseen[model] = fetch(_OLDEST_UNDER_WAY)[0][0]
        as_text = [Cast(column, TextField()) for column in table.erased]
        holds = partial(self._eraser.finds_any, or_masked=model in (Signature, Job, TrialRow))
        read = _stream(rows.values_list("pk", *as_text))
        self._found[model].update(pk for pk, *texts in read if holds(texts))
        return self._found[model]


def _stream(rows: QuerySet[Any, Any]) -> Iterator[tuple[Any, ...]]:
    """Yield the rows, and rest after each batch."""
    began = time.thread_time()
    with connection.cursor() as cursor, connection.wrap_database_errors:
        for count, row in enumerate(cursor.stream(*rows.query.sql_with_params()), 1):
            yield row
            if count % BATCH == 0:
                rest(time.thread_time() - began)
                began = time.thread_time()


def rest(worked_seconds: float) -> None:
    """Sleep for twice as long as the last batch took, unless locks may be held.

    A low priority does not reach Postgres, and so is not enough to leave serving a free core.
    """
    if not connection.in_atomic_block:
        time.sleep(2 * worked_seconds)


def offload_if_large(team_id: int, work: Callable[[], Occurrences]) -> Occurrences:
    # Another process would not see what a transaction of ours has written.
    is_large = not connection.in_atomic_block and any(
        table.rows(team_id).order_by()[SEARCHED_HERE:].exists() for table in TABLES if table.erased
    )
    return offload(work) if is_large else work()


def is_shared(signature_id: int, eraser: Eraser) -> bool:
    """Whether a failure that does not hold the text has this signature too."""
    row = Signature.objects.select_related("update__job").get(pk=signature_id)
    taught = [s.model_dump() for s in row.update.interaction.signals] if row.update else []
    reports = chain([taught], row.runs.values_list("signals", flat=True).iterator(BATCH))
    return any(row.text in by_signature(eraser.signals(signals)) for signals in reports)


def files_holding(table: TextTable, team_id: int, eraser: Eraser) -> dict[Any, str]:
    """Their names, by their rows' ids."""
    if not table.file:
        return {}
    files = table.rows(team_id).values_list("pk", "name", table.file).iterator(1)
    return {
        pk: name
        for pk, name, data in files
        if might_hold(bytes(data), settings.LIMITS, eraser.finds)
    }


def _hit(table: TextTable, eraser: Eraser, old: dict[str, Any]) -> Hit:
    new = {
        column: erased
        for column, rule in table.erased.items()
        if old[column] is not None and (erased := rule(eraser, old[column])) != old[column]
    }
    # "no order #" reads like part of "order 4711", and is every customer's.
    only_alike = table.model is Signature and new and not eraser.finds(old["text"])
    if only_alike and is_shared(old["pk"], eraser):
        new = {}
    return Hit(old.pop("pk"), old, new)


def _strings(value: Any) -> Iterator[str]:
    """The texts in a stored value, without the JSON around them."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str):
        try:
            payload = json.loads(value) if value.startswith(_AUDIT_PAYLOAD) else None
        except (ValueError, RecursionError):
            payload = None
        yield from [value] if payload is None else _strings(payload)


def _differing(old: Any, new: Any) -> Iterator[str]:
    """The old texts that differ, without the JSON around them."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in filter(new.__contains__, old):
            yield from _differing(old[key], new[key])
        yield from (key for key in old if key not in new)
    elif isinstance(old, list) and isinstance(new, list):
        for pair in zip(old, new, strict=False):
            yield from _differing(*pair)
    elif isinstance(old, str) and old.startswith(_AUDIT_PAYLOAD) and old != new:
        try:
            yield from _differing(json.loads(old), json.loads(new))
        except (ValueError, RecursionError):
            yield old
    elif old != new:
        yield str(old)
