"""The curator: from a reflection to delta ops, each checked before it touches the draft."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from playbooks.domain import quality
from playbooks.domain.bullets import Bullet, Source
from playbooks.domain.citations import match_cited
from playbooks.domain.errors import Invalid
from playbooks.domain.job_options import Interaction
from playbooks.domain.ops import Op, OpType
from playbooks.domain.text import clip, fold, listed, one_line
from playbooks.engine.contracts import ResponseFormat
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.reflection import Reflection, bullets_that_fit
from playbooks.engine.replies import (
    DATA_NOTICE,
    TEXT,
    TEXTS,
    UnusableReply,
    ask_with_repair,
    object_of,
)
from playbooks.engine.teacher import Teacher, as_shown

DEFAULT_SECTION = "lessons"
MOST_OPS = 10

INSTRUCTIONS = f"""\
You curate a playbook: a list of short lessons that is placed in another model's prompt.

{DATA_NOTICE}
- task: what the other model was told to do.
- playbook: the lessons, with how often each helped and harmed.
- full_sections: these take a new bullet only if you also MERGE or REMOVE in them.
- run and reflection: one run, and what was learned from it.
- rejected_by_reviewers: bullets that people turned down, and why. Do not repeat their faults.
- waiting_for_review: if present, new bullets that are not in the playbook yet. If one carries the \
lesson, ADD it in exactly its words, which strengthens it.
- your_last_try: if present, those of your ops that were refused, and why. The others were \
applied. Send only repaired ops in their place.

Make the smallest change that carries the lesson, or none if the playbook already does. A bullet \
says what to do and when, holds for inputs that you have not seen, and keeps within bullet_length, \
in characters.

Reply with one JSON object and nothing else. Its one key, operations, is a list of ops, most \
often of one. An op is an object with a type, a list of bullet_ids, a section's short name, the \
bullet's content, and your reason in a sentence. The types are:
- ADD: a new bullet. No ids.
- UPDATE: one id, and its whole new content. Prefer it to a REMOVE and an ADD.
- REMOVE: one id of a wrong or useless bullet.
- MERGE: two or more ids that say the same, and the content that replaces them.
- BOOST, DEMOTE: one id, as a vote that the bullet helps or harms."""
_WORDS = {"section": TEXT, "content": TEXT, "reason": TEXT}
# An ADD has no place for ids, which a small model would spend its whole reply on inventing.
_ADD = object_of(type={"type": "string", "enum": [OpType.ADD]}, **_WORDS)
_CHANGE = object_of(
    type={"type": "string", "enum": [kind for kind in OpType if kind is not OpType.ADD]},
    bullet_ids=TEXTS | {"maxItems": 10},
    **_WORDS,
)
_OPS = {"type": "array", "items": {"anyOf": [_ADD, _CHANGE]}, "maxItems": 4}
FORMAT = ResponseFormat("curation", object_of(operations=_OPS))
_FIRST_BULLETS = ResponseFormat(FORMAT.name, object_of(operations=_OPS | {"items": _ADD}))
_ROOM_FIRST = {OpType.REMOVE: 0, OpType.MERGE: 1, OpType.UPDATE: 2}


class Curation(BaseModel):
    operations: list[Any] = Field(validation_alias=AliasChoices("operations", "ops"))


class WrittenOp(BaseModel):
    """An op as a teacher wrote it."""

    type: str = ""
    bullet_ids: list[str] | str | None = Field(
        None,
        validation_alias=AliasChoices("bullet_ids", "bullet_id", "bulletId", "bulletIds", "id"),
    )
    section: str | None = None
    content: str | None = None
    reason: str | None = None

    @classmethod
    def read(cls, item: Any) -> Self:
        try:
            return cls.model_validate(item)
        except ValidationError:
            raise MalformedOp(f"This is not an op: {clip(repr(item), 120)}") from None

    @property
    def kind(self) -> OpType | None:
        return OpType.__members__.get(self.type.strip().upper())

    @property
    def ids(self) -> list[str]:
        ids = [self.bullet_ids] if isinstance(self.bullet_ids, str) else self.bullet_ids or []
        return [key for key in ids if key.strip()]

    @property
    def text(self) -> str:
        """The content on one line, so that it cannot pose as another bullet or section."""
        return one_line(self.content or "")

    def section_in(self, draft: Draft) -> str:
        """The section's name, spelt as in the draft if it is there."""
        name = clip(one_line(self.section or ""), 80)
        return next((known for known in draft.content.sections if fold(known) == fold(name)), name)


