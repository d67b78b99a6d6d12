"""Which bullets were made from which, through any number of merges."""

from collections import defaultdict
from collections.abc import Iterable

from playbooks.models import Merge


def sources_of(bullets: Iterable[int]) -> dict[int, set[int]]:
    """For each of these bullets, all that it was merged from. Bullets go by their rows' ids."""
    return _reached(set(bullets), "result_id", "source_id")


def results_of(bullets: Iterable[int]) -> dict[int, set[int]]:
    """For each of these bullets, all that were merged from it, even if that was undone."""
    return _reached(set(bullets), "source_id", "result_id")


def _reached(starts: set[int], near: str, far: str) -> dict[int, set[int]]:
    steps: dict[int, set[int]] = defaultdict(set)
    asked, frontier = set[int](), starts
    while frontier:
        asked |= frontier
        pairs = list(Merge.objects.filter(**{f"{near}__in": frontier}).values_list(near, far))
        for start, end in pairs:
            steps[start].add(end)
        frontier = {end for _, end in pairs} - asked

    def from_one(start: int) -> set[int]:
        found, waiting = set[int](), [start]
        while waiting:
            new = steps[waiting.pop()] - found
            found |= new
            waiting += new
        return found - {start}

    return {start: from_one(start) for start in starts}
