"""A pytest plugin for `old_client`: the server's attributes under the names that its tests use."""

from operator import attrgetter

import pytest

from playbooks.jobs import client_jobs
from playbooks.models import ClientSession, Job
from playbooks.programs import client_sessions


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
