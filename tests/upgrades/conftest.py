"""One database that each release's own code furnished, upgraded in place and from its backup."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.conf import global_settings
from django.core.management import call_command

from playbooks.serving import index
from playbooks.serving.selectors import serving
from tests.support.databases import new_database, url_of, using
from tests.support.desk import PASSWORD, Api
from tests.support.launched import ROOT
from tests.support.model_server import ModelServer, play_parcels
from tests.support.receiver import Receiver

RELEASES = {"format-1": "c6d4d0b04811d40f506513a3d8e509a6a31828a4"}


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True)


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """The commit's files. Only a clone with its whole history has to have them."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("Testing upgrades needs git and a clone.")
    archive = git("archive", RELEASES[request.param])
    if archive.returncode and git("rev-parse", "--is-shallow-repository").stdout == b"true\n":
        pytest.skip("This clone is shallow. Run `git fetch --unshallow` to test upgrades.")
    assert archive.returncode == 0, archive.stderr
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    return folder


def play(request):
    return "" if request.body["model"] == "blank" else play_parcels(request)


@pytest.fixture(scope="module")
def furnished(release, django_db_setup, django_db_blocker):
    """The two upgraded databases, what the release said it stored, and the servers it knew."""
    with django_db_blocker.unblock(), ModelServer(play) as model, Receiver() as receiver:
        databases = {"in place": (name := new_database()), "from a backup": f"{name}_restored"}
        environment = os.environ | {
            "PYTHONPATH": str(release),
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
            "DATABASE_URL": url_of(databases["in place"]),
            "PLAYBOOK_DESK_ALLOWED_HOSTS": "testserver",
            "PLAYBOOK_DESK_PUBLIC_URL": "http://testserver",
            "PLAYBOOK_DESK_ALLOW_PRIVATE_URLS": "1",
        }
        script, backup = Path(__file__).with_name("furnish.py"), release / "backup.zip"
        old = subprocess.run(
            [
                sys.executable,
                "-P",
                script,
                model.url,
                receiver.url,
                backup,
                databases["from a backup"],
            ],
            cwd=release,
            env=environment,
            input=PASSWORD,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert old.returncode == 0, old.stderr
        with using(databases["in place"]):
            call_command("migrate", verbosity=0, skip_checks=True)
        with using(databases["from a backup"]):
            call_command("restore", backup, stdout=io.StringIO())
        yield SimpleNamespace(
            databases=databases, stored=json.loads(old.stdout), model=model, receiver=receiver
        )


@pytest.fixture(params=["in place", "from a backup"])
def stored(request, furnished, word_model, settings):
    """What the release said it stored. The test has its own copy of the upgraded database."""
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    furnished.model.requests.clear()
    furnished.receiver.requests.clear()
    with using(new_database(copy_of=furnished.databases[request.param])):
        yield furnished.stored


@pytest.fixture
def api(stored):
    return Api(stored["token"])


@pytest.fixture(autouse=True)
def own_caches():
    """They go by the ids of rows, which repeat in a second database."""
    caches = (serving._renderings, serving._instructions, serving._hidden, index._indexes)
    for cache in caches:
        cache.clear()
    yield
    for cache in caches:
        cache.clear()
