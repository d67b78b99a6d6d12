"""What a release stored opens whole in today's code. Add each release's commit to RELEASES."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import global_settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.test import Client

from playbooks.jobs.runner import job_run
from playbooks.models import BulletRow, Program
from playbooks.serving import index
from playbooks.serving.selectors import serving
from tests.support.databases import new_database, url_of, using
from tests.support.desk import PASSWORD, Api
from tests.support.launched import ROOT

RELEASES = {"before-0.1": "c6d4d0b04811d40f506513a3d8e509a6a31828a4"}


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True)


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    """The commit's files. Only a clone with its whole history has to have them."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("Testing upgrades needs git and a clone.")
    archive = git("archive", RELEASES[request.param])
    if archive.returncode and git("rev-parse", "--is-shallow-repository").stdout == b"true\n":
        pytest.skip("This clone is shallow. Run `git fetch --unshallow` to test upgrades.")
    assert archive.returncode == 0, archive.stderr
    subprocess.run(["tar", "-xC", tmp_path], input=archive.stdout, check=True)
    return tmp_path


def as_known_then(now, then):
    """Fields may be added to an answer, so those are left out."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [*map(as_known_then, now, then)]
    return now


def test_no_released_migration_was_edited(release):
    migrations = list(release.glob("playbooks/migrations/0*.py"))
    assert migrations
    for old in migrations:
        assert (ROOT / old.relative_to(release)).read_text() == old.read_text(), old.name


@pytest.fixture(autouse=True)
def own_caches():
    """They go by the ids of rows, which repeat in a second database."""
    caches = (serving._renderings, serving._instructions, serving._hidden, index._indexes)
    for cache in caches:
        cache.clear()
    yield
    for cache in caches:
        cache.clear()


def test_a_releases_data_migrates_whole(
    release, model_server, word_model, django_db_setup, django_db_blocker, settings
):
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    with django_db_blocker.unblock(), using(database := new_database()):
        environment = os.environ | {
            "PYTHONPATH": str(release),
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
            "DATABASE_URL": url_of(database),
            "PLAYBOOK_DESK_ALLOWED_HOSTS": "testserver",
            "PLAYBOOK_DESK_PUBLIC_URL": "http://testserver",
            "PLAYBOOK_DESK_ALLOW_PRIVATE_URLS": "1",
            "XDG_CACHE_HOME": str(release / "cache"),  # no embedding model, which is slow to load
        }
        script = [sys.executable, "-P", Path(__file__).with_name("furnish.py"), model_server.url]
        old = subprocess.run(
            script, cwd=release, env=environment, input=PASSWORD, capture_output=True, text=True
        )
        assert old.returncode == 0, old.stderr
        stored = json.loads(old.stdout)

        call_command("migrate", verbosity=0, skip_checks=True)

        api, browser = Api(stored["token"]), Client()
        responses = {path: api.get(path) for path in stored["answers"]}
        now = {path: r.text if "render" in path else r.json() for path, r in responses.items()}
        assert as_known_then(now, stored["answers"]) == stored["answers"]
        for slug in Program.objects.values_list("playbook__slug", flat=True):
            first = api.get(f"/playbooks/{slug}/instruction?revision=0").json()["instruction"]
            assert first == api.get(f"/playbooks/{slug}/program").json()["instruction"]
        assert browser.login(username="ann", password=PASSWORD)
        for page in ("", "audit/", "jobs/{finished}/", "ops/{pending}/", "datasets/parcels/"):
            assert browser.get(f"/t/acme/{page.format(**stored)}").status_code == 200, page

        model_server.requests.clear()
        job_run(stored["queued"])
        assert api.get(f"/jobs/{stored['queued']}").json()["status"] == "succeeded"
        assert model_server.requests[0].headers["authorization"] == "Bearer the-old-key"
        assert api.post(f"/operations/{stored['pending']}/accept", {}).status_code == 200
        check_the_ledger(api, stored["exported"])
        call_command("verify_audit")


def check_the_ledger(api, exported):
    """A merge's sources have their counts again, and a withdrawal bans what the label served."""
    path = "/playbooks/ledger"
    rows = BulletRow.objects.filter(key__in=["r-00001", "r-00002"])
    counts = {row.key: (row.helpful, row.harmful) for row in rows}
    assert counts == {"r-00001": (1, 1), "r-00002": (2, 0)}
    again = {"section": "RULES", "content": "Check parcel 3 twice."}
    assert "withdrawn" in api.post(f"{path}/bullets", again).text
    api.post(f"{path}/feedback", {"helpful": ["r-00002"]})
    (merged,) = api.get(f"{path}/bullets").json()["items"]
    assert (merged["helpful_count"], merged["harmful_count"]) == (4, 1)

    # An export from before marks, with two more votes: it or the first file could have had them.
    exported["playbook"]["sections"]["RULES"][0]["helpfulCount"] += 2

    def push(**fields):
        file = SimpleUploadedFile("ledger.json", json.dumps(exported).encode())
        return api.upload(f"{path}/import", file=file, **fields)

    assert push().status_code == 409
    choices = {c["sums"]: c["name"] for c in push(preview=True).json()["count_choices"]}
    assert choices["+2 helpful, +1 harmful"] == "file-1"
    push(counts_from=choices["+2 helpful"])
    (merged,) = api.get(f"{path}/bullets").json()["items"]
    assert (merged["helpful_count"], merged["harmful_count"]) == (6, 1)
