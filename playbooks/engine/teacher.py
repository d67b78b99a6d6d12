"""Putting a question to the teacher, and what every such question holds."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from playbooks.domain.bullets import Content, fingerprint
from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.evidence import Assumptions
from playbooks.domain.job_options import Interaction
from playbooks.domain.programs import BUILTIN
from playbooks.domain.quality import Lengths
from playbooks.domain.text import clip, counted
from playbooks.engine import replies
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model, Reply, ResponseFormat
from playbooks.engine.excerpts import both_ends
from playbooks.engine.replies import Shape
from playbooks.engine.results import Result

FIELD_CHARS = 2000
MISSES_IN_A_ROW = 5
PLAYBOOK_CHARS = 24_000
REJECTIONS_SHOWN = 10
SIGNALS_SHOWN = 12
TERSE_CHARS, TERSE_ITEMS = 400, 4


@dataclass(frozen=True)
class Rejection:
    content: str
    reason: str


@dataclass(frozen=True)
class PlaybookSnapshot:
    """The playbook to work on, as it stood when the job began."""

    slug: str
    content: Content
    used_ids: Collection[str] = ()
    lengths: Lengths = Lengths()  # noqa: RUF009 (frozen)
    rejections: tuple[Rejection, ...] = ()
    assumed: Assumptions = Assumptions()  # noqa: RUF009 (frozen)
    waiting: tuple[str, ...] = ()  # for an update: the latest new bullets that wait for review

    def was_rejected(self, text: str) -> bool:
        key = fingerprint(text)
        return any(fingerprint(rejection.content) == key for rejection in self.rejections)

    @property
    def constraints(self) -> dict[str, Any]:
        return {
            "bullet_length": {"shortest": self.lengths.shortest, "longest": self.lengths.longest},
            "rejected_by_reviewers": [
                {"bullet": clip(rejection.content, FIELD_CHARS), "reason": rejection.reason}
                for rejection in self.rejections[:REJECTIONS_SHOWN]
            ],
        }


class ReplyLog:
    """Counts how often the teacher's reply was unusable, even after its one repair."""

    def __init__(self) -> None:
        self._asked: Counter[str] = Counter()  # each by the kind of question
        self._missed: Counter[str] = Counter()
        self._in_a_row: Counter[str] = Counter()
        self._fault = ""

    def note(self, wanted: ResponseFormat, fault: str = "") -> None:
        self._asked[wanted.name] += 1
        self._missed[wanted.name] += bool(fault)
        self._in_a_row[wanted.name] = self._in_a_row[wanted.name] + 1 if fault else 0
        self._fault = fault or self._fault

    @property
    def keeps_failing(self) -> bool:
        return max(self._in_a_row.values(), default=0) >= MISSES_IN_A_ROW

    @property
    def warning(self) -> str:
        """Sentences to end a summary with, if the teacher is why little came of the job."""
        worst = max(self._asked, key=lambda name: self._missed[name], default="")
        missed, asked = self._missed[worst], self._asked[worst]
        if self.keeps_failing:
            said = (
                f"It stopped, as the teacher gave no usable reply {MISSES_IN_A_ROW} times running."
            )
        elif missed * 2 > asked:
            said = f"The teacher gave no usable {worst} in {missed:,} of {counted(asked, 'turn')}."
        else:
            return ""
        remedy = "Choose a stronger teacher."
        if Fault.CUT_OFF.described in self._fault or Fault.NO_ANSWER.described in self._fault:
            remedy = "Raise its limit on a reply's tokens, or choose a stronger teacher."
        elif Fault.TOO_LONG.described in self._fault:
            remedy = "Choose a teacher with a larger window."
        return f" {said} The last fault: {self._fault} {remedy}"


class Teacher:
    def __init__(self, calls: Calls, model: Model, task: str) -> None:
        self.record = ReplyLog()
        self._calls, self._model, self._task = calls, model, task
        self._is_terse = False

    @property
    def is_builtin(self) -> bool:
        return self._model.identity == BUILTIN

    def ask(
        self, instructions: str, wanted: ResponseFormat, data: Mapping[str, Any], shape: type[Shape]
    ) -> Shape:
        """Ask, and parse the reply, or raise UnusableReply. Once too long, prompts are cut."""
        reply = self._reply(instructions, wanted, data)
        if reply.fault is Fault.TOO_LONG and not self._is_terse:
            self._is_terse = True
            reply = self._reply(instructions, wanted, data)
        return replies.parse(reply, shape)

    def ask_whole(
        self, instructions: str, wanted: ResponseFormat, data: Mapping[str, Any]
    ) -> Reply:
        """Ask without cutting the prompt, and return the reply as it came."""
        prompt = replies.data_prompt(instructions, wanted, {"task": self._task, **data})
        return self._calls.ask(ModelRole.TEACHER, self._model, [(prompt, 0)])[0]

    def _reply(self, instructions: str, wanted: ResponseFormat, data: Mapping[str, Any]) -> Reply:
        data = {"task": self._task, **data}
        return self.ask_whole(instructions, wanted, _terse(data) if self._is_terse else data)


def _terse(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _terse(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_terse(inner) for inner in value[:TERSE_ITEMS]]
    return both_ends(value, TERSE_CHARS) if isinstance(value, str) else value


def interaction_of(result: Result) -> Interaction:
    """Return the example's worst run."""
    reply, grade = result.worst.reply, result.worst.grade
    return Interaction(
        input=result.example.input_text,
        expected=result.example.expected,
        output=reply.output,
        score=float(grade.score),
        feedback=grade.note,
        signals=reply.signals,
        trace=reply.trace,
        bullet_ids=result.bullet_ids,
    )


def as_shown(run: Interaction) -> dict[str, Any]:
    """Return a run as the teacher sees it: cut to size, and without empty fields."""
    known = {
        "expected": both_ends(run.expected, FIELD_CHARS),
        "feedback": clip(run.feedback, FIELD_CHARS),
        "errors": [clip(str(signal), FIELD_CHARS // 4) for signal in run.signals[:SIGNALS_SHOWN]],
        "trace": clip(run.trace, FIELD_CHARS),
    }
    return {
        "input": both_ends(run.input, FIELD_CHARS),
        "output": both_ends(run.output, FIELD_CHARS),
        **({} if run.score is None else {"score": round(run.score, 2)}),
        **{name: value for name, value in known.items() if value},
    }
