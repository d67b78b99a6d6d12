"""The engine with scripted models and no database."""

import json
import zlib
from datetime import UTC, datetime

import numpy as np

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example, Split, assign_splits
from playbooks.domain.job_options import JobOptions
from playbooks.domain.ranking import Serving
from playbooks.engine.budget import Budget
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model, Reply
from playbooks.engine.grading import Comparing
from playbooks.engine.metrics import exact_match
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.serving import AnswerFormat, Prompter
from playbooks.engine.teacher import PlaybookSnapshot, Teacher
from playbooks.engine.verified_evolve import VerifiedEvolve
from tests.support import parcels

NOW = datetime(2026, 1, 1, tzinfo=UTC)
TOPICS = list(parcels.TEAMS)


def examples_of(**splits):
    """From `train=[(ticket, team), …]` and its kin."""
    rows = [(Split(split), *row) for split, pairs in splits.items() for row in pairs]
    return [Example(n, {"t": t}, team, split) for n, (split, t, team) in enumerate(rows, 2)]


def parcel_examples():
    return assign_splits(examples_of(train=parcels.ROWS), by_label=True)


def lesson_of(bullet, *quotes):
    return {"weakness": "A weakness.", "quotes": quotes, "section": "routing", "bullet": bullet}


class TopicEmbedder:
    """Texts about one parcel topic are the same vector, and unrelated to all others."""

    name = "topics"

    def embed(self, texts):
        def axis(text):
            known = [index for index, topic in enumerate(TOPICS) if topic in text]
            return known[0] if known else len(TOPICS) + zlib.crc32(text.encode()) % 60

        return np.eye(64, dtype=np.float32)[[axis(text) for text in texts]]


class Scripted(Model):
    """`script` takes a prompt and the run's number, and gives a Reply, its text, or its JSON."""

    identity = "scripted"

    def __init__(self, script):
        self.script, self.prompts = script, []

    def answer(self, prompt, run):
        self.prompts.append(prompt)
        reply = self.script(prompt, run)
        if isinstance(reply, Reply):
            return reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


class Memory:
    """A job's store and observer."""

    def __init__(self):
        self.replies, self.trials = {}, []

    def calls(self, concurrency=1, **budgets):
        return Calls(self, ProgressReporter(self, Budget(**budgets)), concurrency)

    def load(self, role, keys, may_borrow=False):
        return {key: self.replies[key] for key in keys if key in self.replies}

    def save(self, calls):
        self.replies |= {call.key: call.reply for call in calls}

    def tried(self, trial):
        self.trials.append(trial)

    def progressed(self, progress, usage):
        self.progress = progress

    def measured(self, result):
        self.opening = result


class Run:
    """One job. `teacher` takes the JSON that a teacher is sent, and `asked` keeps each."""

    def __init__(
        self,
        examples,
        *,
        engine=VerifiedEvolve,
        student=None,
        teacher=None,
        content=None,
        **options,
    ):
        student = Scripted(student or (lambda p, run: parcels.answer(p.system, p.input)))
        self.asked, self.prompts = [], student.prompts
        memory = options.pop("memory", None) or Memory()

        def teach(prompt, run):
            self.asked.append(json.loads(prompt.input))
            return (teacher or parcels.teach)(self.asked[-1])

        serving = options.pop("serving", Serving())
        labels = options.pop("labels", tuple(sorted({e.expected for e in examples})))
        snapshot = PlaybookSnapshot("support", content or Content(), **options.pop("snapshot", {}))
        more = {"has_own_splits": False} if not options.pop("has_own_splits", True) else {}
        options = JobOptions(**{"concurrency": 1} | options)
        calls = memory.calls(options.concurrency, max_calls=options.max_calls)
        prompter = Prompter("Route it.", AnswerFormat(labels), serving, TopicEmbedder(), NOW)
        rollouts = Rollouts(student, prompter, Comparing(exact_match), calls, options.runs_per_task)
        teacher_model = Teacher(calls, Scripted(teach), "Route it.")
        self.job = engine(snapshot, examples, rollouts, teacher_model, options, **more)
        self.output = self.job.run()
        self.result, self.trials = self.output.result, list(self.output.trials)
        self.usage = calls.budget.usage

    @property
    def content(self):
        return self.job.draft.content
