"""Stored embeddings."""

import time
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from django.db.models import F
from numpy.typing import NDArray

from playbooks import background
from playbooks.adapters.embeddings import embedder
from playbooks.domain.audit import digest
from playbooks.domain.errors import ModelUnavailable
from playbooks.models import BulletVersion, Embedding, Operation, OpStatus, Playbook

Vector = NDArray[np.float32]

CHUNK = 256
ASK_WORKER_SECONDS = 60

_asked_at: dict[int, float] = {}


def embedding_steps(playbook_id: int) -> Iterator[None]:
    """Fetch the model if need be, and embed what requests could not wait for, a chunk a step.

    Texts that have left the playbook come last. A label or an old revision may still serve them.
    """
    embedder().embed(["Loads the model, even when there is nothing else to do."])
    versions = BulletVersion.objects.filter(playbook_id=playbook_id)
    versions = versions.order_by(F("valid_to").desc(nulls_first=True))
    waiting = Operation.objects.filter(proposal__playbook_id=playbook_id, status=OpStatus.PENDING)
    texts = [
        text for rows in (waiting, versions) for text in rows.values_list("content", flat=True)
    ]
    for start in range(0, len(texts), CHUNK):
        chunk = {digest(text): text for text in texts[start : start + CHUNK] if text}
        done = Embedding.objects.filter(model=embedder().name, digest__in=chunk)
        for key in done.values_list("digest", flat=True):
            del chunk[key]
        if chunk:
            embed(chunk)
            yield


def stored(digests: Iterable[str]) -> dict[str, Vector]:
    rows = Embedding.objects.filter(model=embedder().name, digest__in=set(digests))
    return {
        key: np.frombuffer(data, np.float32) for key, data in rows.values_list("digest", "vector")
    }


def embed(texts: Mapping[str, str]) -> dict[str, Vector]:
    vectors = dict(zip(texts, embedder().vectors(list(texts.values())), strict=True))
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
