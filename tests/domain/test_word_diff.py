from hypothesis import given
from hypothesis import strategies as st

from playbooks.domain.word_diff import Span, word_diff


def test_a_replaced_phrase_is_one_deletion_and_one_insertion():
    assert word_diff("Refunds take five working days.", "Refunds take ten calendar days.") == [
        Span("same", "Refunds take "),
        Span("del", "five working"),
        Span("ins", "ten calendar"),
        Span("same", " days."),
    ]


def test_japanese_is_compared_by_character():
    assert Span("del", "五") in word_diff("返金は五日です", "返金は十日です")


@given(st.text("ab 日.\n<"), st.text("ab 日.\n<"))
def test_the_spans_spell_both_texts(before, after):
    spans = word_diff(before, after)
    assert "".join(span.text for span in spans if span.kind != "ins") == before
    assert "".join(span.text for span in spans if span.kind != "del") == after
