import json

import pytest

from playbooks.content.selectors import browsing
from playbooks.datasets.selectors import datasets
from playbooks.review.selectors import inbox

TEXTS = [
    "Don’t ship to Köln on a Sunday.",
    "Don't ask twice for the order number.",
    "The number of an order starts with (A+).",
    "Schreibe „Große Straße“ aus, wie in Łódź.",
    "Offer a cafe\u0301 voucher worth 100%.",
    "Всё проверяй ещё раз, 先核对订单号。",
]
FOUND = {
    "don't": [0, 1],
    "DON’T koln": [0],
    "KÖLN": [0],
    "order number": [1, 2],
    '"order  number"': [1],
    "“the order number” twice": [1],
    '"order number': [1, 2],
    "(a+)": [2],
    "grosse lodz": [3],
    "Straße": [3],
    '"café voucher"': [4],
    "100%": [4],
    "ВСЕ еще 订单": [5],
    ".* [ \\": [],
    "kiln": [],
}


@pytest.fixture
def searches(desk):
    """The searches of bullets, of the inbox and of a dataset, each giving texts."""
    desk.load(json.dumps(TEXTS))
    for text in TEXTS:
        desk.propose("ADD", content=f"{text} Sic.", section="general")
    rows = (json.dumps({"input": text, "expected": "ab"[n % 2]}) for n, text in enumerate(TEXTS))
    dataset = desk.dataset("\n".join(rows))
    return [
        lambda q: [row.content for row in browsing.across_team(desk.operator, q)],
        lambda q: [op.content for op in inbox.waiting(desk.operator, inbox.InboxFilters(q=q))],
        lambda q: [
            row.inputs["input"]
            for row in datasets.examples_matching(dataset, datasets.ExampleFilters(q=q))
        ],
    ]


def test_words_and_phrases_are_found_whatever_their_accents_and_apostrophes(searches):
    starts = [text[:8] for text in TEXTS]
    for search in searches:
        assert {q: sorted(starts.index(text[:8]) for text in search(q)) for q in FOUND} == FOUND
