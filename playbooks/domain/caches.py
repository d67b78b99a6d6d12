"""An LRU cache that is bounded by the bytes that it holds."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from cachetools import LRUCache

T = TypeVar("T")

ENTRY_BYTES = 4096  # counted for each entry, so that tiny ones are bounded too


def sized_cache(max_bytes: int, size_of: Callable[[T], int]) -> LRUCache[Hashable, T]:
    """Return an empty cache. Threads that share it need a lock, even to read.

    A value larger than `max_bytes` is kept too, and evicts all the others.
    """
    max_bytes = max(max_bytes, ENTRY_BYTES)
    return LRUCache(max_bytes, lambda value: min(size_of(value) + ENTRY_BYTES, max_bytes))
