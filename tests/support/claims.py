"""A sheet with four expected columns, and a scripted model that can learn its hidden rules."""

import json
import re

from tests.support.example_files import workbook

FIELDS = ["team", "boxes", "urgent", "voucher"]
INSTRUCTION = "Read the customer's claim."
# A word of a claim, the field that it decides, that field's value, and a bullet that says so.
RULES = [
    ("soaked", "team", "freight", "Send claims about soaked goods to the team named freight."),
    ("medicine", "urgent", True, "Whenever medicine is involved, mark the claim as urgent."),
    ("again", "voucher", "007", "A customer who says that it happened again gets voucher 007."),
]


def answer(message, rules):
    fields = dict(
        zip(FIELDS, ["support", int(re.search(r"\d+", message)[0]), False, None], strict=True)
    )
    return fields | {field: value for word, field, value, _ in rules if word in message}


MESSAGES = [
    f"{boxes} boxes of {goods} came {state}{ending}"
    for boxes in range(2, 7)
    for goods in ("books", "medicine", "tiles")
    for state in ("late", "soaked")
    for ending in (".", " again.")
]
ROWS = [["message", *FIELDS], *([text, *answer(text, RULES).values()] for text in MESSAGES)]
SHEET = workbook(Claims=ROWS)


def play(request):
    """The student follows the rules in its prompt. The teacher writes those that it sees broken."""
    if request.is_for_teacher:
        return json.dumps({"ops": _ops(json.loads(request.user)["failures"]), "doubted_labels": []})
    if request.user not in MESSAGES:
        return "OK"
    return json.dumps(answer(request.user, [rule for rule in RULES if rule[3] in request.system]))


def _ops(failures):
    ops = []
    for word, field, value, bullet in RULES:
        shown = [
            case["input"]
            for case in failures
            if word in case["input"] and json.loads(case["output"])[field] != value
        ]
        if shown:
            op = {"type": "ADD", "section": "claims", "content": bullet, "quotes": shown[:1]}
            ops.append(op | {"weakness": f"It gets the field {field} wrong."})
    return ops
