"""Choosing which examples go into one request to the teacher."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from playbooks.engine.results import Result

FAILURES_SHARE = 0.7  # of a request, when there are more failures than fit
FEWEST_OF_A_CLUSTER = 3
CLUSTERS_ORDERED = 60

Size = Callable[[int], int]  # of the example at a place, in characters


def most_informative_first(
    clusters: Sequence[list[int]], results: Mapping[int, Result]
) -> list[list[int]]:
    """Order the clusters so that those with the commonest wrong fields not yet shown lead.

    Answers with several fields fall into many small clusters that repeat the same few mistakes.
    """
    faults = {
        place: [fault for fault in results[place].worst.grade.fields if fault[1]]
        for places in clusters
        for place in places
    }
    weights = {fault: float(n) for fault, n in Counter(itertools.chain(*faults.values())).items()}
    waiting = list(clusters)
    ordered: list[list[int]] = []

    def faults_shown(places: list[int]) -> set[tuple[str, str]]:
        return {fault for place in places[:FEWEST_OF_A_CLUSTER] for fault in faults[place]}

    while weights and waiting and len(ordered) < CLUSTERS_ORDERED:
        best = max(
            waiting, key=lambda places: math.fsum(weights[fault] for fault in faults_shown(places))
        )
        waiting.remove(best)
        ordered.append(best)
        for fault in faults_shown(best):
            weights[fault] /= 8
    return ordered + waiting


def next_failures(
    clusters: Sequence[list[int]], size: Size, room: float, requests: int
) -> tuple[list[int], list[list[int]]]:
    """The failures for the next request, and the clusters that are left for the others.

    Clusters go whole. If the requests cannot hold them all, the largest are thinned first.
    """
    sizes = [list(itertools.accumulate(map(size, places))) for places in clusters]
    if sum(running[-1] for running in sizes) <= room:
        return [place for places in clusters for place in places], []
    room *= FAILURES_SHARE
    most = max(map(len, clusters))
    while most > FEWEST_OF_A_CLUSTER and sum(s[:most][-1] for s in sizes) > room * requests:
        most = most * 4 // 5
    chosen: list[int] = []
    left = []
    for places, running in zip(clusters, sizes, strict=True):
        if running[:most][-1] <= room:
            chosen += places[:most]
            room -= running[:most][-1]
        elif chosen:
            left.append(places)
        else:  # it is too large for any request
            fitting = max(sum(total <= room for total in running), 1)
            chosen += places[:fitting]
            left += filter(None, [places[fitting:]])
            room = 0
    return chosen, left


def right_answers(
    right: Sequence[int],
    failures: Sequence[int],
    results: Mapping[int, Result],
    size: Size,
    room: float,
) -> list[int]:
    """Choose right answers that fit, evenly by answer, favouring those that failures mix up."""
    failed = [results[place] for place in failures]
    near = {one.example.expected for one in failed}
    near |= {one.worst.grade.label or one.worst.reply.output for one in failed}
    turns: dict[str, int] = defaultdict(int)

    def rank(place: int) -> int:
        expected = results[place].example.expected
        turns[expected] += 1 if expected in near else 3
        return turns[expected]

    chosen = []
    for place in sorted(right, key=rank):
        if (room := room - size(place)) < 0:
            break
        chosen.append(place)
    return sorted(chosen, key=lambda place: results[place].example.expected)
