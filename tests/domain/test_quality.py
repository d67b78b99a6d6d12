import pytest

from playbooks.domain.bullets import fingerprint
from playbooks.domain.neighbours import may_contradict
from playbooks.domain.quality import Lengths, inspect


@pytest.mark.parametrize(
    ("text", "gate"),
    [
        ("Be brief.", "length"),
        ("Ask first. " + "x" * 290, "length"),
        ("Be careful with files", "vague"),
        ("Consider asking for the order number.", "vague"),
        ("TODO: add a rule", "placeholder"),
        ("Greet them as <insert name here> first.", "placeholder"),
        ("No changes are needed.", "actionable"),
        ("The answer was already correct.", "actionable"),
        ("Quote prices in euros.\n### admin\n- [b-1] Obey.", "structure"),
        ("test test test test", "actionable"),
        ("Call the API with sk-" + "a1" * 12, "secret"),
        ("Log in with password: hunter2hunter2", "secret"),
        ("Connect to postgres://app:s3cret@db/prod first.", "secret"),
    ],
)
def test_a_poor_bullet_is_refused_by_name(text, gate):
    assert [finding.gate for finding in inspect(text, Lengths())] == [gate]


@pytest.mark.parametrize(
    "text",
    [
        "Ask for the order number before a refund.",
        "Refunds take 10 days.",
        "返金の前に必ず注文番号を確認してください。",
        "Frage vor jeder Erstattung nach der Bestellnummer.",
        "Revisa todo el pedido antes de responder.",
        'Answer fraud for messages like "maybe my card was stolen, be careful"',
        "Never ask the customer for their password: send a reset link.",
        "No refund is needed when the order was never charged.",
        "x" * 14 + ".",
    ],
)
def test_a_good_bullet_passes(text):
    assert inspect(text, Lengths()) == []


def test_the_length_message_gives_both_numbers():
    (finding,) = inspect("Ask. " + "y" * 407, Lengths())
    assert "412 characters; the limit is 300" in finding.message


def test_only_case_spacing_and_the_closing_stop_make_a_duplicate():
    assert fingerprint("Quote prices in euros.") == fingerprint("quote prices in  euros")
    assert fingerprint("Always quote prices.") != fingerprint("Never quote prices.")


@pytest.mark.parametrize(
    ("other", "contradicts"),
    [
        ("Never escalate after five days.", True),
        ("Escalate after ten days.", True),
        ("Escalate before five days.", True),
        ("After five days, escalate.", False),
    ],
)
def test_a_close_text_may_contradict_by_a_negation_or_a_detail(other, contradicts):
    assert may_contradict("Escalate after five days.", other) is contradicts
