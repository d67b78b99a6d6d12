"""The bullets served for one task. It is a service because it stores the embeddings it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from django.utils import timezone

from playbooks.adapters.embeddings import embedder
from playbooks.domain.bullets import Content
from playbooks.domain.ranking import (
    MIN_RELEVANCE,
    JointRanker,
    Ranked,
    Ranker,
    Serving,
    ServingMode,
    shortlist,
)
from playbooks.domain.rendering import estimate_tokens
from playbooks.serving import index
from playbooks.serving.selectors.index_rows import texts_of
from playbooks.serving.selectors.serving import ResolvedRevision, hidden_versions
from playbooks.serving.vectors import Vector

WAITS_FOR = 256  # new texts; an app is better served by a second's wait than by half a playbook
ANY_RELEVANCE = 1e-6  # above that of a bullet which is hidden, or has no vector


@dataclass(frozen=True)
class Context:
    text: str
    bullets: list[Ranked]  # best first
    serving: Serving  # the k and the budget that were applied
    unindexed: int  # bullets that a worker has yet to embed, and that were not ranked

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


def context_for(
    revisions: Sequence[ResolvedRevision],
    query: str,
    *,
    k: int | None = None,
    max_tokens: int | None = None,
    now: datetime | None = None,
) -> Context:
    """Return the pinned bullets and the best k of all the revisions together, within the budget.

    For one playbook, `k` and `max_tokens` default to its program's. While a playbook has unindexed
    bullets, the right one may be among them, so the closest are served rather than none.
    """
    usual = revisions[0] if len(revisions) == 1 else Serving()
    serving = Serving(ServingMode.TOP_K, k or usual.k, max_tokens or usual.max_tokens)
    now = now or timezone.now()
    snapshots = [
        index.at_revision(one.playbook, one.revision, waits_for=WAITS_FOR, query=query)
        for one in revisions
    ]
    has_bullets = any(len(snapshot.rows) for snapshot in snapshots)
    vector = embedder().embed_query(query) if has_bullets else np.empty(0, dtype=np.float32)
    unindexed = sum(snapshot.unindexed for snapshot in snapshots)

    def ranker_with(least_while_unindexed: float) -> JointRanker:
        rankers = {}
        for resolved, snapshot in zip(revisions, snapshots, strict=True):
            least = least_while_unindexed if snapshot.unindexed else MIN_RELEVANCE
            rankers[resolved.playbook.slug] = _narrowed(
                resolved, snapshot, vector, serving.k, now, least
            )
        return JointRanker(rankers)

    ranker = ranker_with(MIN_RELEVANCE)
    best = ranker.best(vector, serving)
    if unindexed and all(item.bullet.pinned for item in best):
        ranker = ranker_with(ANY_RELEVANCE)
        best = ranker.best(vector, serving)
    return Context(ranker.text(best), best, serving, unindexed)


def _narrowed(
    resolved: ResolvedRevision,
    snapshot: index.IndexSnapshot,
    query: Vector,
    k: int,
    now: datetime,
    least: float,
) -> Ranker:
    """Scores all bullets, and reads the text of only those that can be served for this query."""
    relevance, rows = snapshot.relevance(query), snapshot.rows
    hidden = set(np.flatnonzero(np.isin(rows["version"], hidden_versions(resolved))).tolist())
    relevance[list(hidden)] = 0
    floor = settings.RECENCY_FLOOR
    listed = sorted(shortlist(relevance, rows, now, k, floor, least).keys() - hidden)
    texts = texts_of(rows["version"][listed].tolist(), snapshot.sections)
    bullets = tuple(
        replace(
            texts[int(row["version"])],
            helpful=int(row["helpful"]),
            harmful=int(row["harmful"]),
            touched_at=datetime.fromtimestamp(row["touched"], UTC),
        )
        for row in rows[listed]
    )
    sections = tuple(dict.fromkeys(bullet.section for bullet in bullets))
    content = Content(snapshot.description, sections, bullets)
    return Ranker(content, snapshot.vectors(listed), now, floor, least)
