"""Reuse and early stopping save calls, and change no decision."""

import random
import time
import zlib

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from playbooks.domain.estimates import JobSize, most_calls
from playbooks.domain.job_options import JobOptions
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.engine.evolve import Evolve
from playbooks.engine.verified_evolve import VerifiedEvolve
from playbooks.jobs.kinds import job_kind
from tests.support import parcels
from tests.support.engine import Memory, Run, lesson_of, parcel_examples


class Forgetful(Memory):
    def load(self, role, keys, may_borrow=False):
        return {}


def erratic(seed, error_rate):
    """A deterministic student whose mistakes move with every change of its prompt."""

    def student(prompt, run):
        chance = random.Random(zlib.crc32(f"{seed}{prompt.system}{prompt.input}{run}".encode()))
        if chance.random() < error_rate:
            return chance.choice(list(parcels.TEAMS.values()))
        return parcels.answer(prompt.system, prompt.input)

    return student


def fickle(seed):
    """A teacher whose rules are right, too wide, too narrow or wrong."""

    def teacher(data):
        first = data["failures"][0]
        chance = random.Random(f"{seed}{first}")
        cue = chance.choice([first["input"].split()[0]] * 2 + ["parcel", "#00", "l"])
        return lesson_of(parcels.rule(cue, first["expected"]), first["input"])

    return teacher


def decisions(run):
    return [
        (trial.content, trial.outcome, trial.evidence if trial.outcome == "kept" else None)
        for trial in run.trials
    ]


@settings(max_examples=8, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1000),
    error_rate=st.sampled_from([0, 0.05, 0.3]),
    mode=st.sampled_from(ServingMode),
    runs=st.integers(1, 2),
    epsilon=st.sampled_from([None, 0, 0.01, 0.1]),
)
def test_reuse_and_early_stopping_change_no_decision(seed, error_rate, mode, runs, epsilon):
    examples = parcel_examples()
    job = {"student": erratic(seed, error_rate), "teacher": fickle(seed), "serving": Serving(mode)}
    job |= {"runs_per_task": runs, "epsilon": epsilon, "proposals_per_round": 1, "max_proposals": 4}
    plain = Run(examples, memory=Forgetful(), stop_early=False, **job)
    thrifty = Run(examples, **job)
    assert decisions(thrifty) == decisions(plain)
    assert thrifty.result == plain.result
    assert thrifty.usage.student_calls <= plain.usage.student_calls


def test_a_bullet_that_fixes_nothing_costs_only_the_failing_train_examples():
    def teacher(data):
        return lesson_of("Read the whole ticket first.", data["failures"][0]["input"])

    run = Run(parcel_examples(), teacher=teacher, max_proposals=1)
    evidence = run.trials[0].evidence
    assert (run.usage.student_calls, run.usage.skipped, evidence.unrun) == (110 + 54, 34, 34)
    assert "34 examples did not need running" in evidence.refusal


def test_the_order_of_replies_changes_nothing():
    steady = erratic(1, 0.1)

    def jittery(prompt, run):
        time.sleep(random.random() / 1000)
        return steady(prompt, run)

    one = Run(parcel_examples(), student=steady, teacher=fickle(1))
    many = Run(parcel_examples(), student=jittery, teacher=fickle(1), concurrency=16)
    assert (many.trials, many.result, many.usage) == (one.trials, one.result, one.usage)


def test_no_job_passes_its_estimate_even_when_every_reply_needs_repair():
    size = JobSize(train=66, validation=22, test=22)
    for kind, engine in (("verified_evolve", VerifiedEvolve), ("evolve", Evolve)):
        options = {"max_proposals": 3, "max_epochs": 2, "runs_per_task": 2}
        parsed = JobOptions(**options)
        most = most_calls(job_kind(kind).plan(parsed, size), parsed, judged=False)
        for teacher in (parcels.teach, lambda data: "no JSON"):
            usage = Run(parcel_examples(), engine=engine, teacher=teacher, **options).usage
            assert usage.student_calls <= most["student"]
            assert 0 < usage.teacher_calls <= most["teacher"]
