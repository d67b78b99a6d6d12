"""Asking the teacher for a lesson, and trusting nothing about it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from playbooks.domain import quality
from playbooks.domain.bullets import fingerprint
from playbooks.domain.text import clip, one_line
from playbooks.engine.contracts import Brief, Failure, Lesson, Teacher, UnusableReply
from playbooks.engine.meter import Meter

DEFAULT_SECTION = "lessons"
SHORTEST_QUOTE = 3


class Dropped(Exception):
    """No bullet came of this brief. `lesson` is the teacher's last attempt, if it made one."""

    def __init__(self, reason: str, lesson: Lesson | None = None) -> None:
        super().__init__(reason)
        self.lesson = lesson


def learn(teacher: Teacher, brief: Brief, live: Mapping[str, str], meter: Meter) -> Lesson:
    """A lesson whose quotes are real and whose bullet passes the quality gates.

    `live` maps the fingerprints of the playbook's bullets to their ids. The teacher gets one
    chance to mend its reply or its bullet, and none to mend a quote that it made up.
    """
    try:
        return _attempt(teacher, brief, live, meter)
    except _Mendable as first:
        earlier = first.lesson.content if first.lesson else ""
        second = replace(brief, earlier_bullet=earlier, fault=str(first))
        return _attempt(teacher, second, live, meter)


class _Mendable(Dropped):
    pass


def _attempt(teacher: Teacher, brief: Brief, live: Mapping[str, str], meter: Meter) -> Lesson:
    meter.ensure(1)
    meter.teacher_calls += 1
    try:
        lesson = _tidied(teacher.teach(brief))
    except UnusableReply as error:
        raise _Mendable(f"The teacher's reply was unusable: {error}") from error
    if not lesson.quotes:
        raise Dropped("The teacher quoted nothing from the failing runs.", lesson)
    for quote in lesson.quotes:
        if not _is_quoted_from(quote, brief.failures):
            raise Dropped(f"The quote “{clip(quote, 120)}” is not in the failing runs.", lesson)
    mark = fingerprint(lesson.content)
    if findings := quality.inspect(lesson.content, brief.lengths, duplicate_of=live.get(mark)):
        raise _Mendable(" ".join(map(str, findings)), lesson)
    if any(fingerprint(rejection.content) == mark for rejection in brief.rejections):
        raise _Mendable("A reviewer has already rejected this bullet.", lesson)
    return lesson


def _tidied(lesson: Lesson) -> Lesson:
    """On one line each, so that a model's text cannot pose as another bullet or section."""
    return Lesson(
        weakness=clip(one_line(lesson.weakness), 1000),
        quotes=tuple(dict.fromkeys(one_line(quote) for quote in lesson.quotes)),
        section=clip(one_line(lesson.section), 80) or DEFAULT_SECTION,
        content=one_line(lesson.content),
    )


def _is_quoted_from(quote: str, failures: Sequence[Failure]) -> bool:
    """Letter for letter, case included. Only runs of white space may differ."""
    texts = [one_line(text) for f in failures for text in (f.input, f.output, f.expected)]
    if len(quote) < SHORTEST_QUOTE:  # a letter or two occurs anywhere, and shows nothing
        return bool(quote) and quote in texts
    return any(quote in text for text in texts)
