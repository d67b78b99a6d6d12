"""Reading the teacher's reply, and trusting nothing about it."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from playbooks.domain.bullets import Source
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example
from playbooks.domain.jobs import DoubtedLabel, Outcome, Trial
from playbooks.domain.ops import Op, OpType
from playbooks.domain.text import clip, one_line
from playbooks.engine.curation import (
    DEFAULT_SECTION,
    MalformedOp,
    RepairableOp,
    WrittenOp,
    check_text,
    cited,
)
from playbooks.engine.draft import Draft
from playbooks.engine.gate import CASE_CHARS
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal

SHORTEST_QUOTE = 3
MOST_DOUBTS = 100

Rows = Mapping[int, dict[str, Any]]  # examples as the teacher saw them, by their places


class QuotedOp(WrittenOp):
    type: str = OpType.ADD
    content: str | None = Field(None, validation_alias=AliasChoices("content", "bullet"))
    weakness: str | None = None
    quotes: list[str] | str | None = None

    @property
    def passages(self) -> tuple[str, ...]:
        quotes = [self.quotes] if isinstance(self.quotes, str) else self.quotes or []
        return tuple(dict.fromkeys(map(one_line, quotes)))


class _Doubt(BaseModel):
    example: str | int
    reason: str | None = None
    suggested: Any = None


class TeacherReply(BaseModel):
    """A list of ops, or one lesson, which is read as a list of one."""

    ops: list[Any] = Field(validation_alias=AliasChoices("ops", "operations"))
    doubted_labels: list[Any] | None = None
    is_list: bool = True

    @model_validator(mode="before")
    @classmethod
    def _from_lesson(cls, value: Any) -> Any:
        if isinstance(value, dict) and "bullet" in value and "ops" not in value:
            has_words = str(value["bullet"] or "").strip()
            return value | {"ops": [value] if has_words else [], "is_list": False}
        return value


@dataclass(frozen=True)
class DroppedOp:
    """An op that was never measured."""

    reason: str
    written: QuotedOp | None = None
    quoted: tuple[int, ...] = ()
    is_repairable: bool = False
    is_malformed: bool = False

    @property
    def text(self) -> str:
        return self.written.text if self.written else ""

    def trial(self, number: int) -> Trial:
        written = self.written or QuotedOp.model_validate({"type": ""})
        return Trial(
            number=number,
            outcome=Outcome.DROPPED,
            reason=self.reason,
            type=written.kind,
            section=clip(one_line(written.section or ""), 80),
            content=clip(written.text, 20_000),
            weakness=clip(one_line(written.weakness or ""), 1000),
        )


@dataclass
class Screened:
    proposal: DraftProposal  # with the candidates applied
    candidates: list[Candidate] = field(default_factory=list)
    dropped: list[DroppedOp] = field(default_factory=list)

    @property
    def repairable(self) -> list[DroppedOp]:
        return [one for one in self.dropped if one.is_repairable]

    def extend(self, later: "Screened") -> None:
        self.proposal = later.proposal
        self.candidates += later.candidates
        self.dropped += later.dropped


class Screen:
    """Numbers the ops that pass, and keeps the labels that the teacher doubts."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self.may_add = True  # False while the draft is full
        self.numbers = itertools.count(1)
        self.doubts: dict[int, DoubtedLabel] = {}  # by place

    def read(self, reply: TeacherReply, proposal: DraftProposal, rows: Rows, most: int) -> Screened:
        """Return the reply's first `most` sound ops, and the faulty ones, each dropped alone."""
        screened = Screened(proposal)
        texts = {place: _texts_in(row) for place, row in rows.items()}
        for item in reply.ops:
            if len(screened.candidates) >= most:
                break
            self._add(item, screened, texts)
        for item in reply.doubted_labels or ():
            self._doubt(item, rows)
        return screened

    def _add(self, item: Any, screened: Screened, texts: Mapping[int, list[str]]) -> None:
        written: QuotedOp | None = None
        quoted: tuple[int, ...] = ()
        try:
            written = QuotedOp.read(item)
            quoted = _quoted(written.passages, texts)
            op = _checked(written, screened.proposal.draft)
        except Invalid as error:
            flags = isinstance(error, RepairableOp), isinstance(error, MalformedOp)
            screened.dropped.append(DroppedOp(str(error), written, quoted, *flags))
            return
        if op.type is OpType.ADD and not self.may_add:
            return
        weakness = clip(one_line(written.weakness or written.reason or ""), 1000)
        candidate = Candidate(next(self.numbers), op, weakness, written.passages, quoted)
        screened.candidates.append(candidate)
        screened.proposal = screened.proposal.after(candidate)

    def _doubt(self, item: Any, rows: Rows) -> None:
        """Note a doubted label, if it names a shown example by its id or its whole input."""
        try:
            doubt = _Doubt.model_validate(item)
        except ValidationError:
            return
        name = one_line(str(doubt.example))
        places = [p for p, row in rows.items() if name in (row["id"], one_line(row["input"]))]
        suggested = doubt.suggested or ""
        if not isinstance(suggested, str):
            suggested = json.dumps(suggested, ensure_ascii=False)
        for place in places[: MOST_DOUBTS - len(self.doubts)]:
            example = self._examples[place]
            if suggested.strip() != example.expected:
                self.doubts[place] = DoubtedLabel(
                    line=example.line,
                    input=clip(example.input_text, CASE_CHARS),
                    expected=clip(example.expected, CASE_CHARS),
                    reason=clip(one_line(doubt.reason or "The teacher gave no reason."), 500),
                    suggested=suggested.strip() if len(suggested) <= CASE_CHARS else "",
                )


def _checked(written: QuotedOp, draft: Draft) -> Op:
    kind = written.kind
    if kind is None or kind not in (OpType.ADD, OpType.UPDATE, OpType.REMOVE):
        raise MalformedOp(f"There is no op “{clip(written.type, 40)}” in verified evolve.")
    # An ADD's id is the model's invention, and harmless: the bullet gets one of its own.
    seen = tuple(cited(draft, key) for key in written.ids if kind is not OpType.ADD)
    if kind is OpType.REMOVE:
        if any(bullet.pinned for bullet in seen):
            raise Invalid("A pinned bullet cannot be removed by a job.")
        return Op(kind, seen, source=Source.LEARNED)
    if not written.text:
        raise MalformedOp(f"This {kind} has no content.")
    section = written.section_in(draft) or (seen[0].section if seen else DEFAULT_SECTION)
    op = Op(kind, seen, section, draft.without_copied_prefix(written.text), source=Source.LEARNED)
    check_text(op, draft)
    return op


def _texts_in(row: dict[str, Any]) -> list[str]:
    fields = [*(value for name, value in row.items() if name != "id"), *row.get("errors", ())]
    return [one_line(text) for text in fields if isinstance(text, str)]


def _quoted(quotes: Sequence[str], texts: Mapping[int, list[str]]) -> tuple[int, ...]:
    """For each quote, the first example that holds it letter for letter, white space apart."""
    if not quotes:
        raise MalformedOp("The teacher quoted nothing from the failing runs.")
    places = []
    for quote in quotes:
        # A letter or two occurs anywhere, and shows nothing.
        is_short = len(quote) < SHORTEST_QUOTE
        holders = (
            place
            for place, fields in texts.items()
            if quote and (quote in fields if is_short else any(quote in text for text in fields))
        )
        if (place := next(holders, None)) is None:
            raise MalformedOp(f"The quote “{clip(quote, 120)}” is not in the failing runs.")
        places.append(place)
    return tuple(dict.fromkeys(places))
