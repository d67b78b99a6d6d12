"""The engine with scripted models and no database."""

import zlib
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example, Split, assign_splits
from playbooks.domain.jobs import JobOptions
from playbooks.domain.ranking import Serving
from playbooks.engine.contracts import Lesson, Reply
from playbooks.engine.meter import Meter
from playbooks.engine.metrics import exact_match
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.serving import Prompter
from playbooks.engine.verified_evolve import Subject, VerifiedEvolve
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
    return Lesson("A weakness.", quotes, "routing", bullet)


class TopicEmbedder:
    """Texts about one parcel topic are the same vector, and unrelated to all others."""

    name = "topics"

    def embed(self, texts):
        def axis(text):
            known = [index for index, topic in enumerate(TOPICS) if topic in text]
            return known[0] if known else len(TOPICS) + zlib.crc32(text.encode()) % 60

        return np.eye(64, dtype=np.float32)[[axis(text) for text in texts]]


class Run:
    """One verified evolve. It is also the run's student, teacher, store and observer."""

    identity = "scripted"

    def __init__(self, examples, *, student=None, teacher=None, content=None, **options):
        self._student = student or (lambda prompt, run: parcels.answer(prompt.system, prompt.input))
        self._teacher = teacher or self._parcel_teacher
        self.prompts, self.briefs, self.trials, self.outputs = [], [], [], {}
        serving = options.pop("serving", Serving())
        labels = options.pop("labels", tuple(sorted({e.expected for e in examples})))
        subject = Subject("support", content or Content(), **options.pop("subject", {}))
        options = JobOptions(concurrency=1, **options)
        self.meter = Meter(self, options.max_calls)
        prompter = Prompter("Route it.", labels, serving, TopicEmbedder(), NOW)
        rollouts = Rollouts(self, prompter, exact_match, self, self.meter, options.runs_per_task)
        evolve = VerifiedEvolve(subject, examples, rollouts, self, options)
        self.result = evolve.run()
        self.content = evolve.content

    @staticmethod
    def _parcel_teacher(brief):
        reply = parcels.lesson([asdict(failure) for failure in brief.failures])
        return lesson_of(reply["bullet"], *reply["quotes"])

    def answer(self, prompt, run):
        self.prompts.append(prompt)
        return Reply(self._student(prompt, run))

    def teach(self, brief):
        self.briefs.append(brief)
        return self._teacher(brief)

    def load(self, keys):
        return {key: self.outputs[key] for key in keys if key in self.outputs}

    def save(self, replies):
        self.outputs |= {key: reply.output for key, reply in replies.items()}

    def tried(self, trial):
        self.trials.append(trial)

    def progressed(self, progress, usage):
        self.progress = progress

    def measured(self, result):
        self.opening = result
