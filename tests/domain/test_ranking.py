from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.ranking import Ranker, Serving
from playbooks.domain.rendering import estimate_tokens

NOW = datetime(2026, 1, 1, tzinfo=UTC)
QUERY = np.array([1], dtype=np.float32)


def ranker(*pairs):
    """From (bullet, its relevance to QUERY)."""
    bullets = tuple(bullet for bullet, _ in pairs)
    vectors = np.array([[relevance] for _, relevance in pairs], dtype=np.float32)
    return Ranker(Content("", ("unused", "s"), bullets), vectors, NOW)


def test_the_score_is_relevance_by_smoothed_utility_by_recency():
    old = Bullet("a", "s", "A", helpful=2, touched_at=NOW - timedelta(days=30))
    (best,) = ranker((old, 0.8)).best(QUERY, Serving())
    assert best.score == pytest.approx(0.8 * 0.75**0.5 * 0.5**0.3)


@pytest.mark.parametrize(("floor", "first"), [({}, "proven"), ({"recency_floor": 0}, "new")])
def test_an_old_proven_bullet_outranks_a_new_vague_one_unless_the_floor_is_off(floor, first):
    proven = Bullet("proven", "s", "A", helpful=200, touched_at=NOW - timedelta(days=180))
    content = Content("", ("s",), (proven, Bullet("new", "s", "B", touched_at=NOW)))
    ranks = Ranker(content, np.array([[0.77], [0.46]], dtype=np.float32), NOW, **floor)
    assert ranks.best(QUERY, Serving(k=1))[0].bullet.id == first


def test_pinned_bullets_come_on_top_of_the_best_k_and_irrelevant_ones_never():
    bullets = [
        Bullet(name, "s", name, pinned=name == "pin") for name in ("c", "pin", "a", "b", "far")
    ]
    ranks = ranker(*zip(bullets, (0.5, -0.2, 0.9, 0.7, 0.39), strict=True))
    assert [r.bullet.id for r in ranks.best(QUERY, Serving(k=2))] == ["a", "b", "pin"]
    assert ranks.text(ranks.best(QUERY, Serving(k=9))) == (
        "## Context Playbook\n\n### s\n- [c] c\n- [pin] pin\n- [a] a\n- [b] b"
    )


def test_the_budget_holds_in_whole_bullets():
    ranks = ranker(*((Bullet(f"b{n}", "s", "x" * 190), 0.9) for n in range(200)))
    chosen = ranks.best(QUERY, Serving(k=200, max_tokens=500))
    assert len(chosen) == 9
    assert estimate_tokens(ranks.text(chosen)) <= 500


@given(st.lists(st.integers(1, 60), max_size=12), st.integers(1, 70), st.integers(1, 12))
def test_each_of_the_best_k_is_taken_in_turn_if_it_still_fits(lengths, budget, k):
    bullets = [Bullet(f"b{n}", "s", "x" * length) for n, length in enumerate(lengths)]
    ranks = ranker(*((bullet, 0.9) for bullet in bullets))
    expected = []
    for item in ranks.best(QUERY, Serving(k=99))[:k]:
        if estimate_tokens(ranks.text([*expected, item])) <= budget:
            expected.append(item)
    assert ranks.best(QUERY, Serving(k=k, max_tokens=budget)) == expected
