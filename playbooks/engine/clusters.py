"""Grouping failed train examples into weaknesses, the same way every time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from playbooks.domain.answers import bare
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.jobs import ClusterSummary
from playbooks.domain.signals import SignalKind
from playbooks.domain.text import clip, one_line
from playbooks.engine.contracts import Embedder
from playbooks.engine.results import Attempt, Result

SAME_TOPIC = 0.45  # cosine similarity to a group's first input


@dataclass(frozen=True)
class Cluster:
    key: tuple[str, ...]
    title: str
    failures: tuple[Result, ...]

    @property
    def is_confusion(self) -> bool:
        """Whether it is two labels mixed up, which unlike other clusters is one weakness."""
        return len(self.key) == 2

    def summary(self) -> ClusterSummary:
        sample = clip(self.failures[0].example.input_text, 200)
        return ClusterSummary(title=self.title, size=len(self.failures), sample=sample)


def cluster(failures: Sequence[Result], labels: Sequence[str], embedder: Embedder) -> list[Cluster]:
    """Group failures by an agent's error, the metric's flaw, confusion or topic, largest first."""
    label_of = {bare(label): label for label in labels}
    groups: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for result in failures:
        if not result.is_excluded:
            groups[_kind(result, label_of)].append(result)
    rest = groups.pop((), [])
    found = [Cluster(key, _title(key), tuple(group)) for key, group in groups.items()]
    found += _by_topic(rest, embedder) if rest else []
    return sorted(found, key=lambda group: (-len(group.failures), group.key))


def _kind(result: Result, label_of: Mapping[str, str]) -> tuple[str, ...]:
    worst = result.worst
    if signals := worst.reply.signals:
        lasting = [signal for signal in signals if signal.kind is not SignalKind.RESOLVED_ERROR]
        return (f"Error: {(lasting or signals)[0].signature}",)
    if worst.grade.flaw:
        return (worst.grade.flaw,)
    if label_of:
        answered = answered_label(worst, label_of) or "something that is no label"
        return result.example.expected, answered
    return ()


def answered_label(attempt: Attempt, label_of: Mapping[str, str]) -> str:
    """The label that the metric took the answer for, given the labels by their bare spelling."""
    return attempt.grade.label or label_of.get(bare(attempt.reply.output), "")


def _title(key: tuple[str, ...]) -> str:
    if len(key) == 1:
        return clip(key[0], 240)
    return f"Expected {clip(key[0], 80)}, answered {clip(key[1], 80)}"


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
    # One failure is too little to learn a rule from, but strays may share a fault of manner.
    singles = [group.failures[0] for group in clusters if len(group.failures) == 1]
    if len(singles) > 1:
        clusters = [group for group in clusters if len(group.failures) > 1]
        clusters.append(Cluster((), "Wrong answers on unrelated inputs", tuple(singles)))
    return clusters
