"""Asking a teacher whether bullets that look alike say the same. Similarity cannot tell."""

import math
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from playbooks.domain.bullets import Bullet, fingerprint
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.jobs import AlikeBullets
from playbooks.domain.text import clip, counted, one_line
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.contracts import ResponseFormat
from playbooks.engine.replies import DATA_NOTICE, TEXT, UnusableReply, object_of, parse
from playbooks.engine.teacher import FIELD_CHARS, Teacher

PAIRS_A_CALL, MOST_CALLS = 20, 25
MOST_LISTED = 200
REASON_CHARS = 300

INSTRUCTIONS = f"""\
You compare pairs of bullets from a playbook of instructions for a model.
If a pair says the same, `dropped` will be deleted and only `kept` will stay.

For each pair, first state any difference in meaning: another action, condition, name, place, number
or time, an opposite, or anything that only `dropped` says. Wording alone is no difference. Then set
`same` to true only if someone who follows `kept` would also be following `dropped` in every case.
If in doubt, it is false.

Reply with one JSON object: {{"rulings": [{{"pair": 1, "difference": "", "same": true}}]}}

{DATA_NOTICE}"""
_RULING = object_of(pair={"type": "integer"}, difference=TEXT, same={"type": "boolean"})
FORMAT = ResponseFormat("comparison", object_of(rulings={"type": "array", "items": _RULING}))
NO_TEACHER = "Only a language model, as the program's teacher, can confirm that they say the same."

BulletPair = tuple[Bullet, Bullet]  # the one whose words would be kept comes first


class _TwinRuling(BaseModel):
    pair: int
    difference: str | None = ""
    same: bool


class _Rulings(BaseModel):
    rulings: list[_TwinRuling]


def most_twin_calls(bullets: int) -> int:
    """Return the most calls that confirm the twins among so many bullets."""
    return min(math.ceil((bullets - 1) / PAIRS_A_CALL), MOST_CALLS)


class TwinCheck:
    """Confirms duplicates with the teacher that `teacher` opens, and lists the unconfirmed."""

    def __init__(self, teacher: Callable[[], Teacher] | None = None) -> None:
        self._teacher = teacher
        self._blocked_by = "" if teacher else NO_TEACHER  # why no more can be asked
        self._calls = 0
        self._unconfirmed: list[AlikeBullets] = []

    @property
    def has_teacher(self) -> bool:
        return self._teacher is not None

    @property
    def listed(self) -> tuple[AlikeBullets, ...]:
        return tuple(self._unconfirmed[:MOST_LISTED])

    @property
    def remark(self) -> str:
        """A sentence to end a summary with."""
        if not self._unconfirmed:
            return ""
        return f" Alike, but not merged: {counted(len(self._unconfirmed), 'pair')} of bullets."

    def confirmed(self, groups: Sequence[Sequence[Bullet]]) -> list[list[Bullet]]:
        """Each group's first bullet with those that say the same, if any does."""
        pairs = [(first, other) for first, *others in groups for other in others]
        pairs = [pair for pair in pairs if len({fingerprint(b.content) for b in pair}) > 1]
        doubted = set()
        for start in range(0, len(pairs), PAIRS_A_CALL):
            batch = pairs[start : start + PAIRS_A_CALL]
            for pair, doubt in zip(batch, self._doubts(batch), strict=True):
                if doubt:
                    doubted.add(pair[1].id)
                    self._unconfirmed.append(_listing(pair, doubt))
        sure = [[bullet for bullet in group if bullet.id not in doubted] for group in groups]
        return [group for group in sure if len(group) > 1]

    def _doubts(self, pairs: Sequence[BulletPair]) -> list[str]:
        """For each pair, why it may not be merged. Empty if it may."""
        if self._calls == MOST_CALLS:
            self._blocked_by = "There were too many pairs to ask the teacher about."
        if self._blocked_by or not self._teacher:
            return [self._blocked_by] * len(pairs)
        self._calls += 1
        shown = [
            {"pair": number, "kept": kept.content, "dropped": dropped.content}
            for number, (kept, dropped) in enumerate(pairs, 1)
        ]
        try:
            said = self._teacher().ask_whole(INSTRUCTIONS, FORMAT, {"pairs": shown})
            reply = parse(said, _Rulings)
        except UnusableReply as error:
            return [f"The teacher gave no usable reply. {error}"] * len(pairs)
        except BudgetSpent:
            self._blocked_by = "The budget ran out before the teacher was asked."
        except ModelUnavailable as error:
            self._blocked_by = f"The teacher could not be asked. {error}"
        else:
            return [_doubt(reply, number) for number in range(1, len(pairs) + 1)]
        return [self._blocked_by] * len(pairs)


def _doubt(reply: _Rulings, number: int) -> str:
    if not (rulings := [ruling for ruling in reply.rulings if ruling.pair == number]):
        return "The teacher gave no ruling on them."
    if denial := next((ruling for ruling in rulings if not ruling.same), None):
        difference = clip(one_line(denial.difference or ""), REASON_CHARS)
        return f"The teacher says that they differ. {difference}".strip()
    return ""


def _listing(pair: BulletPair, reason: str) -> AlikeBullets:
    return AlikeBullets(
        bullet_ids=tuple(bullet.id for bullet in pair),
        contents=tuple(clip(bullet.content, FIELD_CHARS) for bullet in pair),
        reason=reason,
    )
