import pytest
from playbook_desk_client import Playbook

from playbooks.accounts import teams
from playbooks.domain.roles import Role
from tests.support.served import Served


@pytest.fixture
def served(desk, monkeypatch):
    """The environment names the server, and an editor's token."""
    with Served() as server:
        monkeypatch.setenv("PLAYBOOK_DESK_URL", server.url)
        token = teams.token_create(actor=desk.operator, role=Role.EDITOR)[1]
        monkeypatch.setenv("PLAYBOOK_DESK_TOKEN", token)
        yield server


@pytest.fixture
def connect(served):
    """Makes clients of the playbook `support`, and closes them afterwards."""
    made = []

    def make(**options):
        made.append(Playbook("support", **options))
        return made[-1]

    yield make
    for playbook in made:
        playbook.close()
