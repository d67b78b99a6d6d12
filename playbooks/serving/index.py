"""Each process's matrix of a playbook's vectors, with the counts that rank them.

A row is a version of a bullet, and a revision selects rows. Only what differs from a revision
already held is read, and of the counts only those that have changed since the last request.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from django.conf import settings
from numpy.typing import NDArray

from playbooks.adapters.embeddings import embedder
from playbooks.content.selectors import content
from playbooks.domain.caches import sized_cache
from playbooks.domain.limits import MB
from playbooks.domain.ranking import relevance_to
from playbooks.domain.vectors import stacked
from playbooks.domain.word_index import WordIndex
from playbooks.models import BulletVersion, Playbook
from playbooks.serving import vectors
from playbooks.serving.selectors import index_rows
from playbooks.serving.vectors import Vector

REVISIONS_KEPT = 8
SPARE = 1.25  # rows held for each row in use, at most
POLL_SECONDS = 2
AHEAD_OF_WORKER = 4
SAMPLED = 64
FOR_A_QUERY = 16  # bullets that a worker has yet to embed


@dataclass(frozen=True)
class IndexSnapshot:
    """One revision with its counts at one moment. It needs no lock: later changes pass it by."""

    description: str
    sections: Mapping[int, str]
    rows: NDArray[np.void]  # of `index_rows.ROW`, in the prompt's order
    unindexed: int  # bullets that a worker has yet to embed
    _places: NDArray[np.intp]
    _matrix: Vector

    def relevance(self, query: Vector) -> NDArray[np.float32]:
        """Return each row's relevance to the query, or 0 where it has no vector yet."""
        if not len(self.rows):  # the matrix may hold other revisions, and the query be unembedded
            return np.empty(0, dtype=np.float32)
        relevance = relevance_to(query, self._matrix)[self._places]
        return relevance * self.rows["embedded"] if self.unindexed else relevance

    def vectors(self, rows: list[int]) -> Vector:
        found: Vector = self._matrix[self._places[rows]] * self.rows["embedded"][rows, np.newaxis]
        return found


@dataclass
class _Selection:
    description: str
    sections: Mapping[int, str]
    places: NDArray[np.intp]  # in the index's rows, in the prompt's order
    is_embedded: bool = False
    polled_at: float = -np.inf
    waited_for: int = 0
    snapshot: IndexSnapshot | None = None


