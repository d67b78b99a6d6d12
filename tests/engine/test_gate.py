from fractions import Fraction

import pytest

from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.engine.contracts import Reply
from playbooks.engine.gate import WITHIN_NOISE, Gate, Thresholds
from playbooks.engine.measuring import moved
from playbooks.engine.metrics import Grade
from playbooks.engine.results import Attempt, Result


def scored(example, score):
    return Result(example, (Attempt(Reply(score), Grade(Fraction(score))),))


def results(train, validation=""):
    """From a digit for each example, 1 where it is right."""
    scores = [(Split.TRAIN, m) for m in train] + [(Split.VALIDATION, m) for m in validation]
    return [
        scored(Example(n, {"t": str(n)}, "1", split), score)
        for n, (split, score) in enumerate(scores)
    ]


def verdict(before, after, *, drift=0, shown=(), is_beyond_noise=True, **options):
    gate = Gate(
        before,
        {place for place, result in enumerate(before) if result.example.split is Split.TRAIN},
        {before[place].example.input_key for place in shown},
        Thresholds.of(JobOptions(**options)),
        Fraction(drift),
    )
    pairs = moved(dict(enumerate(before)), dict(enumerate(after)))
    return gate.judge(pairs, is_beyond_noise=is_beyond_noise)


def test_eleven_to_twelve_of_twenty_passes_a_gate_of_five_hundredths():
    assert 12 / 20 - 11 / 20 < 0.05  # as floats it would not
    before, after = results("1" * 11 + "0" * 9), results("1" * 12 + "0" * 8)
    assert verdict(before, after, min_held_in_gain=0.05).verdict == "weak"
    assert verdict(before, after, min_held_in_gain=0.051).verdict == "rejected"


def test_by_default_any_gain_beyond_noise_passes():
    before, after = results("0" * 36), results("1" + "0" * 35)
    assert verdict(before, after).verdict == "weak"
    assert verdict(before, after, is_beyond_noise=False).refusal == WITHIN_NOISE
    assert verdict(before, before).refusal == "The train score stood still; it had to rise."


def test_one_fix_among_very_many_is_taken_for_a_wrong_label():
    before = results("0" * 1000)
    assert "that takes two" in verdict(before, results("1" + "0" * 999)).refusal
    assert verdict(before, results("11" + "0" * 998)).verdict == "weak"


def test_validation_may_fall_by_epsilon_and_no_more():
    before = results("0" * 20, "1" * 100)
    assert verdict(before, results("1" * 20, "0" + "1" * 99)).verdict == "weak"
    refused = verdict(before, results("1" * 20, "00" + "1" * 98))
    assert refused.refusal.startswith("The validation score fell 2 points below the last step")


def test_small_losses_on_validation_cannot_add_up():
    before, after = results("0" * 20, "0" + "1" * 99), results("1" * 20, "00" + "1" * 98)
    assert "below the job's start" in verdict(before, after, drift=Fraction(-1, 100)).refusal


@pytest.mark.parametrize(
    ("fixed", "broke", "more", "kept"),
    [
        (4, 1, {}, True),
        (3, 1, {}, False),  # train rises by no more than validation falls
        (30, 2, {}, False),
        (4, 1, {"drift": Fraction(1, 20)}, False),  # validation would end where it began
        (4, 1, {"epsilon": 0.01}, False),
    ],
)
def test_by_default_a_larger_gain_outweighs_one_loss_on_validation(fixed, broke, more, kept):
    before = results("0" * 60, "1" * 20)
    after = results("1" * fixed + "0" * (60 - fixed), "0" * broke + "1" * (20 - broke))
    evidence = verdict(before, after, shown=range(60), **{"drift": Fraction(1, 2)} | more)
    assert (evidence.verdict, evidence.broke) == ("weak" if kept else "rejected", broke)


def test_a_gain_on_shown_examples_does_not_excuse_breaking_unseen_ones():
    evidence = verdict(results("0000011111"), results("1111000111"), shown=range(4))
    assert (evidence.fixed, evidence.broke, evidence.shown_fixed) == (0, 2, 4)
    assert evidence.verdict == "rejected"
    assert [case.fixed for case in evidence.cases] == [False] * 2 + [True] * 4


@pytest.mark.parametrize(("fixed", "p"), [(4, 1 / 16), (5, 1 / 32)])
def test_the_sign_test_weighs_what_was_kept(fixed, p):
    evidence = verdict(results("0" * 10), results("1" * fixed + "0" * (10 - fixed)))
    assert (evidence.p_value, evidence.examples_needed) == (pytest.approx(p), None)


def test_an_input_that_is_repeated_counts_once():
    def repeats(score):
        example = Example(1, {"t": "same"}, "1")
        return [scored(example, score)] * 10

    evidence = verdict(repeats("0"), repeats("1"))
    assert (evidence.fixed, evidence.verdict) == (1, "weak")
