"""The registry of job kinds, and what each kind decides for itself."""

import re
from pathlib import Path

import pytest

from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.estimates import CallPlan
from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop, Trial
from playbooks.engine.results import scores
from playbooks.jobs.client_jobs import client_job_start
from playbooks.jobs.kinds import KINDS, inputs_shown_for, job_kind
from playbooks.jobs.kinds.base import FormLayout, JobKind
from playbooks.jobs.runner import job_run
from playbooks.models import Job, Operation
from playbooks.review.decisions import op_accept, op_reword
from tests.support import parcels

pytestmark = pytest.mark.usefixtures("no_model_sockets")

ROOT = Path(__file__).resolve().parents[2]
WET, LATE = parcels.rule("wet", "freight"), parcels.rule("late", "tracking")


class SpotCheck(JobKind):
    name = "spot_check"
    template = "spot_check.html"
    form = FormLayout("Scores five examples.", plain=("concurrency",), advanced=())

    def defaults(self, config):
        return {"concurrency": 2}

    def plan(self, options, size):
        return CallPlan(answers=5)

    def run(self, context):
        content, examples = context.snapshot().content, context.examples()[:5]
        before = scores(context.rollouts().run(content, examples))
        evidence = Evidence(verdict=Verdict.UNVERIFIED)
        trial = Trial(
            number=1, outcome=Outcome.KEPT, reason="", section="a", content=WET, evidence=evidence
        )
        return JobOutput(JobResult(before=before, stop=Stop.FINISHED, summary="Spotted."), (trial,))


@pytest.fixture
def spot_check(settings, tmp_path):
    (tmp_path / "spot_check.html").write_text(
        '{% extends "jobs/_job.html" %}{% block findings %}Five were enough.{% endblock %}'
    )
    (engine,) = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [*engine["DIRS"], tmp_path]}]
    KINDS.append(SpotCheck())
    yield
    KINDS.pop()


def train_keys(dataset):
    return {row.as_value().input_key for row in dataset.examples.filter(split="train")}


@pytest.mark.usefixtures("spot_check")
def test_a_new_kind_takes_one_class_one_template_and_one_line(desk, dataset, model_server):
    api, browser = desk.api(), desk.browser()
    body = {"kind": "spot_check", "dataset": "parcels"}
    assert api.post("/playbooks/support/jobs/estimate", body).json()["calls"] == {"student": 5}
    form = browser.get("/t/acme/playbooks/support/jobs/?kind=spot_check")
    assert "Scores five examples." in form.text

    started = api.post("/playbooks/support/jobs", body).json()
    job_run(started["id"])
    ended = api.get(f"/jobs/{started['id']}").json()
    assert (ended["kind"], ended["status"]) == ("spot_check", "succeeded")
    assert (ended["options"]["concurrency"], len(model_server.requests)) == (2, 5)
    assert [op.content for op in desk.ops()] == [WET]
    page = browser.get(f"/t/acme/jobs/{started['id']}/").text
    assert all(text in page for text in ("Spotted.", "Five were enough.", "Review the change"))
    assert "Spot check on parcels" in browser.get("/t/acme/").text


def test_an_unknown_kind_is_refused_and_a_stored_one_fails_without_a_call(
    desk, dataset, model_server
):
    for kind in ("guess", "update"):
        with pytest.raises(Invalid, match=f"no job kind “{kind}”"):
            desk.start(dataset, kind)
    posted = {"kind": "guess", "dataset": "parcels"}
    assert "no job kind" in desk.browser().post("/t/acme/playbooks/support/jobs/", posted).text
    assert not Job.objects.exists()

    job = desk.start(dataset)
    Job.objects.update(kind="guess")
    job_run(job.pk)
    job.refresh_from_db()
    assert (job.status, model_server.requests) == ("failed", [])
    assert "no job kind “guess”" in job.error


def test_nothing_outside_the_registry_compares_a_jobs_kind_with_a_name():
    names = "|".join(kind.name for kind in KINDS)
    switch = re.compile(
        rf"""kind(\.name)? (==|!=|in|not in) [(\[]?(["']({names})["']|\w+Kind\.name)"""
    )
    files = [*(ROOT / "templates").rglob("*.html")]
    files += [path for name in ("playbooks", "dashboard") for path in (ROOT / name).rglob("*.py")]
    assert [path.name for path in files if switch.search(path.read_text())] == []


