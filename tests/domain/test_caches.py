import pytest

from playbooks.domain.caches import ENTRY_BYTES, sized_cache


def test_the_least_recently_used_go_first_and_the_newest_stays_at_any_size():
    cache = sized_cache(1_000_000, len)
    for key in "aab":
        cache[key] = key * 400_000
    assert cache["a"][0] == "a"
    cache["c"] = "c" * 400_000
    assert set(cache) == {"a", "c"}
    cache["c"] = "grown" * 400_000
    assert list(cache.values()) == ["grown" * 400_000]


@pytest.mark.parametrize(("max_bytes", "kept"), [(2 * ENTRY_BYTES, {"b", "c"}), (0, {"c"})])
def test_empty_values_are_bounded_too(max_bytes, kept):
    cache = sized_cache(max_bytes, len)
    cache.update(dict.fromkeys("abc", ""))
    assert set(cache) == kept