class _Index:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._rows = np.empty(0, dtype=index_rows.ROW)
        self._matrix: Vector = np.empty((0, 0), dtype=np.float32)  # with room for more rows
        self._selections: OrderedDict[int, _Selection] = OrderedDict()
        self._seen: index_rows.TransactionSnapshot | None = None
        self._missing = np.empty(0, dtype=np.int64)  # versions with no vector when last asked for
        self._words: tuple[NDArray[np.int64], WordIndex] | None = None  # of versions with no vector

    @property
    def size(self) -> int:
        selected = sum(len(selection.places) for selection in self._selections.values())
        return self._matrix.nbytes + self._rows.nbytes + selected * (index_rows.ROW.itemsize + 8)

    def snapshot(
        self, playbook: Playbook, revision: int, waits_for: int, query: str
    ) -> IndexSnapshot:
        if self._seen is None:  # before any row is read, so that no vote falls between the two
            _, self._seen = index_rows.changes_since(playbook, index_rows.TransactionSnapshot())
        if revision not in self._selections:
            self._selections[revision] = self._select(playbook, revision)
            self._forget()
        self._selections.move_to_end(revision)
        selection = self._selections[revision]
        is_due = time.monotonic() > selection.polled_at + POLL_SECONDS
        if not selection.is_embedded and (is_due or waits_for > selection.waited_for):
            self._fill(playbook, selection, waits_for)
        if query and not selection.is_embedded:
            self._embed_likeliest(selection, query)
        changes, seen = index_rows.changes_since(playbook, self._seen)
        self._recount(changes)
        self._seen = seen
        if selection.snapshot is None:
            rows = self._rows.take(selection.places)
            selection.snapshot = IndexSnapshot(
                selection.description,
                selection.sections,
                rows,
                len(rows) - int(np.count_nonzero(rows["embedded"])),
                selection.places,
                self._matrix[: len(self._rows)],
            )
        return selection.snapshot

    def _select(self, playbook: Playbook, revision: int) -> _Selection:
        nearest = min(self._selections, key=lambda held: abs(held - revision), default=None)
        sections = content.sections_at(playbook, revision)
        added = index_rows.rows_of(index_rows.versions_at(playbook, revision, not_at=nearest))
        wanted = added["version"]
        if nearest is not None:
            gone = index_rows.versions_at(playbook, nearest, not_at=revision)
            held = self._rows["version"][self._selections[nearest].places]
            kept = held[~np.isin(held, list(gone.values_list("pk", flat=True)))]
            wanted = np.concatenate([kept, wanted])
        self._append(added[~np.isin(added["version"], self._rows["version"])])
        places = np.flatnonzero(np.isin(self._rows["version"], wanted))
        rows, ids = self._rows.take(places), np.array(list(sections), dtype=np.int64)
        by_id = np.argsort(ids)
        section_rank = by_id[np.searchsorted(ids, rows["section"], sorter=by_id)]
        order = np.lexsort((rows["bullet"], rows["position"], section_rank))
        return _Selection(content.description(playbook, revision), sections, places[order])

    def _append(self, rows: NDArray[np.void]) -> None:
        count = len(self._rows) + len(rows)
        if count > len(self._matrix):
            self._make_room(count, self._matrix.shape[1])
        self._rows = np.concatenate([self._rows, rows], dtype=index_rows.ROW)

    def _make_room(self, count: int, width: int) -> None:
        matrix = np.zeros((count + count // 16 + 16, width), dtype=np.float32)
        matrix[: len(self._rows), : self._matrix.shape[1]] = self._matrix[: len(self._rows)]
        self._matrix = matrix
        self._outdate()

    def _forget(self) -> None:
        """Drop the revisions that nobody asks for any more, and in time the rows of only those."""
        if len(self._selections) <= REVISIONS_KEPT:
            return
        self._selections.popitem(last=False)
        used = np.zeros(len(self._rows), dtype=bool)
        for selection in self._selections.values():
            used[selection.places] = True
        if len(used) > SPARE * np.count_nonzero(used):
            self._matrix, self._rows = self._matrix[: len(used)][used], self._rows[used]
            moved_to = np.cumsum(used) - 1
            for selection in self._selections.values():
                selection.places = moved_to[selection.places]
            self._outdate()

    def _fill(self, playbook: Playbook, selection: _Selection, waits_for: int) -> None:
        lacking = selection.places[~self._rows["embedded"][selection.places]]
        versions = self._rows["version"][lacking]
        # Behind a large import, each edit would otherwise ask again for all that is missing.
        is_new = ~np.isin(versions, self._missing)
        known = versions[~is_new]
        is_waiting = len(known) > waits_for and not _has_worker_reached(known)
        asked = is_new if is_waiting else slice(None)
        places = dict(zip(versions[asked].tolist(), lacking[asked].tolist(), strict=True))
        for found in index_rows.stored_vectors(embedder().name, list(places)):
            self._store({places.pop(pk): vector for pk, vector in found.items()})
        absent = sorted(places)
        if is_waiting or len(absent) > waits_for:
            vectors.ask_worker(playbook)
        if len(absent) > waits_for:
            # The newest go first, so that an edit is searchable at once even behind a large import.
            absent = absent[-AHEAD_OF_WORKER:]
        self._embed({pk: places[pk] for pk in absent})
        selection.is_embedded = bool(self._rows["embedded"][lacking].all())
        selection.polled_at, selection.waited_for = time.monotonic(), waits_for
        self._missing = versions[~self._rows["embedded"][lacking]]
        if all(held.is_embedded for held in self._selections.values()):
            self._words = None

    def _embed_likeliest(self, selection: _Selection, query: str) -> None:
        """Embed the few that share the rarest words with the query, and then the best voted."""
        rows = self._rows.take(selection.places)
        lacking = rows["version"][~rows["embedded"]]
        if self._words is None or not np.isin(lacking, self._words[0]).all():
            texts = index_rows.contents_of(lacking.tolist())
            self._words = np.array(list(texts), dtype=np.int64), WordIndex(list(texts.values()))
        versions, words = self._words
        # With those that were embedded since, so that a query which comes again embeds nothing.
        listed = np.flatnonzero(np.isin(rows["version"], versions))
        scores = words.scores(query)[np.searchsorted(versions, rows["version"][listed])]
        order = np.lexsort(((rows["harmful"] - rows["helpful"])[listed], -scores))
        best = (row for row in listed[order[:FOR_A_QUERY]] if not rows["embedded"][row])
        self._embed({int(rows["version"][row]): int(selection.places[row]) for row in best})

    def _embed(self, places: Mapping[int, int]) -> None:
        """Embed versions, which are given with their places in the rows."""
        if places:
            versions = BulletVersion.objects.filter(pk__in=places)
            texts = list(versions.values_list("pk", "digest", "content"))
            made = vectors.embed({key: text for _, key, text in texts})
            self._store({places[pk]: made[key] for pk, key, _ in texts})

    def _store(self, found: Mapping[int, Vector]) -> None:
        if not found:
            return
        block = stacked(list(found.values()))
        if block.shape[1] > self._matrix.shape[1]:  # only a vector tells how wide they are
            self._make_room(len(self._rows), block.shape[1])
        self._matrix[list(found), : block.shape[1]] = block
        self._rows["embedded"][list(found)] = True
        self._outdate()

    def _recount(self, changes: NDArray[np.void]) -> None:
        if not len(changes):
            return
        places = np.flatnonzero(np.isin(self._rows["bullet"], changes["bullet"]))
        latest = changes[np.searchsorted(changes["bullet"], self._rows["bullet"][places])]
        for name in index_rows.CHANGING:
            self._rows[name][places] = latest[name]
        self._rows["touched"][places] = np.maximum(
            latest["touched"], self._rows["reworded"][places]
        )
        self._outdate()

    def _outdate(self) -> None:
        for selection in self._selections.values():
            selection.snapshot = None


def _has_worker_reached(versions: NDArray[np.int64]) -> bool:
    """Whether a vector has been stored for any of a sample of the versions."""
    sample = versions[:: max(len(versions) // SAMPLED, 1)].tolist()
    return any(index_rows.stored_vectors(embedder().name, sample))


_indexes: LRUCache[Hashable, _Index] = sized_cache(settings.INDEX_MB * MB, lambda index: index.size)
_indexes_lock = threading.Lock()


def at_revision(
    playbook: Playbook, revision: int, *, waits_for: int, query: str = ""
) -> IndexSnapshot:
    """Return the revision's index, with every vote that was committed before the call.

    Up to `waits_for` texts that lack a vector are embedded now; more go to a worker. Of those, the
    likeliest to suit a `query` are embedded now all the same.
    """
    key = (embedder().name, playbook.pk, playbook.erasures)
    with _indexes_lock:
        if (index := _indexes.get(key)) is None:
            index = _indexes[key] = _Index()
    with index.lock:
        snapshot = index.snapshot(playbook, revision, waits_for, query)
        with _indexes_lock:
            _indexes[key] = index  # again, so that the cache counts its new size
    return snapshot