def test_a_client_run_job_meets_the_checks_of_its_kind(desk, dataset):
    with pytest.raises(Invalid, match="no section to keep to"):
        client_job_start(
            actor=desk.operator,
            playbook=desk.playbook,
            examples=dataset,
            function="route",
            kind="evolve",
            options={"allow_dynamic_sections": False},
        )
    assert not Job.objects.exists()


@pytest.mark.usefixtures("spot_check")
def test_the_estimate_route_uses_the_kinds_defaults(desk, dataset, monkeypatch):
    monkeypatch.setattr(SpotCheck, "defaults", lambda self, config: {"runs_per_task": 3})
    body = {"kind": "spot_check", "dataset": "parcels"}
    assert desk.api().post("/playbooks/support/jobs/estimate", body).json()["total"] == 15


def test_no_preset_allows_fewer_changes_than_the_default():
    usual = JobOptions()
    presets = job_kind("verified_evolve").presets
    quick, thorough = (JobOptions.parse(presets[name]) for name in ("quick", "thorough"))
    assert (quick.max_rounds, quick.max_proposals) == (1, usual.max_proposals)
    assert thorough.max_proposals >= usual.max_proposals == 32
    assert thorough.max_rounds > usual.max_rounds
    assert thorough.runs_per_task > usual.runs_per_task


def test_a_tidy_op_was_exposed_to_all_of_train(desk, dataset):
    desk.add(parcels.rule("hello", "freight"))
    desk.run(dataset, "tidy")
    (removal,) = desk.ops()
    assert inputs_shown_for([removal.pk]) >= train_keys(dataset)
    desk.run(dataset, "verify", ops=[removal.pk])
    evidence = desk.ops()[0].evidence
    held_out = dataset.examples.filter(split="validation", expected="general").count()
    assert evidence.fixed <= held_out < evidence.shown_fixed


def test_an_op_was_exposed_to_what_its_teacher_and_its_editors_saw(desk, dataset):
    job = desk.run(dataset, max_proposals=1)
    (op,) = desk.ops()
    taught = {key for row in job.trials.all() for key in row.record.shown}
    assert inputs_shown_for([op.pk]) == taught != set()
    Operation.objects.update(exposed=["seen on the review screen"])
    assert inputs_shown_for([op.pk]) == taught | {"seen on the review screen"}


def test_verify_is_told_of_the_evidence_from_before_a_rewording(desk, dataset):
    op = desk.propose("ADD", content=WET)
    first = desk.run(dataset, "verify", ops=[op.pk])
    assert first.input.earlier == ()
    op_reword(actor=desk.reviewer, op=desk.ops()[0], content=f"{WET} Always.")
    (earlier,) = desk.start(dataset, "verify", ops=[op.pk]).input.earlier
    assert (earlier.assumed.job, earlier.fixed, earlier.cases) == (first.pk, 32, ())


def test_of_two_verify_jobs_at_once_the_first_to_end_counts(desk, dataset):
    op = desk.propose("ADD", content=WET)
    slow = desk.start(dataset, "verify", ops=[op.pk])
    quick = desk.run(dataset, "verify", ops=[op.pk])
    job_run(slow.pk)
    slow.refresh_from_db()
    assert desk.ops()[0].evidence.assumed.job == quick.pk
    assert f"keeps its evidence: {op}." in slow.result.summary


def test_accepted_ops_are_verified_together_on_the_revision_before_the_first(desk, dataset):
    desk.add("Answer in one word, in lower case.")
    wet, late, waiting = (
        desk.propose("ADD", content=text) for text in (WET, LATE, "Be brief in every answer.")
    )
    for op in (late, wet):
        op_accept(actor=desk.reviewer, op=op)
    job = desk.run(dataset, "verify", ops=[wet.pk, late.pk])
    evidence = desk.ops()[0].evidence
    assert (job.revision, evidence.fixed, evidence.assumed.together) == (2, 56, (wet.pk, late.pk))
    with pytest.raises(Invalid, match=f"{waiting} is not"):
        desk.start(dataset, "verify", ops=[wet.pk, waiting.pk])


def test_accepted_ops_that_build_on_each_other_are_not_verified_together(desk, dataset):
    added = op_accept(actor=desk.reviewer, op=desk.propose("ADD", content=WET))
    reworded = desk.propose("UPDATE", desk.bullets()[0], content=LATE)
    op_accept(actor=desk.reviewer, op=reworded)
    with pytest.raises(Conflict, match=f"together on revision 1: {reworded} is about"):
        desk.start(dataset, "verify", ops=[added.pk, reworded.pk])
    assert desk.run(dataset, "verify", ops=[reworded.pk]).revision == 2