@dataclass(frozen=True)
class RefusedOp:
    reason: str
    type: OpType | None = None
    content: str = ""
    is_repairable: bool = False
    is_malformed: bool = False  # it was no op on this playbook, good or bad


@dataclass(frozen=True)
class Curated:
    draft: Draft
    votes: tuple[Proposed, ...] = ()
    refused: tuple[RefusedOp, ...] = ()
    applied: tuple[Proposed, ...] = ()

    def repair_request(self) -> dict[str, Any] | None:
        """Return the draft so far and the refused ops to ask for again, or None if none is."""
        faults = [
            {"content": r.content, "fault": r.reason} for r in self.refused if r.is_repairable
        ]
        return {"draft": self.draft, "your_last_try": faults} if faults else None

    def still_refused(self, repair: "Curated", *, is_repaired: bool) -> list[RefusedOp]:
        """Return the refusals that a repair did not resolve, and then its own."""
        left = [one for one in self.refused if not (one.is_repairable and is_repaired)]
        return left + [one for one in repair.refused if one not in left]


class RepairableOp(Invalid):
    pass


class MalformedOp(Invalid):
    pass


@dataclass(frozen=True)
class Curator:
    teacher: Teacher
    max_section_size: int
    section: str = ""  # if given, where every new bullet goes
    may_add_sections: bool = True

    def curate(
        self, draft: Draft, run: Interaction, reflection: Reflection, tags: Counter[tuple[str, str]]
    ) -> Curated:
        """Ask for ops and apply the sound ones, with one more call to repair the others."""

        def ask(draft: Draft = draft, **more: Any) -> Curated:
            data = self.playbook_data(draft, run, tags) | {"run": as_shown(run)}
            data |= {"reflection": reflection.findings} | more
            wanted = FORMAT if draft.content.bullets else _FIRST_BULLETS
            try:
                asked = self.teacher.ask(INSTRUCTIONS, wanted, data, Curation).operations
            except UnusableReply as error:
                reason = f"The curator's reply was unusable. {error}"
                return Curated(
                    draft, refused=(RefusedOp(reason, is_repairable=True, is_malformed=True),)
                )
            return self.screened(draft, asked, reflection.key_insight or "")

        first, repair = ask_with_repair(ask, Curated.repair_request)
        second = repair or Curated(first.draft)
        is_repaired = any(proposed.op.type.writes_text for proposed in second.applied)
        refused = first.still_refused(second, is_repaired=is_repaired)
        applied = _cautioned([*first.applied, *second.applied], refused)
        votes, last = first.votes + second.votes, (repair or first).refused
        is_unusable = last and not (applied or votes) and all(r.is_malformed for r in last)
        self.teacher.record.note(FORMAT, last[0].reason if is_unusable else "")
        return Curated(draft.after(*applied), votes, tuple(refused), applied)

    def playbook_data(
        self, draft: Draft, run: Interaction, tags: Counter[tuple[str, str]]
    ) -> dict[str, Any]:
        sizes = Counter(bullet.section for bullet in draft.content.bullets)
        return draft.snapshot.constraints | {
            "playbook": [
                {
                    "id": bullet.id,
                    "section": bullet.section,
                    "content": bullet.content,
                    "helpful": bullet.helpful + tags[bullet.id, "helpful"],
                    "harmful": bullet.harmful + tags[bullet.id, "harmful"],
                }
                for bullet in bullets_that_fit(draft.content.bullets, run)
            ],
            "full_sections": [name for name, n in sizes.items() if n >= self.max_section_size],
            **({"waiting_for_review": [*waiting]} if (waiting := draft.snapshot.waiting) else {}),
        }

    def screened(self, draft: Draft, written: Sequence[Any], insight: str) -> Curated:
        asked, votes, applied, refused = [], [], [], []
        if len(written) > MOST_OPS:
            refused.append(RefusedOp(f"A reply may hold {MOST_OPS} ops."))
        for item in written[:MOST_OPS]:
            try:
                asked.append(WrittenOp.read(item))
            except MalformedOp as error:
                refused.append(RefusedOp(str(error), is_malformed=True))
        start = draft
        for one in sorted(asked, key=lambda one: _ROOM_FIRST.get(one.kind or OpType.ADD, 3)):
            try:
                op = self._checked(one, draft, start)
            except Invalid as error:
                flags = isinstance(error, RepairableOp), isinstance(error, MalformedOp)
                refused.append(RefusedOp(str(error), one.kind, clip(one.text, 2000), *flags))
                continue
            proposed = Proposed(op, clip(one_line(one.reason or insight), 1000))
            if op.type in (OpType.BOOST, OpType.DEMOTE):
                votes.append(proposed)
            else:
                applied.append(proposed)
                draft = draft.after(proposed)
        return Curated(draft, tuple(votes), tuple(refused), tuple(applied))

    def _checked(self, asked: WrittenOp, draft: Draft, start: Draft) -> Op:
        if (kind := asked.kind) is None:
            raise MalformedOp(f"There is no op “{clip(asked.type, 40)}”.")
        # An ADD's id is the model's invention, and harmless: the bullet gets one of its own.
        seen = tuple(cited(draft, key) for key in asked.ids if kind is not OpType.ADD)
        if kind in (OpType.REMOVE, OpType.MERGE) and any(bullet.pinned for bullet in seen):
            raise Invalid("A pinned bullet cannot be removed or merged by a job.")
        if not kind.writes_text:
            return Op(kind, seen, source=Source.REFLECTOR)
        section = asked.section_in(draft)
        if kind is OpType.ADD:
            section = self.section or section or DEFAULT_SECTION
        if section and not self.may_add_sections and section not in draft.content.sections:
            names = listed(draft.content.sections, most=40)
            raise RepairableOp(f"There is no section {section}. Choose from: {names}.")
        op = Op(
            kind, seen, section, draft.without_copied_prefix(asked.text), source=Source.REFLECTOR
        )
        check_text(op, draft)
        self._check_room(op, draft, start)
        return op

    def _check_room(self, op: Op, draft: Draft, start: Draft) -> None:
        """Raise RepairableOp if the op would grow a section that is at or past its limit."""
        if not op.section or any(bullet.section == op.section for bullet in op.seen):
            return
        now, before = (len(d.content.by_section().get(op.section, ())) for d in (draft, start))
        if now >= max(self.max_section_size, before):
            raise RepairableOp(
                f"Section {op.section} is full, at {now} bullets. It takes another only beside a "
                "MERGE or a REMOVE."
            )


