"""Verdicts with a student that errs one time in twenty. The benchmarks run far more seeds."""

from collections import Counter

import pytest

from benchmarks.worlds import verdicts
from benchmarks.worlds.jobs import pasted_score, simulate
from benchmarks.worlds.world import Noise, Spec, TaskKind, World

WAYS = pytest.mark.parametrize("options", [{}, {"proposals_per_round": 1}], ids=["rounds", "alone"])


@WAYS
def test_a_true_fix_is_kept_as_the_twelfth_of_twelve_proposals_as_it_is_as_the_first(options):
    found = sum((verdicts.placed(300, seed, **options) for seed in range(4)), Counter())
    assert found["kept 1"] == found["kept 12"] == found["tried 12"] >= 3


@pytest.mark.parametrize("rows", [60, 300])
def test_twelve_useless_bullets_are_neither_verified_nor_queued(rows):
    found = sum((verdicts.only_useless(rows, seed) for seed in range(6)), Counter())
    assert (found["verified"], found["kept"]) == (0, 0)
    assert found["useless"] >= 72


@pytest.mark.parametrize("task", TaskKind)
@pytest.mark.parametrize("rows", [60, 300])
def test_it_learns_what_one_paste_does_and_none_of_the_junk(task, rows):
    world = World(Spec(task, rows, Noise.FIXED), 0)
    job = simulate(world)
    assert job.score >= pasted_score(world) - 0.01
    assert not job.kept & (job.teacher.useless | job.teacher.harmful)
    assert job.output.evidence.verdict == "verified"
    assert rows < 300 or job.student_calls <= 8 * rows


def test_with_wrong_labels_it_does_better_than_one_paste():
    world = World(Spec(wrong_labels=0.05), 1)
    assert simulate(world).score > pasted_score(world)


def test_rules_are_kept_although_some_labels_copy_the_mistakes_that_they_fix():
    world = World(Spec(TaskKind.JSON, wrong_labels=0.05, copies_guesses=True), 0)
    job = simulate(world)
    assert job.score >= 0.97 > pasted_score(world)
    assert job.student_calls <= 8 * 300


def test_one_wrong_field_of_four_makes_a_failure_and_scores_show_each_field():
    job = simulate(World(Spec(TaskKind.JSON, 60, error_rate=0), 0))
    before, after = job.output.result.before.train, job.output.result.after.train
    assert sum(cluster.size for cluster in job.output.result.clusters) > 30
    assert [field.name for field in after.fields] == ["queue", "owner", "backup", "auditor"]
    assert (before.wholly_right < 6, after.wholly_right) == (True, after.count)
