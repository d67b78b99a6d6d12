from dataclasses import replace
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.domain.bullets import Source
from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.errors import Invalid
from playbooks.domain.text import clean_paragraph, one_line
from playbooks.formats.playbook_files import EXPORT_NOTES, write_playbook
from tests.support.playbook_files import counts, entry, outline, playbook, read_back

# Pieces that mean something in one of the text formats.
SYNTAX = [
    *("\n", "\n", "\n\n", " ", "    ", "\t", "#", "# ", "## ", "- ", "1. ", "• ", "> ", "|", "\\"),
    *("[", "]", "[x]", "x", "[a-00001] ", "helpful=1 harmful=2 :: ", "::", "```", "~~~", "---"),
    *("===", "<!--", "-->", "<pre>", "_(empty)_", "↳", "%5D", "%", "{", '"skills": {', "Context"),
    *("context", "Harness", "word", "e\u0301", "東", "\u2028", "\xa0"),
]
letters = st.characters(codec="utf-8", exclude_characters="\0")
texts = st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=8).map("".join) | st.text(letters)
names = texts.map(lambda text: one_line(text[:200]) or "name")
times = st.datetimes(timezones=st.just(UTC))
tallies = st.integers(0, 2**53)
extras = st.dictionaries(
    st.sampled_from(Format).map(str),
    st.dictionaries(st.just("note"), st.none() | st.lists(tallies, max_size=2), min_size=1),
    max_size=2,
)


@st.composite
def documents(draw):
    sections = draw(st.lists(names, min_size=1, max_size=3, unique=True))
    entries = st.builds(
        Entry,
        section=st.sampled_from(sections),
        content=texts.map(lambda text: clean_paragraph(text) or "text"),
        id=names,
        helpful=tallies,
        harmful=tallies,
        source=st.sampled_from(Source),
        tags=st.lists(names, max_size=2).map(tuple),
        pinned=st.booleans(),
        created_at=times,
        touched_at=times,
        extras=extras,
    )
    drawn = draw(st.lists(entries, max_size=4, unique_by=lambda entry: entry.id))
    drawn.sort(key=lambda entry: sections.index(entry.section))
    description = clean_paragraph(draw(texts))
    return Document(Format.NATIVE, (*sections,), (*drawn,), "parcels", description, draw(extras))


@settings(max_examples=100)
@given(documents())
def test_every_export_reads_back_with_what_its_format_carries(document):
    assert read_back(document, Format.NATIVE) == document
    for file_format in EXPORT_NOTES:
        back = read_back(document, file_format)
        assert (back.sections, outline(back)) == (document.sections, outline(document))
        if file_format is not Format.MARKDOWN:
            assert counts(back) == counts(document)
        assert back.description in (None, document.description)
        for was, now in zip(document.entries, back.entries, strict=True):
            assert now.tags in (None, was.tags)
            assert now.source in (None, was.source)
            assert now.pinned in (None, was.pinned)


@pytest.mark.parametrize("file_format", EXPORT_NOTES)
def test_an_export_is_detected_as_its_own_format(file_format):
    quoting = entry(content="helpful=1 harmful=0 :: Quote:\n[a-00001] helpful=1 harmful=0 :: this")
    back = read_back(playbook(quoting), file_format)
    assert (back.format, outline(back)) == (file_format, outline(playbook(quoting)))


def test_native_keeps_what_a_file_did_not_say_and_the_spaces_round_a_text():
    document = playbook(Entry("s", " two\r\nlines "), description=None)
    assert read_back(document, Format.NATIVE) == document


def test_a_missing_or_repeated_id_gets_one_of_its_own_on_export():
    document = playbook(entry(), entry(content="Second."), replace(entry(), id=None))
    ids = [found.id for found in read_back(document, Format.SKILLBOOK).entries]
    assert ids[0] == "b-1"
    assert len(set(ids)) == 3


def test_a_list_of_strings_cannot_be_written():
    with pytest.raises(Invalid, match="cannot be exported as “list”"):
        write_playbook(playbook(entry()), Format.LIST)
