"""Whole jobs against a provider that answers badly once in twenty times."""

import itertools

import pytest

from playbooks.domain.calls import Fault
from playbooks.jobs.lifecycle import job_resume
from playbooks.jobs.runner import job_run
from tests.support import parcels
from tests.support.forms import words
from tests.support.model_server import play_parcels
from tests.support.provider_replies import CASES, error

pytestmark = pytest.mark.usefixtures("short_waits", "no_model_sockets")

ROWS = parcels.ROWS[::2]
CSV = "ticket,label\n" + "".join(f"{ticket},{team}\n" for ticket, team in ROWS)
BAD = [ticket for ticket, _ in ROWS[::20]]


def outcome(job):
    assert job.status == "succeeded", job.error
    ops = sorted(job.proposal.operations.values_list("content", flat=True))
    return sum(score.points for _, score in job.result.after if score), ops


@pytest.fixture
def dataset(desk, model_server, settings):
    settings.MODEL_RETRIES = 10
    desk.connect(model_server)
    return desk.dataset(CSV)


def test_passing_faults_in_one_call_of_twenty_change_no_score_and_no_op(
    desk, model_server, dataset
):
    healthy = desk.run(dataset, seed=1)
    passing = [c for c in CASES if not c.final and c.fault in (None, Fault.REJECTED)]
    count, met, excluded_ids = itertools.count(), [], set()

    def script(request):
        if next(count) % 20 or request.text in excluded_ids:
            return play_parcels(request)
        excluded_ids.add(request.text)
        met.append(case := passing[len(met) % len(passing)])
        return case.response

    model_server.script = script
    flaky = desk.run(dataset, seed=1, fresh=True)
    assert {case.name for case in met} == {case.name for case in passing}
    assert (outcome(flaky), flaky.result.before) == (outcome(healthy), healthy.result.before)


@pytest.mark.parametrize("case", [case for case in CASES if case.fault], ids=str)
def test_one_input_in_twenty_that_is_refused_costs_only_its_own_point(
    desk, model_server, dataset, case
):
    """As a real filter does, it refuses the teacher too, if that is shown the input."""
    model_server.script = lambda request: (
        case.response if any(bad in request.text for bad in BAD) else play_parcels(request)
    )
    job = desk.run(dataset, seed=1)
    rules = sorted(parcels.rule(t, team) for t, team in parcels.TEAMS.items() if team != "general")
    assert outcome(job) == (len(ROWS) - len(BAD), rules)
    page = words(desk.job_page(job))
    assert case.fault.described in page
    if case.fault is not Fault.TOO_LONG:
        assert all(f"“{bad}”" in page for bad in BAD)


def test_many_rejected_inputs_fail_the_job_and_resume_asks_for_them_again(
    desk, model_server, dataset
):
    rejection = error(400, "Upstream is confused.")
    model_server.script = lambda r: rejection if r.user.startswith("late") else play_parcels(r)
    job = desk.run(dataset, "evaluate")
    assert job.status == "failed"
    assert "Upstream is confused. That happened for 15 of 55 inputs" in job.error
    model_server.script = play_parcels
    job_resume(actor=desk.operator, job=job)
    job_run(job.pk)
    job.refresh_from_db()
    assert (job.status, job.model_calls.exclude(fault="").count()) == ("succeeded", 0)
