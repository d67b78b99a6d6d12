import random
from datetime import UTC, datetime, timedelta

import pytest

from playbooks.domain.experiments import ExperimentResult, Period, RunChange, Tally

START = datetime(2026, 1, 1, tzinfo=UTC)
LATER = START + timedelta(days=1)


class Trial:
    def __init__(self, share=0.5):
        self.tally, self.units = Tally([Period(START, share)]), {}

    def run(self, unit, is_candidate, score, at=START):
        change = RunChange(is_candidate, at, 1, score is not None, score or 0)
        self.units[unit] = self.tally.add(self.units.get(unit), change)

    def many(self, is_candidate, right, wrong, at=START, unscored=0):
        for score in [1] * right + [0] * wrong + [None] * unscored:
            self.run(len(self.units), is_candidate, score, at)
        return self

    @property
    def reading(self):
        return ExperimentResult(self.tally)


def test_a_busy_unit_counts_once_by_its_mean():
    trial = Trial().many(False, 16, 4).many(True, 16, 4)
    for n in range(2000):
        trial.run("busy", True, float(n % 4 == 0))
    new = trial.reading.sides[1]
    assert (new.units, new.runs, new.mean) == (21, 2020, pytest.approx(16.25 / 21))
    assert trial.reading.verdict == "undecided"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ((3, 0), (0, 3), "undecided"),
        ((1000, 0), (0, 1), "undecided"),
        ((80, 20), (0, 20), "worse"),
        ((2880, 720), (280, 120), "worse"),
        ((280, 120), (360, 40), "better"),
        ((4000, 1000), (400, 100), "undecided"),
    ],
)
def test_verdicts(old, new, verdict):
    assert Trial().many(False, *old).many(True, *new).reading.verdict == verdict


def test_equal_sides_rarely_get_a_verdict_however_often_they_are_looked_at():
    chance, false = random.Random(0), 0
    for _ in range(60):
        trial, verdicts = Trial(), set()
        for unit in range(400):
            trial.run(unit, chance.random() < 0.5, float(chance.random() < 0.8))
            verdicts.add(trial.reading.verdict)
        false += verdicts != {"undecided"}
    assert false <= 3


def test_a_drift_across_a_change_of_share_is_no_effect():
    trial = Trial(0.1).many(False, 1620, 180).many(True, 180, 20)
    trial.tally.periods.append(Period(LATER, 0.5))
    trial.many(False, 600, 400, LATER).many(True, 600, 400, LATER)
    old, new = trial.reading.sides
    assert old.mean - new.mean > 0.14
    assert (trial.reading.change.mean, trial.reading.verdict) == (pytest.approx(0), "undecided")


def test_a_unit_stays_where_it_began_unless_its_app_was_late_to_hear():
    trial = Trial(0.1)
    trial.run("moved", False, 1), trial.run("late", False, 1), trial.run("late", True, 0)
    trial.tally.periods.append(Period(LATER, 0.5))
    trial.run("moved", True, 0, LATER), trial.run("late", False, 1, LATER)
    assert [(side.units, side.runs, side.mean) for side in trial.reading.sides] == [
        (1, 1, 1),
        (1, 1, 0),
    ]


def test_the_runs_still_needed_bring_a_verdict_if_the_gap_holds():
    def after(hundreds):
        sizes = (round(hundreds * count) for count in (40, 10, 43, 7))
        return Trial().many(False, next(sizes), next(sizes)).many(True, *sizes).reading

    needed = after(2).runs_needed
    assert after(2 + 0.85 * needed / 100).verdict == "undecided"
    assert after(2 + 1.1 * needed / 100).verdict == "better"


def test_uneven_scoring_is_noticed_but_not_by_chance():
    def is_uneven(old, new):
        trial = Trial().many(False, old[0], 0, unscored=old[1])
        return trial.many(True, new[0], 0, unscored=new[1]).reading.is_scored_unevenly

    assert is_uneven((100, 900), (40, 60))
    assert not is_uneven((100, 900), (12, 88))
    assert not is_uneven((1, 9), (3, 7))
