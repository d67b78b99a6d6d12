"""What a reply gives as its answer, as opposed to what it mentions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.domain.reply_labels import label_in, with_rivals
from playbooks.domain.reply_numbers import number_in

LETTERS = {
    "b": "B",
    "(B)": "B",
    "B) Slate": "B",
    "A. Chalk": "A",
    "**C**": "C",
    "It is A.": "A",
    "A is correct.": "A",
    "I would go with option A because it is soft.": "A",
    "What a puzzle this is.": None,
    "A hard question, I must say.": None,
    "The answer is C, a kind of clay.": "C",
    "The answer is a kind of clay.": None,
    "The correct answer is: **B. Slate**, not A.": "B",
    "The answer is A because B is harder.": "A",
    "答案是C": "C",
    "正解はAです。": "A",
    "我选B。": "B",
    "(A) does not fit, so the answer is (B).": "B",
    "(A) is wrong, and (C) fits.": "C",
    "Answer: A\nWait, that is soft.\nFinal answer: C": "C",
    "A and B are soft.\n\nC": "C",
    "B\n\nThis answer is based on hardness, which C lacks.": "B",
    "So $\\boxed{\\text{B}}$": "B",
    '{"why": "B is soft", "answer": "C"}': "C",
    "<answer>a</answer>": "A",
    "The answer is A or B.": None,
    "The answer is A, B or C.": None,
    "The answer is not B.": None,
    "The answer is D, though B is close.": None,
    "A\nB\nC": None,
    "A. Chalk B. Slate C. Clay": None,
}
YES_NO = {
    "I have no idea.": None,
    "No idea, sorry.": None,
    "There is no way to tell.": None,
    "It is hard to say yes or no.": None,
    "Yes and no.": None,
    "No, it was never sent.": "no",
    "Yes, there is no fee.": "yes",
    "Having no receipt, I would say no.": "no",
    "Answer: Yes\nNo other fee applies.": "yes",
}
TEAMS = {
    "This belongs to billing.": "billing",
    "It was not sent, so freight.": "freight",
    "Billing. The freight arrived in time.": "billing",
    "Billing. Or maybe freight.": None,
    "Freight is involved, but the category is billing.": "billing",
    "billing\n\nIt is about a charge for freight.": "billing",
    "Label: card not working": "card_not_working",
    "The card not working is the point, not billing.": "card_not_working",
    "I don't think that this is billing.": None,
    "I cannot tell whether it is freight.": None,
    "Billing or something else.": None,
    "It could be billing, or freight.": None,
    "Some other team should see it.": None,
    "The category is other.": "other",
    "这是退款问题": "退款",
    "这不是退款问题": None,
    "Tags: wet, late": "wet,late",
}
NUMBERS = {
    "\\boxed{12{,}500}": 12500,
    "$\\boxed{\\dfrac{2}{5}}$ of 10": Fraction(2, 5),
    "\\boxed{-\\frac12}": Fraction(-1, 2),
    "\\boxed{2\\frac{1}{2}}": Fraction(5, 2),
    "\\boxed{\\$18 \\text{ each}}": 18,
    "\\boxed{3 \\times 10^{4}}": 30000,
    "\\boxed{x = 9}": 9,
    "\\boxed{3\\sqrt{2}}": None,
    "\\boxed{2^{5}}": None,
    "\\boxed{\\frac{\\pi}{4}}": None,
    "Answer: 30 + 12 = 42": 42,
    "Answer: 42 = 30 + 12": 42,
    "Answer: 30 bolts + 12 bolts = 42 bolts": 42,
    "Answer: 30 + 12": None,
    "The answer is 42 because 42 - 12 = 30.": 42,
    "The answer is 42 (30 + 12 = 42, with 0 left).": 42,
    "The answer is 42 bolts in 3 bags.": 42,
    "The answer is 41 or 42.": None,
    "The answer is 40-42.": None,
    "The answer is not 42.": None,
    "The answer is unknown. There were 42 bolts.": None,
    "To answer this, add 30 and 12. That makes 42.": 42,
    "**Final Answer:**\n\n$$\n42\n$$": 42,
    "#### Step 1\nAdd 30.\n#### Step 2\nThat makes 42.": 42,
    "6*7=<<6*7=42>>42 bolts\n#### 42": 42,
    '{"answer": 42, "confidence": 0.9}': 42,
    "It is 42 bolts.\n\nLet me know if step 2 is unclear!": 42,
    "答案是42": 42,
    "一共有42个。": 42,
    "42\n\nThere are 6 bags of 7.": 42,
    "1. Count 6 bags.\n2. Multiply by 7 to get 42.": 42,
    "She has **42** bolts and 3 nuts.": 42,
    "There are 42 bolts in 6 bags.": 42,
    "6 bags hold 42 bolts.": 42,
    "Each has 7, so 6 bags hold 42.": 42,
    "It takes 42 (6 × 7).": 42,
    "She has 42 bolts and 3 nuts.": None,
    "I cannot work out what 42 bolts cost.": None,
    "It costs 1 200,50 €": Fraction(2401, 2),
    "1.234,5": Fraction(2469, 2),
}


@pytest.mark.parametrize(
    ("labels", "replies"),
    [
        (("A", "B", "C"), LETTERS),
        (("(A)", "(B)", "(C)"), {k: v and f"({v})" for k, v in LETTERS.items()}),
        (("yes", "no"), YES_NO),
        (with_rivals("no"), YES_NO),
        (("billing", "freight", "card_not_working", "other", "退款", "wet,late"), TEAMS),
        (("1", "2"), {"It is 2.": "2", "About 2.5": None, "It has 2 faults.": None}),
    ],
    ids=["letters", "brackets", "yes-no", "implied", "words", "digits"],
)
def test_the_label_that_a_reply_gives(labels, replies):
    assert {reply: label_in(reply, labels) for reply in replies} == replies


def test_the_number_that_a_reply_gives():
    assert {reply: number_in(reply) for reply in NUMBERS} == NUMBERS


PIECES = [*"01 \n.,/=*{}()-ßİA", "\\boxed{", "\\frac", "answer: ", "e9", "9" * 300, "答案是"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_reply_is_read_or_not_without_an_error(reply):
    assert isinstance(number_in(reply), Fraction | None)
    assert label_in(reply, ("A", "1", "ss")) in ("A", "1", "ss", None)
