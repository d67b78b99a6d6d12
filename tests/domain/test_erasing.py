import html
import json
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.domain.erasing import MARK, Eraser
from playbooks.domain.errors import Invalid

NAME = 'Zoë "Z" O\'Strauß/🙂 <a\\b>'
SPELLINGS = {
    "plain": str,
    "upper": str.upper,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "wrapped": lambda text: text.replace(" ", "\r\n  "),
    "json": lambda text: json.dumps(text)[1:-1],
    "json in json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "json from php": lambda text: json.dumps(text.upper())[1:-1].replace("/", "\\/"),
    "url": quote,
    "form": quote_plus,
    "html": html.escape,
    "csv": lambda text: text.replace('"', '""'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_text_is_found_however_it_is_written(spelling):
    assert Eraser(NAME).text(f"From {SPELLINGS[spelling](NAME)}.") == f"From {MARK}."


@settings(max_examples=40)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0█"), min_size=3, max_size=12))
def test_any_text_is_found_as_it_is_and_in_json(text):
    eraser = Eraser(text := f"q{text}q")
    for written in (text, json.dumps(text, ensure_ascii=False), json.dumps(text)):
        assert eraser.finds(written)
        assert not eraser.finds(eraser.text(written))


def test_a_copy_that_was_cut_short_is_erased_but_a_mere_beginning_is_not():
    eraser = Eraser("sk-live-0123456789abcdef")
    assert eraser.text("Added “Use sk-live-0123456…”") == f"Added “Use {MARK}…”"
    assert not eraser.finds("sk-live-0123456 and sk-live…")


def test_whole_words_spare_longer_ones():
    eraser = Eraser("Ann")
    assert eraser.text("Ann's planning,\\nann_1 Anna") == f"{MARK}'s planning,\\n{MARK}_1 Anna"
    assert Eraser("Ann", whole_words=False).text("cannot") == f"c{MARK}ot"


@pytest.mark.parametrize(
    ("text", "longer"),
    [("Ann", "cannot"), ("राम", "रामायण"), ("Ann", r"Ann\u00e9e"), ("Ann", r"Zo\u00ebann")],
)
def test_a_word_does_not_end_at_a_vowel_sign_or_an_escaped_letter(text, longer):
    assert Eraser(text).text(f"{text} {longer}") == f"{MARK} {longer}"


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ("私は", "山田太郎", "です"),
        ("", "김철수", "입니다"),
        ("ຂ້ອຍ", "ສົມພອນ", "ເດີ"),
        ("请找", "Ann", "谈"),
    ],
)
def test_a_script_without_spaces_is_erased_wherever_it_stands(before, text, after):
    assert Eraser(text).text(before + text + after) == before + MARK + after


def test_json_in_a_text_stays_json():
    erased = Eraser("4111111111").text('{"card": 4111111111, "price": 1.10}')
    assert erased == f'{{"card": "{MARK}", "price": 1.10}}'


def test_names_stay_distinct_and_equal_ones_stay_equal():
    eraser = Eraser("jane")
    first, second, again = eraser.names(["jane-1", "JANE-1", "jane-1"])
    assert first == again != second
    assert first != Eraser("jane").name("jane-1")  # so the tag cannot be worked out from a guess


@pytest.mark.parametrize("text", ["", " ab ", "x" * 4001, "a\0b", f"a{MARK}"])
def test_what_cannot_be_erased_is_refused(text):
    with pytest.raises(Invalid, match="The text to erase"):
        Eraser(text)
