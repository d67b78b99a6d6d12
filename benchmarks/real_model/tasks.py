"""Two tasks whose answers follow a house policy that no model can know."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.support.banking import Row

# For each queue: the Banking77 intents that one would guess, and those that one would not.
QUEUES = {
    "card-delivery": (
        "card_arrival card_delivery_estimate order_physical_card getting_spare_card",
        "card_swallowed lost_or_stolen_card",
    ),
    "card-support": (
        "card_not_working contactless_not_working card_linking declined_card_payment",
        "declined_cash_withdrawal",
    ),
    "digital-cards": (
        "getting_virtual_card virtual_card_not_working get_disposable_virtual_card "
        "apple_pay_or_google_pay",
        "lost_or_stolen_phone",
    ),
    "security": (
        "compromised_card pin_blocked change_pin get_physical_card",
        "beneficiary_not_allowed edit_personal_details verify_top_up",
    ),
    "disputes": (
        "card_payment_not_recognised direct_debit_payment_not_recognised "
        "transaction_charged_twice request_refund",
        "card_payment_wrong_exchange_rate wrong_exchange_rate_for_cash_withdrawal",
    ),
    "cash": (
        "atm_support wrong_amount_of_cash_received cash_withdrawal_not_recognised",
        "top_up_by_cash_or_cheque balance_not_updated_after_cheque_or_cash_deposit",
    ),
    "transfers": (
        "cancel_transfer declined_transfer failed_transfer transfer_not_received_by_recipient "
        "transfer_timing transfer_into_account",
        "",
    ),
    "top-ups": (
        "automatic_top_up top_up_failed top_up_reverted topping_up_by_card",
        "supported_cards_and_currencies",
    ),
    "fees": (
        "card_payment_fee_charged cash_withdrawal_charge transfer_fee_charged "
        "top_up_by_card_charge top_up_by_bank_transfer_charge",
        "",
    ),
    "currency": (
        "exchange_rate exchange_via_app fiat_currency_support",
        "exchange_charge receiving_money",
    ),
    "compliance": (
        "verify_my_identity unable_to_verify_identity why_verify_identity verify_source_of_funds",
        "top_up_limits disposable_card_limits age_limit",
    ),
    "ledger": (
        "pending_card_payment reverted_card_payment? balance_not_updated_after_bank_transfer",
        "pending_cash_withdrawal pending_top_up pending_transfer Refund_not_showing_up "
        "extra_charge_on_statement",
    ),
    "onboarding": (
        "activate_my_card country_support",
        "visa_or_mastercard card_acceptance passcode_forgotten",
    ),
    "retention": ("terminate_account", "card_about_to_expire"),
}

_SPENDING = {
    "6110": ("a taxi to the airport", "a cab back from the office", "a train ticket", "parking"),
    "6140": ("a return flight", "a plane ticket", "a hotel for two nights", "a guest house"),
    "6300": ("lunch on my own", "dinner alone while travelling", "breakfast at the station"),
    "7420": ("dinner with a client", "lunch with a prospect", "flowers for a customer"),
    "5200": ("a software licence", "a keyboard", "two reference books", "an online course"),
}
_WORDINGS = (
    "{day}: {amount} EUR for {item} in {city}. {receipt}",
    "Please refund {item} ({city}, {day}). It came to {amount} EUR. {receipt}",
    "{receipt} I paid {amount} EUR on {day} for {item} while in {city}.",
)
_RECEIPTS = {
    True: ("Receipt attached.", "The invoice is enclosed.", "I have scanned the receipt."),
    False: ("I lost the receipt.", "They gave me no receipt."),
}
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CITIES = ("Berlin", "Lyon", "Porto", "Gdansk", "Turin", "Ghent", "Graz")


@dataclass(frozen=True)
class BenchmarkTask:
    instruction: str
    rows: Sequence[Row]  # to learn from
    unseen: Sequence[Row]  # to score on
    wrong: Sequence[str] = ()  # the inputs whose labels were spoiled
    metric: str = "exact_match"

    @property
    def program(self) -> dict[str, str]:
        return {"instruction": self.instruction, "metric": self.metric}


def queues(banking: Sequence[Row], seed: int) -> BenchmarkTask:
    """Four messages of each intent to learn from, and five others to score on."""
    chance, by_intent = random.Random(seed), defaultdict(list)
    for text, intent in {" ".join(text.split()): i for text, i in banking}.items():
        by_intent[intent].append(text)
    queue_of = {i: queue for queue, both in QUEUES.items() for i in " ".join(both).split()}
    drawn = [
        [(text, queue_of[intent]) for text in chance.sample(texts, 9)]
        for intent, texts in by_intent.items()
    ]
    rows, unseen = ([r for own in drawn for r in own[part]] for part in (slice(4), slice(4, 9)))
    chance.shuffle(rows)
    chance.shuffle(unseen)
    return BenchmarkTask("Route the customer's message to one of the bank's queues.", rows, unseen)


def claims(seed: int) -> BenchmarkTask:
    """Sixty expense claims to book as JSON, three of them booked wrongly, and 300 others."""
    chance, drawn = random.Random(seed), dict[str, dict[str, object]]()
    while len(drawn) < 360:
        text, booking = _claim(chance)
        drawn[text] = booking
    wrong = chance.sample(list(drawn)[:60], 3)
    drawn[wrong[0]]["account"] = chance.choice(
        sorted(set(_SPENDING) - {drawn[wrong[0]]["account"]})
    )
    drawn[wrong[1]]["approver"] = "finance" if drawn[wrong[1]]["approver"] == "none" else "none"
    drawn[wrong[2]]["audit"] = not drawn[wrong[2]]["audit"]
    rows = [(text, json.dumps(booking)) for text, booking in drawn.items()]
    instruction = (
        "Book the expense claim: its account, its approver (none, manager or finance), "
        "the amount to pay, and whether to audit it."
    )
    return BenchmarkTask(instruction, rows[:60], rows[60:], wrong, metric="json_fields")


def _claim(chance: random.Random) -> tuple[str, dict[str, object]]:
    account, day = chance.choice(list(_SPENDING)), chance.choice(_DAYS)
    amount = chance.randint(*{"6110": (8, 160), "6300": (12, 80)}.get(account, (30, 900)))
    has_receipt = chance.random() < 0.75
    text = chance.choice(_WORDINGS).format(
        day=day,
        amount=amount,
        item=chance.choice(_SPENDING[account]),
        city=chance.choice(_CITIES),
        receipt=chance.choice(_RECEIPTS[has_receipt]),
    )
    approver = "none" if amount <= 100 else "manager" if amount <= 500 else "finance"
    return text, {
        "account": account,
        "approver": "finance" if account == "7420" else approver,
        "pay": min(amount, 35) if account == "6300" else amount,
        "audit": not has_receipt or day in ("Saturday", "Sunday"),
    }
