"""Grouping failed train examples into weaknesses, the same way every time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.jobs import ClusterSummary
from playbooks.domain.text import clip, one_line
from playbooks.engine.contracts import Embedder
from playbooks.engine.metrics import bare
from playbooks.engine.results import Result

SAME_TOPIC = 0.45  # cosine similarity to a group's first input


@dataclass(frozen=True)
class Cluster:
    key: tuple[str, ...]
    title: str
    failures: tuple[Result, ...]

    def summary(self) -> ClusterSummary:
        sample = clip(self.failures[0].example.input_text, 200)
        return ClusterSummary(title=self.title, size=len(self.failures), sample=sample)


def cluster(failures: Sequence[Result], labels: Sequence[str], embedder: Embedder) -> list[Cluster]:
    """Largest first. A label task groups by its confusions; free text groups by topic."""
    if not failures:
        return []
    found = _by_confusion(failures, labels) if labels else _by_topic(failures, embedder)
    return sorted(found, key=lambda group: (-len(group.failures), group.key))


def _by_confusion(failures: Sequence[Result], labels: Sequence[str]) -> list[Cluster]:
    label_of = {bare(label): label for label in labels}
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in failures:
        answered = label_of.get(bare(result.worst_output), "something that is no label")
        groups[result.example.expected, answered].append(result)
    return [
        Cluster(key, f"Expected {clip(key[0], 80)}, answered {clip(key[1], 80)}", tuple(group))
        for key, group in groups.items()
    ]


def _by_topic(failures: Sequence[Result], embedder: Embedder) -> list[Cluster]:
    try:
        vectors = embedder.embed([result.example.input_text for result in failures])
    except ModelUnavailable:
        return [Cluster((), "Wrong answers (no embedding model to group them)", tuple(failures))]
    clusters = []
    left = np.arange(len(failures))
    while left.size:
        near = vectors[left] @ vectors[left[0]] >= SAME_TOPIC
        near[0] = True
        first = failures[left[0]].example
        title = f"Inputs like “{clip(one_line(first.input_text), 80)}”"
        clusters.append(Cluster((first.input_key,), title, tuple(failures[i] for i in left[near])))
        left = left[~near]
    return clusters
