"""The pytest plugin that fits the tests in `old_client` to today's server."""

from operator import attrgetter

import pytest

from playbooks.jobs import client_jobs
from playbooks.models import ClientSession, Job
from playbooks.programs import client_sessions

COUNTS_TRIALS = "test_a_job_that_is_stopped_in_each_way_resumes_to_the_same_end"
ONE_TRIAL = pytest.mark.xfail(
    reason="It expects a stopped job to have no trial. A job in rounds has stored its draft.",
    # The second is its fixture's, which finds the tasks that the rest of the test would clear.
    raises=pytest.RaisesExc(AssertionError, match=r"'failed', 1\) == \('failed', 0|Errand\."),
    strict=True,
)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Run the test that counts trials with the release's loop too, where it must pass whole."""
    if metafunc.function.__name__ == COUNTS_TRIALS:
        loops = [pytest.param(None, id="in rounds", marks=ONE_TRIAL)]
        loops += [pytest.param(1, id="one by one")]
        metafunc.parametrize("proposals_per_round", loops, indirect=True)


@pytest.fixture(autouse=True)
def proposals_per_round(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    if count := getattr(request, "param", None):
        monkeypatch.setitem(request.module.OPTIONS, "proposals_per_round", count)


@pytest.fixture(autouse=True)
def old_names(monkeypatch: pytest.MonkeyPatch) -> None:
    for owner, name, value in (
        (Job, "assignment", property(attrgetter("input"))),
        (Job, "mailbox", property(attrgetter("session"))),
        (ClientSession, "errands", property(attrgetter("tasks"))),
        (client_jobs, "errands_exchange", client_jobs.tasks_exchange),
        (client_sessions, "errands_prune", client_sessions.tasks_prune),
    ):
        monkeypatch.setattr(owner, name, value, raising=False)
