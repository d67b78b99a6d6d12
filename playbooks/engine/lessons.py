"""Asking the teacher for one lesson from a cluster of failures, and trusting nothing about it."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from playbooks.domain import quality
from playbooks.domain.job_options import Interaction
from playbooks.domain.text import clip, one_line
from playbooks.engine.contracts import ResponseFormat
from playbooks.engine.draft import Draft
from playbooks.engine.replies import DATA_NOTICE, TEXT, TEXTS, UnusableReply, object_of
from playbooks.engine.teacher import PLAYBOOK_CHARS, Teacher, as_shown

DEFAULT_SECTION = "lessons"
SHORTEST_QUOTE = 3

# The reply is described, not shown: a small model copies a sample's placeholders as its answer.
INSTRUCTIONS = f"""\
You improve a playbook: a list of short lessons that is placed in another model's prompt.

{DATA_NOTICE}
- task: what the other model was told to do.
- playbook: the lessons that it already had.
- failures: runs that it got wrong, each with its input, its output and the expected answer, and \
perhaps a grader's feedback, the errors that its tools gave, and its trace.
- rejected_by_reviewers: bullets that people turned down, and why. Do not repeat their faults.
- your_last_try: if present, your previous bullet and what was wrong with it. Mend that.

Name the one weakness that these failures share, and write one bullet that removes it. The \
bullet must say what to do and when, hold for inputs that you have not seen, and keep within \
bullet_length, in characters. Do not hedge, and do not restate a lesson of the playbook.

Reply with one JSON object and nothing else. Its keys are:
- weakness: what the other model gets wrong, in a sentence.
- quotes: a list of one to four passages that show the weakness, copied letter for letter from the \
failures. A quote that is not there disqualifies the bullet.
- section: a section of the playbook if one fits, otherwise a short new name.
- bullet: the lesson, as an instruction that leads from such inputs to the expected answer."""
FORM = ResponseFormat(
    "lesson", object_of(weakness=TEXT, quotes=TEXTS | {"maxItems": 4}, section=TEXT, bullet=TEXT)
)


class Lesson(BaseModel):
    weakness: str
    quotes: tuple[str, ...]
    section: str = ""
    bullet: str


class Dropped(Exception):
    """No bullet came of these failures. `lesson` is the teacher's last attempt, if it made one."""

    def __init__(
        self, reason: str, lesson: Lesson | None = None, *, is_malformed: bool = False
    ) -> None:
        super().__init__(reason)
        self.lesson, self.is_malformed = lesson, is_malformed


class _Mendable(Dropped):
    pass


def learn(teacher: Teacher, draft: Draft, served: str, failures: Sequence[Interaction]) -> Lesson:
    """A lesson whose quotes are real and whose bullet passes the quality gates.

    The teacher gets one chance to mend its reply or its bullet, and none to mend a made-up quote.
    """
    data = draft.snapshot.constraints | {
        "playbook": clip(served, PLAYBOOK_CHARS),
        "failures": [as_shown(failure) for failure in failures],
    }
    try:
        lesson = _mended(teacher, draft, data)
    except Dropped as dropped:
        teacher.record.note(FORM, str(dropped) if dropped.is_malformed else "")
        raise
    teacher.record.note(FORM)
    return lesson


def _mended(teacher: Teacher, draft: Draft, data: dict[str, Any]) -> Lesson:
    try:
        return _attempt(teacher, draft, data)
    except _Mendable as first:
        last_try = {"bullet": first.lesson.bullet if first.lesson else "", "fault": str(first)}
        return _attempt(teacher, draft, data | {"your_last_try": last_try})


def _attempt(teacher: Teacher, draft: Draft, data: dict[str, Any]) -> Lesson:
    try:
        lesson = _tidied(teacher.ask(INSTRUCTIONS, FORM, data, Lesson))
    except UnusableReply as error:
        raise _Mendable(f"The teacher's reply was unusable. {error}", is_malformed=True) from error
    if not lesson.quotes:
        raise Dropped(
            "The teacher quoted nothing from the failing runs.", lesson, is_malformed=True
        )
    for quote in lesson.quotes:
        if not _is_quoted_from(quote, data["failures"]):
            reason = f"The quote “{clip(quote, 120)}” is not in the failing runs."
            raise Dropped(reason, lesson, is_malformed=True)
    twin = draft.duplicate_of(lesson.bullet)
    if findings := quality.inspect(lesson.bullet, draft.snapshot.lengths, duplicate_of=twin):
        raise _Mendable(" ".join(map(str, findings)), lesson)
    if draft.snapshot.was_rejected(lesson.bullet):
        raise _Mendable("A reviewer has already rejected this bullet.", lesson)
    return lesson


def _tidied(lesson: Lesson) -> Lesson:
    """On one line each, so that a model's text cannot pose as another bullet or section."""
    return Lesson(
        weakness=clip(one_line(lesson.weakness), 1000),
        quotes=tuple(dict.fromkeys(one_line(quote) for quote in lesson.quotes)),
        section=clip(one_line(lesson.section), 80) or DEFAULT_SECTION,
        bullet=one_line(lesson.bullet),
    )


def _is_quoted_from(quote: str, failures: Sequence[dict[str, Any]]) -> bool:
    """Letter for letter, case included. Only runs of white space may differ."""
    fields = [field for run in failures for field in (*run.values(), *run.get("errors", ()))]
    texts = [one_line(field) for field in fields if isinstance(field, str)]
    if len(quote) < SHORTEST_QUOTE:  # a letter or two occurs anywhere, and shows nothing
        return bool(quote) and quote in texts
    return any(quote in text for text in texts)
