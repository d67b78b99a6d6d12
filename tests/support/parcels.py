"""A made-up routing task, with a scripted student and teacher that only the prompt can inform.

A ticket's topic is its first word. The student says `general` unless a bullet tells it otherwise.
"""

import re

TEAMS = {"wet": "freight", "late": "tracking", "overcharged": "billing", "hello": "general"}
SIZES = {"wet": 40, "late": 30, "overcharged": 20, "hello": 20}
ROWS = [(f"{topic} parcel #{n:03}#", TEAMS[topic]) for topic in SIZES for n in range(SIZES[topic])]
CSV = "ticket,label\n" + "".join(f"{ticket},{team}\n" for ticket, team in ROWS)
HALF_CSV = "\n".join(CSV.splitlines()[::2])


def rule(topic, team):
    return f"Send tickets that mention '{topic}' to {team}."


def answer(system, ticket):
    rules = re.findall(r"mention '([^']+)' to (\w+)", system)
    return next((team for cue, team in reversed(rules) if cue in ticket), "general")


def lesson(failures):
    first = failures[0]
    topic = first["input"].split()[0]
    return {
        "weakness": f"Tickets about {topic} parcels go to the wrong team.",
        "quotes": [first["input"]],
        "section": "routing",
        "bullet": rule(topic, first["expected"]),
    }


def draft(data):
    """One op for each topic among the failures."""
    by_topic = {row["input"].split()[0]: row for row in reversed(data["failures"])}
    lessons = [
        lesson([row]) for _, row in sorted(by_topic.items(), key=lambda t: -SIZES.get(t[0], 0))
    ]
    return {"ops": [{"type": "ADD", "content": one.pop("bullet"), **one} for one in lessons]}


def teach(data):
    """The drafter, the lesson writer, the reflector or the curator, by what it is shown."""
    if "most_ops" in data:
        return draft(data)
    if "failures" in data:
        return lesson(data["failures"])
    run = data["run"]
    topic, expected = run["input"].split()[0], run.get("expected", run["output"])
    if "reflection" in data:
        add = {"type": "ADD", "section": "routing", "content": rule(topic, expected)}
        return {"operations": [add]}
    is_wrong = run["output"] != expected
    used = [b["id"] for b in data["bullets"] if rule(topic, run["output"]) == b["content"]]
    return {
        "error": "It chose the wrong team." * is_wrong,
        "key_insight": f"{topic} parcels belong to {expected}." * is_wrong,
        "bullet_tags": [{"id": key, "tag": "harmful" if is_wrong else "helpful"} for key in used],
    }
