"""One verified evolve on a world, by the real engine, with no database and no threads."""

import gc
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.worlds import teacher as teaching
from benchmarks.worlds.world import ScriptedJudge, ScriptedStudent, TaskKind, World
from playbooks.domain.bullets import Content
from playbooks.domain.calls import ModelRole
from playbooks.domain.examples import Split, labels_of
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, Outcome
from playbooks.domain.ranking import Serving
from playbooks.domain.rendering import render
from playbooks.engine import grading, metrics
from playbooks.engine.budget import Budget
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model, Reply, Request, Unrecorded
from playbooks.engine.metrics import Grade
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.serving import AnswerFormat, Prompter
from playbooks.engine.teacher import PlaybookSnapshot, Teacher
from playbooks.engine.verified_evolve import VerifiedEvolve

INSTRUCTION = "Say who handles the message."


def tune_process() -> None:
    """Collect garbage less often, as a simulated job makes millions of small objects."""
    gc.set_threshold(200_000, 50, 50)


@dataclass(frozen=True)
class Simulated:
    output: JobOutput
    score: float  # the true one, of the playbook that the proposal leaves
    student_calls: int
    teacher: teaching.ScriptedTeacher

    @property
    def kept(self) -> set[str]:
        return {trial.content for trial in self.output.trials if trial.outcome is Outcome.KEPT}


class _InlineCalls(Calls):
    """As a job's calls: an equal request is answered once. Threads would only slow this down."""

    def __init__(self) -> None:
        super().__init__(Unrecorded(), ProgressReporter(Unrecorded(), Budget()))
        self._known: dict[tuple[str, str, int], Reply] = {}

    def ask(
        self, role: ModelRole, model: Model, requests: Sequence[Request], **_: Any
    ) -> list[Reply]:
        known, replies = self._known, []
        for prompt, run in requests:
            if (key := (prompt.system, prompt.input, run)) not in known:
                known[key] = model.answer(prompt, run)
            replies.append(known[key])
        return replies


class _Remembering:
    """Grades each pair of an expected answer and a reply once, which is all that matters here."""

    def __init__(self, grader: grading.Grader) -> None:
        self._grader, self.calls_each = grader, grader.calls_each
        self._grades: dict[tuple[str, str], Grade] = {}

    def grade(self, batch: Sequence[grading.Submission]) -> list[Grade]:
        keys = [(item.example.expected, item.output) for item in batch]
        new = {key: item for key, item in zip(keys, batch, strict=True) if key not in self._grades}
        self._grades.update(zip(new, self._grader.grade(list(new.values())), strict=True))
        return [self._grades[key] for key in keys]


class _CueEmbedder:
    """Messages with the same cue are the same vector."""

    name = "cues"

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        axes = [zlib.crc32(text.split()[4].encode()) % 256 for text in texts]
        return np.eye(256, dtype=np.float32)[axes]


def rollouts_of(world: World, student: ScriptedStudent) -> Rollouts:
    calls = _InlineCalls()
    task, examples = world.spec.task, world.examples
    labels = labels_of(examples) if task is TaskKind.LABELS else []
    form = AnswerFormat.of(
        labels, [example for example in examples if example.split is Split.TRAIN]
    )
    graders: dict[TaskKind, grading.Grader] = {
        TaskKind.LABELS: grading.Comparing(metrics.exact_match),
        TaskKind.JSON: grading.Comparing(metrics.json_fields),
        TaskKind.TEXT: grading.Judge(calls, ScriptedJudge(world)),
    }
    prompter = Prompter(INSTRUCTION, form, Serving(), _CueEmbedder(), datetime.now(UTC))
    return Rollouts(student, prompter, _Remembering(graders[task]), calls, passes_at=Fraction(1))


def simulate(
    world: World,
    teacher_of: Callable[[World], teaching.ScriptedTeacher] = teaching.ScriptedTeacher,
    **options: Any,
) -> Simulated:
    student, teacher = ScriptedStudent(world), teacher_of(world)
    rollouts = rollouts_of(world, student)
    job = VerifiedEvolve(
        PlaybookSnapshot("world", Content()),
        world.examples,
        rollouts,
        Teacher(rollouts.calls, teacher, INSTRUCTION),
        JobOptions(**options),
        has_own_splits=False,
    )
    output = job.run()
    return Simulated(output, world.true_score(render(job.draft.content)), student.calls, teacher)


def pasted_score(world: World) -> float:
    """The true score of pasting the train rows into the teacher once."""
    train = [example for example in world.examples if example.split is Split.TRAIN]
    rows = [{"input": example.input_text, "expected": example.expected} for example in train]
    return world.true_score(teaching.paste(world, rows))
