"""Stored embeddings, and each process's matrix of them for a playbook."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from django.db.models import Q
from numpy.typing import NDArray

from playbooks.adapters.embeddings import embedder
from playbooks.domain.audit import digest
from playbooks.domain.errors import ModelUnavailable
from playbooks.models import BulletVersion, Embedding, Operation, OpStatus, Playbook
from playbooks.models.content import LIVE, valid_at
from playbooks.services import background
from playbooks.services.revisions import EMBEDDED_ON_DEMAND

Vector = NDArray[np.float32]

INDEXES_KEPT = 64
CHUNK = 256
ASK_WORKER_SECONDS = 60
POLL_SECONDS = 2


@dataclass
class _Index:
    """One playbook's live vectors in this process, kept up to date by increments."""

    revision: int = -1
    ids: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    matrix: Vector | None = None
    missing: dict[int, str] = field(default_factory=dict)  # version id to digest
    polled_at: float = -np.inf
    lock: threading.Lock = field(default_factory=threading.Lock)


_indexes: OrderedDict[tuple[str, int], _Index] = OrderedDict()
_indexes_lock = threading.Lock()
_asked_at: dict[int, float] = {}


def playbook_embed(playbook_id: int) -> None:
    """A worker's part: fetch the model if need be, and embed what pages could not wait for."""
    embedder().embed(["Loads the model, even when there is nothing else to do."])
    live = BulletVersion.objects.filter(LIVE, playbook_id=playbook_id)
    waiting = Operation.objects.filter(proposal__playbook_id=playbook_id, status=OpStatus.PENDING)
    texts = [*waiting.values_list("content", flat=True), *live.values_list("content", flat=True)]
    for start in range(0, len(texts), CHUNK):
        chunk = {digest(text): text for text in texts[start : start + CHUNK] if text}
        done = Embedding.objects.filter(model=embedder().name, digest__in=chunk)
        for key in done.values_list("digest", flat=True):
            del chunk[key]
        embed(chunk)


def current(playbook: Playbook) -> tuple[NDArray[np.int64], Vector | None, int]:
    with _indexes_lock:
        key = (embedder().name, playbook.pk)
        index = _indexes.setdefault(key, _Index())
        _indexes.move_to_end(key)
        while len(_indexes) > INDEXES_KEPT:
            _indexes.popitem(last=False)
    with index.lock:
        if playbook.revision > index.revision:
            _advance(index, playbook)
        if index.missing and time.monotonic() > index.polled_at + POLL_SECONDS:
            _fill(index, playbook)
        return index.ids, index.matrix, len(index.missing)


def _advance(index: _Index, playbook: Playbook) -> None:
    versions = BulletVersion.objects.filter(playbook=playbook)
    if index.revision >= 0:
        since = Q(valid_to__gt=index.revision, valid_to__lte=playbook.revision)
        closed = set(versions.filter(since).values_list("pk", flat=True))
        index.missing = {pk: key for pk, key in index.missing.items() if pk not in closed}
        if closed and index.matrix is not None:
            kept = ~np.isin(index.ids, list(closed))
            index.ids, index.matrix = index.ids[kept], index.matrix[kept]
    opened = versions.filter(valid_at(playbook.revision), valid_from__gt=index.revision)
    index.missing |= dict(opened.values_list("pk", "digest"))
    index.revision, index.polled_at = playbook.revision, -np.inf


def _fill(index: _Index, playbook: Playbook) -> None:
    vectors = stored(index.missing.values())
    absent = [pk for pk, key in index.missing.items() if key not in vectors]
    # The newest go first, so that an edit is searchable at once even behind a large import.
    newest = BulletVersion.objects.filter(pk__in=sorted(absent)[-EMBEDDED_ON_DEMAND:])
    if len(absent) > EMBEDDED_ON_DEMAND:
        newest = newest.order_by("-pk")[:4]
        ask_worker(playbook)
    vectors |= embed(dict(newest.values_list("digest", "content")))
    if ready := {pk: vectors[key] for pk, key in index.missing.items() if key in vectors}:
        rows = np.array(list(ready.values()))
        index.matrix = rows if index.matrix is None else np.vstack([index.matrix, rows])
        index.ids = np.concatenate([index.ids, np.array(list(ready))])
        index.missing = {pk: key for pk, key in index.missing.items() if pk not in ready}
    index.polled_at = time.monotonic()


def stored(digests: Iterable[str]) -> dict[str, Vector]:
    rows = Embedding.objects.filter(model=embedder().name, digest__in=set(digests))
    return {
        key: np.frombuffer(data, np.float32) for key, data in rows.values_list("digest", "vector")
    }


def embed(texts: Mapping[str, str]) -> dict[str, Vector]:
    vectors = dict(zip(texts, embedder().embed(list(texts.values())), strict=True))
    rows = [
        Embedding(model=embedder().name, digest=k, vector=v.tobytes()) for k, v in vectors.items()
    ]
    Embedding.objects.bulk_create(sorted(rows, key=lambda row: row.digest), ignore_conflicts=True)
    return vectors


def require_model(playbook: Playbook) -> None:
    if not embedder().is_at_hand():
        ask_worker(playbook)
        raise ModelUnavailable(
            "Search by meaning needs the embedding model, which a worker is now fetching from "
            "huggingface.co. If it cannot, set PLAYBOOK_DESK_EMBEDDING_MODEL to a folder that "
            "holds the model."
        )


def ask_worker(playbook: Playbook) -> None:
    if time.monotonic() > _asked_at.get(playbook.pk, -np.inf) + ASK_WORKER_SECONDS:
        _asked_at[playbook.pk] = time.monotonic()
        background.after_commit(background.EMBED_PLAYBOOK, playbook.pk)
