"""A made-up task with hidden rules, and a scripted student that follows the rules it is given.

A message holds one cue word for each field of its answer, and a tone that means nothing. About half
of the messages have cues that the student knows already. The others follow the hidden rules, some
of which are much rarer than others.
"""

import hashlib
import json
import random
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from playbooks.domain.examples import Example, assign_splits
from playbooks.engine.contracts import Model, Prompt, Reply

VALUES = [f"desk{letter}" for letter in "abcdefghijkl"]
TONES = ("calm", "angry", "brief", "formal")
KNOWN_CUES = 6
RULES_AT = {60: 6, 300: 16, 2000: 40}  # hidden rules, by the rows of the dataset
_RULE = re.compile(r"mentions ([\w ]+?)(?: in a (\w+) tone)?, set (\w+) to (\w+)\.")
_WORDINGS = ("Please contact {}.", "That is a matter for {}.", "I have passed this on to {}.")

Answer = dict[str, str]  # by field


class TaskKind(StrEnum):
    LABELS = "labels"
    JSON = "json"
    TEXT = "text"


class Noise(StrEnum):
    ANEW = "anew"  # drawn for each call
    FIXED = "fixed"  # the same whenever the prompt is, as at temperature 0


@dataclass(frozen=True)
class Spec:
    task: TaskKind = TaskKind.LABELS
    rows: int = 300
    noise: Noise = Noise.ANEW
    error_rate: float = 0.05
    wrong_labels: float = 0
    copies_guesses: bool = False  # a wrong label is the untaught student's answer, not a random one
    window: int | None = None  # the teacher's, in characters
    hidden_share: float = 0.5  # of the messages
    rules: int | None = None
    teaches: bool = True  # or the teacher writes only junk
    useless: int = 2  # bullets in each reply of the teacher's
    harmful: int = 2


def rule(cues: list[str], field: str, value: str, tone: str = "") -> str:
    when = f" in a {tone} tone" if tone else ""
    return f"When a message mentions {' or '.join(cues)}{when}, set {field} to {value}."


@lru_cache(maxsize=4096)
def rules_in(text: str) -> dict[tuple[str, str], str]:
    """The value for each cue and tone, or any tone. Of two rules, the later one counts."""
    found = _RULE.findall(text)
    return {(cue, tone): value for cues, tone, _, value in found for cue in cues.split(" or ")}


class World:
    def __init__(self, spec: Spec, seed: int) -> None:
        self.spec, self.seed = spec, seed
        self._chance = chance = random.Random(f"world {seed}")
        self.fields = (
            ["queue", "owner", "backup", "auditor"] if spec.task is TaskKind.JSON else ["queue"]
        )
        self.guess: dict[str, str] = {}  # by cue, as is the truth
        self.truth: dict[str, str] = {}
        self._weights: dict[str, dict[str, float]] = {field: {} for field in self.fields}
        count = RULES_AT[spec.rows] if spec.rules is None else spec.rules
        for place, field in enumerate(self.fields):
            rarity = [1 / (rank + 3) for rank in range(place, count, len(self.fields))]
            known = [(1 - spec.hidden_share) / KNOWN_CUES] * KNOWN_CUES
            hidden = [spec.hidden_share * weight / sum(rarity) for weight in rarity]
            for number, weight in enumerate(known + hidden):
                cue = f"{field[0]}cue{number}"
                self.guess[cue], other = chance.sample(VALUES, 2)
                self.truth[cue] = self.guess[cue] if number < KNOWN_CUES else other
                self._weights[field][cue] = weight
        labelled = [self._example(line, spec.wrong_labels) for line in range(2, spec.rows + 2)]
        self.examples = assign_splits(labelled, by_label=spec.task is TaskKind.LABELS)

    def cues_in(self, message: str) -> dict[str, str]:
        """By field."""
        return dict(zip(self.fields, message.split()[4:], strict=False))

    def answer(self, instructions: str, message: str) -> Answer:
        """What the student means to say. A rule for the message's tone beats a general one."""
        rules, tone = rules_in(instructions), message.split()[1]
        return {
            field: rules.get((cue, tone)) or rules.get((cue, "")) or self.guess[cue]
            for field, cue in self.cues_in(message).items()
        }

    def written(self, answer: Answer, wording: int = 0) -> str:
        if self.spec.task is TaskKind.JSON:
            return json.dumps(answer)
        return (
            answer["queue"]
            if self.spec.task is TaskKind.LABELS
            else _WORDINGS[wording].format(answer["queue"])
        )

    def read(self, text: str) -> Answer:
        return dict(zip(self.fields, re.findall(r"desk[a-l]", text), strict=False))

    def true_score(self, instructions: str) -> float:
        """The share of all the fields of all possible messages that are right, without noise."""
        rules = rules_in(instructions)
        right = sum(
            weight
            for weights in self._weights.values()
            for cue, weight in weights.items()
            for tone in TONES
            if (rules.get((cue, tone)) or rules.get((cue, "")) or self.guess[cue])
            == self.truth[cue]
        )
        return right / len(TONES) / sum(sum(weights.values()) for weights in self._weights.values())

    def _example(self, line: int, wrong_labels: float) -> Example:
        chance = self._chance
        cues = [chance.choices([*known], [*known.values()])[0] for known in self._weights.values()]
        message = f"A {chance.choice(TONES)} message about {' '.join(cues)} (no. {line})"
        answer = {field: self.truth[cue] for field, cue in self.cues_in(message).items()}
        if chance.random() < wrong_labels:
            slip = spoilt(answer, chance.getrandbits(32))
            answer = self.answer("", message) if self.spec.copies_guesses else slip
        return Example(line, {"message": message}, self.written(answer))


def spoilt(answer: Answer, number: int) -> Answer:
    """With another value in one field."""
    field = list(answer)[number % len(answer)]
    others = [value for value in VALUES if value != answer[field]]
    return answer | {field: others[number // 4 % len(others)]}


class ScriptedStudent(Model):
    def __init__(self, world: World) -> None:
        self._world, self._chance = world, random.Random(f"student {world.seed}")
        self.calls = 0

    @property
    def identity(self) -> str:
        return "student"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        return Reply(self.reply(prompt.system, prompt.input))

    def reply(self, instructions: str, message: str) -> str:
        world = self._world
        self.calls += 1
        if world.spec.noise is Noise.FIXED:
            number = int.from_bytes(
                hashlib.blake2b(message.encode(), key=_key(instructions), digest_size=8).digest()
            )
        else:
            number = self._chance.getrandbits(64)
        answer = world.answer(instructions, message)
        if number % 10_000 < world.spec.error_rate * 10_000:
            answer = spoilt(answer, number >> 20)
        return world.written(answer, (number >> 50) % len(_WORDINGS))


class ScriptedJudge(Model):
    """Rules an answer right if it names the same desk as the expected one, in any words."""

    def __init__(self, world: World) -> None:
        self._world = world

    @property
    def identity(self) -> str:
        return "judge"

    def answer(self, prompt: Prompt, run: int) -> Reply:
        data = json.loads(prompt.input)
        return Reply(
            str(int(self._world.read(data["answer"]) == self._world.read(data["expected"])))
        )


@lru_cache(maxsize=4096)
def _key(instructions: str) -> bytes:
    return hashlib.sha256(instructions.encode()).digest()
