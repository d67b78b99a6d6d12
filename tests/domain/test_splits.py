from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from playbooks.domain.examples import Example, Split, assign_splits, looks_like_label_task


def examples(rows):
    return [Example(line, {"text": text}, label) for line, (text, label) in enumerate(rows)]


def test_each_label_is_split_sixty_twenty_twenty():
    rows = [(f"{label} {n}", label) for label in "abc" for n in range(50)]
    sizes = Counter((e.expected, e.split) for e in assign_splits(examples(rows), by_label=True))
    for label in "abc":
        assert [sizes[label, split] for split in Split] == [30, 10, 10]


def test_a_label_with_one_example_trains():
    rows = [(f"a {n}", "a") for n in range(12)] + [(rare, rare) for rare in "xyz"]
    split = assign_splits(examples(rows), by_label=True)
    assert {e.split for e in split if e.expected != "a"} == {Split.TRAIN}


@given(
    st.lists(st.tuples(st.text("aAb ", min_size=1, max_size=4), st.sampled_from("xyz"))),
    st.booleans(),
    st.randoms(),
)
def test_equal_inputs_share_a_split_whatever_the_order_of_the_rows(rows, by_label, random):
    def splits(ordered):
        return {(e.input_key, e.split) for e in assign_splits(examples(ordered), by_label=by_label)}

    first = splits(rows)
    assert len(first) == len({" ".join(text.lower().split()) for text, _ in rows})
    assert splits(random.sample(rows, len(rows))) == first


def test_three_rows_for_each_answer_make_a_label_task():
    assert looks_like_label_task(examples([(str(n), "ab"[n % 2]) for n in range(6)]))
    assert not looks_like_label_task(examples([(str(n), "ab"[n % 2]) for n in range(5)]))
