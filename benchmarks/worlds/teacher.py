"""A scripted teacher that knows only what its request shows, and adds junk to what it writes."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from benchmarks.worlds.world import VALUES, World, rule, rules_in
from playbooks.domain.calls import Fault
from playbooks.engine.contracts import Model, Prompt, Reply

Row = dict[str, Any]  # with an input and an expected answer; a failure has an output too
Quoted = tuple[str, str]  # a bullet and its quote


@dataclass
class Lessons:
    bullets: list[Quoted] = field(default_factory=list)
    exceptions: list[Quoted] = field(default_factory=list)
    doubted: list[Row] = field(default_factory=list)


def lessons(world: World, rows: Sequence[Row], playbook: str, most: int = 1000) -> Lessons:
    """A rule for each cue that a row gets wrong, by the majority of the rows that hold the cue.

    A row that goes against two or more is doubted or, as often, taken for an exception by its tone.
    Without outputs, every row counts as wrong. Rules share a bullet only to keep within `most`.
    """
    by_cue: dict[tuple[str, str], list[tuple[Row, str]]] = defaultdict(list)
    for row in rows:
        expected = world.read(row["expected"])
        for name, cue in world.cues_in(row["input"]).items():
            by_cue[name, cue].append((row, expected[name]))
    has_outputs = any("output" in row for row in rows)
    known, found, rules = rules_in(playbook), Lessons(), []
    for (name, cue), cases in by_cue.items():
        value, count = Counter(value for _, value in cases).most_common(1)[0]
        value = known.get((cue, ""), value) if count < 2 else value
        wrong = [
            (row, said)
            for row, said in cases
            if not has_outputs
            or world.read(str(row.get("output", row["expected"]))).get(name) != said
        ]
        quotes = [row["input"] for row, said in wrong if said == value]
        if quotes and known.get((cue, "")) != value:
            rules.append(([cue], name, value, quotes[0]))
        for row, said in wrong:
            if said != value and count >= 2 and random.Random(row["input"]).random() < 0.5:
                found.doubted.append(row)
            elif said != value:
                found.exceptions.append(
                    (rule([cue], name, said, row["input"].split()[1]), row["input"])
                )
    for spare in reversed(rules[:]):
        twin = next((other for other in rules if other[1:3] == spare[1:3]), spare)
        if len(rules) > most and twin is not spare:
            twin[0].extend(spare[0])
            rules.remove(spare)
    found.bullets = [(rule(cues, name, value), quote) for cues, name, value, quote in rules]
    return found


def paste(world: World, train: Sequence[Row]) -> str:
    """The playbook from one reading of the train rows that fit the window, with no junk added."""
    room, rows = world.spec.window or float("inf"), []
    for row in train:
        if (room := room - len(json.dumps(row))) >= 0:
            rows.append(row)
    found = lessons(world, rows, "")
    return "\n".join(text for text, _ in found.bullets + found.exceptions)


def _widened(ops: list[Row], playbook: Sequence[Row]) -> list[Row]:
    """Fold each rule into a bullet with the same answer, if there is one."""
    texts = {bullet["id"]: bullet["content"] for bullet in playbook}
    changed: dict[str, Row] = {}
    added = []
    for op in ops:
        cues, comma, answer = op["content"].partition("mentions ")[2].partition(", set ")
        twins = (key for key, text in texts.items() if comma and text.endswith(comma + answer))
        if (key := next(twins, None)) and " tone" not in cues + texts[key]:
            texts[key] = texts[key].replace(comma, f" or {cues}{comma}")
            changed[key] = op | {"type": "UPDATE", "bullet_id": key, "content": texts[key]}
        else:
            added.append(op)
    return [*changed.values(), *added]


class ScriptedTeacher(Model):
    def __init__(self, world: World) -> None:
        self._world, self._chance = world, random.Random(f"teacher {world.seed}")
        self.useless: set[str] = set()
        self.harmful: set[str] = set()

    @property
    def identity(self) -> str:
        return "teacher"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        spec = self._world.spec
        if spec.window and len(prompt.system + prompt.input) > spec.window:
            return Reply("", fault=Fault.TOO_LONG)
        data = json.loads(prompt.input)
        rows, most = [*data["failures"], *data.get("right", ())], data.get("most_ops", 1)
        found = Lessons()
        if spec.teaches:
            found = lessons(
                self._world,
                rows,
                json.dumps(data["playbook"]),
                max(most - spec.useless - spec.harmful, 1),
            )
        self.harmful.update(text for text, _ in found.exceptions if not self._is_true(text))
        bullets, junk = found.bullets + found.exceptions, self.junk(data["failures"], rows)
        if "most_ops" not in data:  # one by one, a reply is junk one time in four
            bullets = junk if self._chance.random() < 0.25 or not bullets else bullets
            self._chance.shuffle(junk)
        else:
            bullets = self.with_junk(bullets, junk)
        ops = [
            {"type": "ADD", "section": "rules", "content": text, "weakness": "", "quotes": [quote]}
            for text, quote in bullets[:most]
        ]
        if "is_crowded" in data:
            ops = _widened(ops, data["playbook"])
        doubted = [{"example": row["id"], "reason": "Others differ."} for row in found.doubted]
        return Reply(json.dumps({"ops": ops, "doubted_labels": doubted}))

    def with_junk(self, bullets: list[Quoted], junk: list[Quoted]) -> list[Quoted]:
        mixed = list(bullets)
        for one in junk:
            mixed.insert(self._chance.randint(0, len(mixed)), one)
        return mixed

    def junk(self, failures: Sequence[Row], rows: Sequence[Row]) -> list[Quoted]:
        """Advice that changes nothing, and rules that give a cue in the request a wrong value."""
        chance, world, junk = self._chance, self._world, []
        for _ in range(world.spec.useless):
            junk.append(f"Weigh each message against house standard {chance.getrandbits(32)}.")
            self.useless.add(junk[-1])
        for _ in range(world.spec.harmful):
            name, cue = chance.choice(list(world.cues_in(chance.choice(rows)["input"]).items()))
            wrong = [value for value in VALUES if value not in (world.truth[cue], world.guess[cue])]
            junk.append(rule([cue], name, chance.choice(wrong)))
            self.harmful.add(junk[-1])
        return [(text, chance.choice(failures)["input"]) for text in junk]

    def _is_true(self, text: str) -> bool:
        return all(self._world.truth[cue] == value for (cue, _), value in rules_in(text).items())