def long_format(draft: Draft) -> ResponseFormat:
    """Return the format of a reply that may hold as many ops as are ever applied."""
    ops = _OPS | {"maxItems": MOST_OPS} | ({} if draft.content.bullets else {"items": _ADD})
    return ResponseFormat(FORMAT.name, object_of(operations=ops), is_long=True)


def with_cautions(draft: Draft, refused: Sequence[RefusedOp]) -> Draft:
    """Return the draft with a caution on each removal whose replacement may have been refused."""
    cautioned = _cautioned(list(draft.last_change.values()), refused)
    return replace(draft, last_change=dict(zip(draft.last_change, cautioned, strict=True)))


def check_text(op: Op, draft: Draft) -> None:
    """Refuse words that repeat a bullet, fail a quality gate or were rejected before."""
    text = op.content or op.seen[0].content
    twin = draft.duplicate_of(text)
    if twin and twin not in [bullet.id for bullet in op.seen]:
        raise Invalid(f"Quality gate “duplicate”: bullet {twin} already says this.")
    if twin and op.type is OpType.UPDATE and op.section in ("", op.seen[0].section):
        raise Invalid(f"It changes nothing in bullet {twin}.")
    if not twin and (findings := quality.inspect(text, draft.snapshot.lengths)):
        raise RepairableOp(" ".join(map(str, findings)))
    if not twin and draft.snapshot.was_rejected(text):
        raise Invalid("A reviewer has already rejected this bullet.")


def cited(draft: Draft, key: str) -> Bullet:
    """Return the bullet that a model's citation names. Raises MalformedOp if none."""
    if found := match_cited([key], draft.bullets):
        return draft.bullets[found[key]]
    raise MalformedOp(f"There is no bullet {clip(one_line(key), 80)}.")


def _cautioned(applied: Sequence[Proposed], refused: Sequence[RefusedOp]) -> tuple[Proposed, ...]:
    """Put a caution on each removal if new text was refused, which may have replaced it."""
    lost = next((r for r in refused if r.type and r.type.writes_text), None)
    if lost is None:
        return tuple(applied)
    caution = f"Its replacement, “{clip(lost.content, 300)}”, was dropped. {lost.reason}"
    return tuple(
        replace(one, caution=caution) if one.op.type is OpType.REMOVE else one for one in applied
    )
