import gc
import os
import shutil
import sys
from contextlib import suppress

import hypothesis
import pytest
from django.conf import settings
from django.db import connections, transaction

from dashboard.launcher import postgres, postgres_binaries
from dashboard.launcher.servers import JOB_NICENESS
from playbooks.accounts import teams
from playbooks.adapters import remote
from playbooks.adapters.embeddings import embedder
from playbooks.engine import outages
from playbooks.priority import lower_priority
from tests.support import databases
from tests.support.desk import Desk
from tests.support.model_server import ModelServer

pytest_plugins = ["tests.support.words"]
LONGEST = {"test_upgrades", "test_access", "test_backups", "test_any_order_of_writes"}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def keep_to_one_core(tally):
    """Take the next core. A query is quicker when its Postgres need not be woken on another.

    Give way to the browser tests, too, since one worker has to run them all.
    """
    os.setsid()
    lower_priority(JOB_NICENESS)
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        with tally.open("ab", buffering=0) as file, suppress(OSError):  # a sandbox may refuse
            file.write(b".")
            os.sched_setaffinity(0, [cores[file.tell() % len(cores)]])
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_blocker, tmp_path_factory, worker_id):
    """A Postgres of the tests' own, started as the product starts one."""
    shared = tmp_path_factory.getbasetemp()
    if worker_id != "master":
        shared = shared.parent
        keep_to_one_core(shared / "workers")
    with postgres.running(settings.HOME, durable=False):
        settings.DATABASES["default"].update(settings.HOME.database_settings())
        settings.DATABASES["default"]["TEST"]["TEMPLATE"] = databases.MIGRATED
        with django_db_blocker.unblock():
            databases.migrate_once(shared)
        yield
        connections.close_all()


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run in full what is else sampled")


@pytest.fixture
def thorough(pytestconfig):
    return pytestconfig.getoption("thorough")


def pytest_xdist_setupnodes():
    postgres_binaries.locate(settings.HOME, None)  # or the workers would all install it at once


def pytest_itemcollected(item):
    """One worker starts the product for all that need it, and one sets up each module."""
    group = "product" if "product" in item.fixturenames else item.module.__name__
    item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left to finish one alone.

    Among them, those that count on `builtin` as the default go before any adds a connection.
    """
    items.sort(key=lambda item: not item.get_closest_marker("before_connections"))
    items.sort(key=lambda item: not ("product" in item.fixturenames or item.path.stem in LONGEST))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every imported module


def pytest_unconfigure():
    shutil.rmtree(settings.HOME.path, ignore_errors=True)


@pytest.fixture
def desk(db):
    """The team `acme`, with an empty playbook `support`."""
    return Desk(teams.team_create(slug="acme"))


@pytest.fixture(scope="module")
def module_desk(django_db_setup, django_db_blocker):
    """A `desk` that is furnished once for a module. What each test writes is still rolled back."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield Desk(teams.team_create(slug="acme"))
        transaction.set_rollback(True)


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def api(desk):
    return desk.api()


@pytest.fixture
def admin(desk):
    return desk.browser("admin")


@pytest.fixture
def dataset(desk, model_server):
    desk.connect(model_server)
    return desk.dataset()


@pytest.fixture(scope="module")
def no_model_sockets():
    """For modules that make thousands of calls, and test what is done with the replies."""
    real, servers = remote.Transport, ModelServer.by_url

    def transport(url):
        return servers[url].in_memory() if url in servers else real(url)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(remote, "Transport", transport)
        yield


@pytest.fixture(scope="session")
def embedding_model():
    """Downloaded, as a worker would have by now: a page never waits for that."""
    embedder().embed(["text"])


@pytest.fixture
def short_waits(monkeypatch):
    """As many probes and retries as ever in an outage, with no time between them."""
    monkeypatch.setattr(outages, "PROBE_WAITS", [0 for _ in outages.PROBE_WAITS])
    monkeypatch.setattr(outages, "FIRST_BACKOFF", 0)
