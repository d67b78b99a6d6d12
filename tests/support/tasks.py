"""Two made-up tasks of 60 rows with scripted models, whose students only the prompt can inform.

In each, three rows in four need one of three house rules. The models answer untidily.
"""

import json
import random
import re

RULES = {
    "dozen": "Count a dozen as 12 in qty.",
    "pair": "Count a pair as 2 in qty.",
    "score": "Count a score as 20 in qty.",
    "refund": "Say that a refund takes ten days.",
    "warranty": "Say that the warranty lasts two years.",
    "delivery": "Say that delivery is free above fifty euros.",
}
AMOUNTS = {"dozen": 12, "pair": 2, "score": 20, "single": 1}
TOPICS = ("refund", "warranty", "delivery", "greeting")


def _lines(rows):
    return "\n".join(json.dumps({"input": text, "expected": answer}) for text, answer in rows)


def _reply(topic, number):
    fact = RULES.get(topic, "Say that we are glad to help.").removeprefix("Say that ")
    return f"On ticket {number}: {fact}"


ORDERS = _lines(
    (f"{word} of item {n}", {"item": n, "qty": qty})
    for n, (word, qty) in enumerate(list(AMOUNTS.items()) * 15)
)
QUESTIONS = _lines((f"{t} question {n}", _reply(t, n)) for n, t in enumerate(TOPICS * 15))


def play(request):
    if request.is_for_judge:
        return _judge(request)
    if request.is_for_teacher:
        return f"<think>Hm.</think>Here it is:\n```json\n{json.dumps(_teach(request))}\n```"
    word, *_, number = request.user.split()
    knows = RULES.get(word, "") in request.system
    if word in AMOUNTS:
        order = {"item": int(number), "qty": AMOUNTS[word] if knows else 1}
        return f"Sure!\n```json\n{json.dumps(order)}\n```"
    return f"Hello! {_reply(word, number)}" if knows else "Please see our website."


def _judge(request):
    """Wrong one time in ten, and unsteady the rest. The run's seed tells its calls apart."""
    data = json.loads(request.user)
    chance = random.Random(f"{request.user}{request.body.get('seed')}")
    is_right = (data["expected"] in data["answer"]) != (chance.random() < 0.1)
    return json.dumps(
        {"reason": "Compared.", "score": round(abs(is_right - chance.random() / 5), 2)}
    )


def _teach(request):
    data = json.loads(request.user)
    run = data.get("run") or data["failures"][0]
    rule = RULES.get(re.match(r"\w+", run["input"])[0], "Open each reply with a greeting.")
    if "failures" in data:
        return {"weakness": "A rule is missing.", "quotes": [run["input"]], "bullet": rule}
    if "reflection" in data:
        return {"operations": [{"type": "ADD", "section": "rules", "content": rule}]}
    is_wrong = run["score"] < 0.7
    return {"error": "A rule is missing." * is_wrong, "key_insight": rule * is_wrong}
