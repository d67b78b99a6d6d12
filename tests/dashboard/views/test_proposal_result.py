"""The sentence that says what a proposal does as a whole."""

import pytest
from django.template.loader import render_to_string

from playbooks.domain.evidence import Assumptions, Verdict
from tests.support.evidence import whole_evidence
from tests.support.forms import words


def sentence(count=14, **measured):
    context = {"evidence": whole_evidence(**measured), "count": count}
    return words(render_to_string("shared/_proposal_result.html", context))


def test_a_verified_gain_is_one_sentence_and_its_verdict():
    assert sentence(right=60, fixed=55, broke=1, of=123) == (
        "Accepting these 14 changes took the score from 49% to 93% on 123 examples that their "
        "author never saw. ✓ Verified They fixed 55 and broke 1. That is more than chance would "
        "explain (p < 0.001)."
    )


@pytest.mark.parametrize(
    ("fixed", "broke", "of", "score", "judgement"),
    [
        (3, 1, 100, "took the score from 50% to 52%", "That gain could be chance (p = 0.31)"),
        (1, 0, 1000, "took the score from 5.0% to 5.1%", "That gain could be chance"),
        (2, 2, 100, "left the score at 50%", "That shows no gain."),
        (1, 2, 100, "lowered the score from 50% to 49%", "the loss could be chance"),
        (0, 20, 100, "lowered the score from 50% to 30%", "That loss is more than chance"),
    ],
)
def test_anything_less_is_called_what_it_is(fixed, broke, of, score, judgement):
    said = sentence(right=50, fixed=fixed, broke=broke, of=of, verdict=Verdict.WEAK)

    assert score in said
    assert judgement in said
    assert "Verified" not in said


def test_folds_and_builtin_are_owned_up_to():
    said = sentence(count=1, folds=5, assumed=Assumptions(builtin=True))

    assert "Accepting this change took" in said
    assert "drafts from five folds" in said
    assert "builtin is not a language model" in said
