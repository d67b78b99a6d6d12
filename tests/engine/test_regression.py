"""The verdict of a check, and the test behind it."""

import itertools
import random

import pytest

from benchmarks.worlds import checks
from benchmarks.worlds.world import ScriptedStudent
from playbooks.domain.statistics import sign_flip_test, sign_test


@pytest.mark.parametrize("seed", range(5))
def test_the_sign_flip_test_agrees_with_trying_every_sign(seed):
    chance = random.Random(seed)
    changes = [1, *(chance.choice([-1, -0.5, -0.25, 0, 0.25, 0.75]) for _ in range(9))]
    sums = [sum(signs) for signs in itertools.product(*((one, -one) for one in changes))]
    as_high = sum(one >= sum(changes) for one in sums)
    assert sign_flip_test(changes) == pytest.approx(as_high / len(sums))


def test_changes_of_one_size_get_the_sign_test_and_none_prove_nothing():
    assert sign_flip_test([0.5] * 7 + [-0.5] * 2) == sign_test(7, 2)
    assert sign_flip_test([0, 0]) == 1


def test_large_changes_are_not_outvoted_by_more_small_ones():
    assert sign_flip_test([1] * 10 + [-0.05] * 12) < 0.01
    assert sign_flip_test([1] * 100 + [-0.05] * 600) < 0.01
    assert sign_flip_test([1, -1, 0.5, -0.5] * 200) == pytest.approx(0.5)


@pytest.mark.parametrize(("edit", "failing"), [(checks.reordered, 0), (checks.worse, 6)])
def test_a_noisy_student_fails_only_the_worse_file(edit, failing):
    assert (
        sum(checks.simulate(edit, ScriptedStudent, 0.05, seed)["failed"] for seed in range(6))
        == failing
    )
