"""Search by meaning. It is a service because it stores the embeddings that it finds missing."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from playbooks.adapters.embeddings import embedder
from playbooks.content.revisions import EMBEDDED_ON_DEMAND
from playbooks.domain import neighbours
from playbooks.domain.audit import digest
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.neighbours import Neighbour
from playbooks.domain.vectors import stacked
from playbooks.models import BulletVersion, Operation, Playbook
from playbooks.models.content import LIVE
from playbooks.serving import index, vectors


@dataclass(frozen=True)
class Matches:
    found: list[tuple[BulletVersion, float]]  # best first
    unindexed: int  # bullets that a worker has yet to embed, and that were not searched


def search_by_meaning(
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
    vectors.require_model(playbooks[0])
    query = embedder().embed([text])[0]
    scored: list[tuple[float, int]] = []
    unindexed = 0
    for playbook in playbooks:
        held = index.at_revision(playbook, playbook.revision, waits_for=EMBEDDED_ON_DEMAND)
        unindexed += held.unindexed
        ids, similarity = held.rows["version"], held.relevance(query)
        similarity[~held.rows["embedded"]] = -1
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
        matches = search_by_meaning([playbook], text, most=3 + len(ignoring), least=neighbours.NEAR)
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
    embedded = vectors.stored(keys)
    if absent := {
        key: op.content for key, op in zip(keys, ops, strict=True) if key not in embedded
    }:
        if len(absent) <= EMBEDDED_ON_DEMAND and embedder().is_at_hand():
            embedded |= vectors.embed(absent)
        else:
            vectors.ask_worker(playbook)
    ready = [(op, embedded[key]) for key, op in zip(keys, ops, strict=True) if key in embedded]
    groups = neighbours.paraphrase_groups(
        [op.content for op, _ in ready], stacked([vector for _, vector in ready])
    )
    alone = [[op] for key, op in zip(keys, ops, strict=True) if key not in embedded]
    return [[ready[place][0] for place in group] for group in groups] + alone
