"""Search by meaning. It is a service because it stores the embeddings that it finds missing."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from playbooks.adapters.embeddings import embedder
from playbooks.domain import neighbours
from playbooks.domain.audit import digest
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.neighbours import Neighbour
from playbooks.models import BulletVersion, Embedding, Operation, OpStatus, Playbook
from playbooks.models.content import LIVE, valid_at
from playbooks.services import background
from playbooks.services.revisions import EMBEDDED_ON_DEMAND

Vector = NDArray[np.float32]

INDEXES_KEPT = 64
CHUNK = 256
ASK_WORKER_SECONDS = 60
POLL_SECONDS = 2


@dataclass(frozen=True)
class Matches:
    found: list[tuple[BulletVersion, float]]  # best first
    unindexed: int  # bullets that a worker has yet to embed, and that were not searched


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


def search(
    playbooks: Iterable[Playbook],
    text: str,
    *,
    most: int,
    least: float,
    among: QuerySet[BulletVersion] | None = None,
) -> Matches:
    """The live bullets nearest the text. All are ranked, as an approximation misses too many."""
    allowed = None if among is None else list(among.order_by().values_list("pk", flat=True))
    playbooks = list(playbooks)
    if not playbooks:
        return Matches([], 0)
    _require_model(playbooks[0])
    query = embedder().embed([text])[0]
    scored: list[tuple[float, int]] = []
    unindexed = 0
    for playbook in playbooks:
        ids, matrix, missing = _current(playbook)
        unindexed += missing
        if matrix is not None:
            similarity = matrix @ query
            if allowed is not None:
                similarity[~np.isin(ids, allowed)] = -1
            best = np.argsort(-similarity, kind="stable")[:most]
            scored += [(float(similarity[i]), int(ids[i])) for i in best if similarity[i] >= least]
    scored = sorted(scored, reverse=True)[:most]
    rows = BulletVersion.objects.filter(LIVE).select_related("bullet", "section", "playbook")
    rows = rows.defer("playbook__extras")
    versions = rows.in_bulk([pk for _, pk in scored])
    return Matches([(versions[pk], score) for score, pk in scored if pk in versions], unindexed)


def neighbours_of(
    playbook: Playbook, text: str, *, ignoring: Collection[str] = ()
) -> list[Neighbour]:
    """Up to three close bullets. None are found if the model is not at hand: this only advises."""
    try:
        matches = search([playbook], text, most=3 + len(ignoring), least=neighbours.NEAR)
    except ModelUnavailable:
        return []
    return [
        Neighbour(version.as_value(), score, neighbours.may_contradict(text, version.content))
        for version, score in matches.found
        if version.bullet.key not in ignoring
    ][:3]


def paraphrases(ops: Sequence[Operation]) -> list[list[Operation]]:
    """Ops of one playbook, in groups that say the same. One not yet embedded stands alone."""
    playbook, keys = ops[0].proposal.playbook, [digest(op.content) for op in ops]
    vectors = _stored(keys)
    if absent := {key: op.content for key, op in zip(keys, ops, strict=True) if key not in vectors}:
        if len(absent) <= EMBEDDED_ON_DEMAND and embedder().is_at_hand():
            vectors |= _embed(absent)
        else:
            _ask_worker(playbook)
    ready = [(op, vectors[key]) for key, op in zip(keys, ops, strict=True) if key in vectors]
    groups = neighbours.paraphrase_groups(
        [op.content for op, _ in ready], np.array([vector for _, vector in ready])
    )
    alone = [[op] for key, op in zip(keys, ops, strict=True) if key not in vectors]
    return [[ready[index][0] for index in group] for group in groups] + alone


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
        _embed(chunk)


def _current(playbook: Playbook) -> tuple[NDArray[np.int64], Vector | None, int]:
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
    vectors = _stored(index.missing.values())
    absent = [pk for pk, key in index.missing.items() if key not in vectors]
    # The newest go first, so that an edit is searchable at once even behind a large import.
    newest = BulletVersion.objects.filter(pk__in=sorted(absent)[-EMBEDDED_ON_DEMAND:])
    if len(absent) > EMBEDDED_ON_DEMAND:
        newest = newest.order_by("-pk")[:4]
        _ask_worker(playbook)
    vectors |= _embed(dict(newest.values_list("digest", "content")))
    if ready := {pk: vectors[key] for pk, key in index.missing.items() if key in vectors}:
        rows = np.array(list(ready.values()))
        index.matrix = rows if index.matrix is None else np.vstack([index.matrix, rows])
        index.ids = np.concatenate([index.ids, np.array(list(ready))])
        index.missing = {pk: key for pk, key in index.missing.items() if pk not in ready}
    index.polled_at = time.monotonic()


def _stored(digests: Iterable[str]) -> dict[str, Vector]:
    rows = Embedding.objects.filter(model=embedder().name, digest__in=set(digests))
    return {
        key: np.frombuffer(data, np.float32) for key, data in rows.values_list("digest", "vector")
    }


def _embed(texts: Mapping[str, str]) -> dict[str, Vector]:
    vectors = dict(zip(texts, embedder().embed(list(texts.values())), strict=True))
    rows = [
        Embedding(model=embedder().name, digest=k, vector=v.tobytes()) for k, v in vectors.items()
    ]
    Embedding.objects.bulk_create(sorted(rows, key=lambda row: row.digest), ignore_conflicts=True)
    return vectors


def _require_model(playbook: Playbook) -> None:
    if not embedder().is_at_hand():
        _ask_worker(playbook)
        raise ModelUnavailable(
            "Search by meaning needs the embedding model, which a worker is now fetching from "
            "huggingface.co. If it cannot, set PLAYBOOK_DESK_EMBEDDING_MODEL to a folder that "
            "holds the model."
        )


def _ask_worker(playbook: Playbook) -> None:
    if time.monotonic() > _asked_at.get(playbook.pk, -np.inf) + ASK_WORKER_SECONDS:
        _asked_at[playbook.pk] = time.monotonic()
        background.after_commit(background.EMBED_PLAYBOOK, playbook.pk)
