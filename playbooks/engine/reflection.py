"""The reflector: what went wrong in one run, and which of the served bullets helped or harmed."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from playbooks.domain.bullets import Bullet
from playbooks.domain.job_options import Interaction
from playbooks.domain.text import fold
from playbooks.engine.contracts import ResponseFormat
from playbooks.engine.draft import Draft
from playbooks.engine.replies import (
    DATA_NOTICE,
    TEXT,
    UnusableReply,
    ask_with_repair,
    attempt,
    object_of,
)
from playbooks.engine.teacher import PLAYBOOK_CHARS, Teacher, as_shown

INSTRUCTIONS = f"""\
You reflect on one run of another model, whose prompt held a playbook of short lessons.

{DATA_NOTICE}
- task: what the other model was told to do.
- run: its input and output, and whatever is known of the expected answer, its score from 0 to 1, \
feedback on it, the errors that its tools gave, and its trace.
- bullets: the lessons that it had.
- your_last_reflection: if present, check it against the run and sharpen it.
- your_last_fault: if present, what was wrong with your previous reply.

Reply with one JSON object and nothing else. Its keys are:
- error: what went wrong, in one sentence. Empty if nothing did.
- root_cause: why, in one sentence.
- key_insight: one rule that would prevent it on other inputs. Empty if there is nothing to learn.
- bullet_tags: a list of only the bullets that bore on this run. Each is an object with the \
bullet's id, and a tag: helpful, harmful or neutral."""
_TAG = object_of(id=TEXT, tag={"type": "string", "enum": ["helpful", "harmful", "neutral"]})
_FINDINGS = {"error": TEXT, "root_cause": TEXT, "key_insight": TEXT}
FORMAT = ResponseFormat(
    "reflection",
    object_of(**_FINDINGS, bullet_tags={"type": "array", "items": _TAG, "maxItems": 10}),
)
# With no bullet to tag, a model invents ids.
_UNTAGGED = ResponseFormat(FORMAT.name, object_of(**_FINDINGS))
_NOTHING = re.compile(
    r"|none|n/?a|null|nothing(?: went wrong)?|no (?:errors?|mistakes?)(?: \w+){0,2}"
)


class Tag(BaseModel):
    id: str = ""
    tag: str = ""


class Reflection(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    error: str | None = ""
    root_cause: str | None = ""
    key_insight: str | None
    bullet_tags: list[Tag] = Field(default_factory=list)

    @property
    def found_error(self) -> bool:
        return _says_something(self.error)

    @property
    def has_insight(self) -> bool:
        return _says_something(self.key_insight)

    @property
    def findings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"bullet_tags"})


def _says_something(text: str | None) -> bool:
    return not _NOTHING.fullmatch(fold(text or "").rstrip("."))


def reflect(teacher: Teacher, draft: Draft, run: Interaction, *, rounds: int) -> Reflection:
    """Reflect in up to `rounds` rounds. Raises UnusableReply if the first fails twice."""
    served = [draft.bullets[key] for key in run.bullet_ids if key in draft.bullets]
    bullets = [{"id": b.id, "content": b.content} for b in bullets_that_fit(served, run)]
    data = {"bullets": bullets, "run": as_shown(run)}
    wanted = FORMAT if bullets else _UNTAGGED

    def ask(**more: Any) -> Reflection | UnusableReply:
        return attempt(teacher.ask, INSTRUCTIONS, wanted, data | more, Reflection)

    first, repaired = ask_with_repair(
        ask, lambda got: {"your_last_fault": str(got)} if isinstance(got, UnusableReply) else None
    )
    if isinstance(reflection := repaired or first, UnusableReply):
        teacher.record.note(wanted, str(reflection))
        raise reflection
    teacher.record.note(wanted)
    for _ in range(rounds - 1):
        if not reflection.found_error:
            break
        sharper = ask(your_last_reflection=reflection.model_dump())
        if isinstance(sharper, UnusableReply) or sharper == reflection:
            break
        reflection = sharper
    return reflection


def bullets_that_fit(
    bullets: Sequence[Bullet], run: Interaction, room: int = PLAYBOOK_CHARS
) -> list[Bullet]:
    """Return the bullets that fit the room, preferring those that share words with the run."""
    sizes = [len(bullet.content) + 80 for bullet in bullets]
    if sum(sizes) <= room:
        return list(bullets)
    words = set(
        fold(" ".join([run.input, run.output, run.expected, *map(str, run.signals)])).split()
    )
    shared = [len(words.intersection(bullet.content.casefold().split())) for bullet in bullets]
    chosen = []
    for n in sorted(range(len(bullets)), key=lambda n: -shared[n]):
        if sizes[n] <= room:
            chosen.append(n)
            room -= sizes[n]
    return [bullets[n] for n in sorted(chosen)]
