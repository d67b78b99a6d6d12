"""Backups, restores and key rotation, through their commands."""

import io
import json
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from cryptography.fernet import Fernet
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from dashboard.home import Home, HomeKeys
from playbooks.accounts import teams
from playbooks.adapters import encryption
from playbooks.formats import backup_file
from playbooks.maintenance.keys import unreadable_secrets
from playbooks.models import AuditEvent, Connection, Team, Webhook
from playbooks.releases.counting import experiment_refresh
from playbooks.webhooks import endpoints
from tests.support import experiments
from tests.support.databases import MIGRATED, new_database, using
from tests.support.desk import Desk
from tests.support.model_server import ModelServer

AWKWARD = "Keep\ttabs, \\N, \\. and 配送 🙂 just as they are."


def command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def every_row():
    """Without the secrets, which a restore encrypts again."""
    return {
        model.__name__: [
            {name: value for name, value in row.items() if not name.startswith("encrypted_")}
            for row in model._base_manager.order_by("pk").values()
        ]
        for model in apps.get_app_config("playbooks").get_models(include_auto_created=True)
    }


def with_secrets(desk, server):
    desk.connect(server, api_key="the-api-key")
    details = endpoints.WebhookDetails("Deploys", f"{server.url}/hook")
    secret = endpoints.webhook_create(actor=desk.operator, details=details)[1]
    return ["the-api-key", f"{server.url}/hook", secret]


def tokens():
    hook = Webhook.objects.get()
    return [Connection.objects.get().encrypted_key, hook.encrypted_url, hook.encrypted_secret]


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        files = {name: old.read(name) for name in old.namelist()}
        files["manifest.json"] = json.loads(files["manifest.json"])
        change(files, files["manifest.json"])
        for name, data in files.items():
            new.writestr(name, json.dumps(data) if isinstance(data, dict) else data)
    return target


@pytest.fixture(scope="module")
def taken(django_db_setup, django_db_blocker, tmp_path_factory):
    """A backup, during which a bullet was added. Its database is emptied afterwards."""
    folder, add_table = tmp_path_factory.mktemp("backups"), backup_file.BackupWriter.add_table

    def add_bullet():
        desk.add("This came too late for the backup.")
        connection.close()

    def write_meanwhile(writer, name, rows):
        add_table(writer, name, rows)
        if name == "playbooks_auditevent":
            with ThreadPoolExecutor() as pool:
                pool.submit(add_bullet).result(30)

    with django_db_blocker.unblock(), ModelServer() as server:
        with using(database := new_database(MIGRATED)), pytest.MonkeyPatch.context() as patch:
            desk = Desk(teams.team_create(slug="acme"))
            desk.vote(desk.add(AWKWARD), helpful=3)
            desk.dataset()
            experiment = experiments.start(desk)
            experiments.report(desk, experiment.baseline, [1, 0])
            experiment_refresh(experiment)
            experiments.report(desk, experiment.revision, [1])  # still queued
            desk.stage('["Keep uploaded bytes too."]')
            session = desk.browser().session.session_key
            secrets, rows = with_secrets(desk, server), every_row()
            said_keyless = command("backup", folder / "keyless.zip")
            patch.setattr(backup_file.BackupWriter, "add_table", write_meanwhile)
            said = command("backup", file := folder / "desk.zip", "--with-keys")
            assert len(desk.bullets()) == 4
            call_command("flush", interactive=False, verbosity=0)
        yield SimpleNamespace(**locals())


@pytest.fixture
def elsewhere(settings):
    settings.ENCRYPTION_KEYS = [Fernet.generate_key()]


def test_a_backup_is_of_one_moment_and_restores_whole_under_another_key(taken, elsewhere):
    with using(new_database(MIGRATED)):  # the upgrade tests restore into a bare database
        assert "Every audit chain is whole" in command("restore", taken.file)
        assert every_row() == taken.rows
        assert [*map(encryption.decrypt, tokens())] == taken.secrets
        taken.desk.add("New rows get ids that are free.")
        with pytest.raises(DatabaseError, match="Cannot update or delete"), transaction.atomic():
            AuditEvent.objects.update(actor="someone else")

        before = every_row()
        with pytest.raises(CommandError, match=r"not empty: it has a team.*Nothing was restored"):
            command("restore", taken.file)
        assert every_row() == before


def test_a_backup_is_private_says_what_it_holds_and_overwrites_nothing(taken, settings):
    def text(name):
        with zipfile.ZipFile(taken.folder / name) as archive:
            return b"".join(map(archive.read, archive.namelist())).decode()

    (key,) = settings.ENCRYPTION_KEYS
    assert stat.S_IMODE(taken.file.stat().st_mode) == 0o600
    assert "holds the encryption key" in taken.said
    assert "holds no encryption key" in taken.said_keyless
    for secret in (key, settings.SECRET_KEY, taken.session, *taken.secrets):
        assert secret not in text("keyless.zip")
    with pytest.raises(CommandError, match="overwrites nothing"):
        command("backup", taken.file, "--without-keys")
    with pytest.raises(CommandError, match="cannot be written: No such file"):
        command("backup", taken.folder / "absent" / "desk.zip")
    with using(new_database()), pytest.raises(CommandError, match="holds nothing"):
        command("backup", taken.folder / "empty.zip")
    assert {file.name for file in taken.folder.iterdir()} == {"desk.zip", "keyless.zip"}


def test_a_default_backup_restores_with_the_old_homes_secrets(taken, elsewhere, settings, tmp_path):
    restore = ("restore", taken.folder / "keyless.zip")
    with using(taken.database):
        with pytest.raises(CommandError, match=r"No key.*--keys-from"):
            command(*restore)
        with pytest.raises(CommandError, match="cannot be read: No such file"):
            command(*restore, "--keys-from", wrong := tmp_path / "secrets.json")
        for text in ("", "[]", "{}", '{"encryption_key": "short"}', '{"encryption_key": 7}'):
            wrong.write_text(text)
            with pytest.raises(CommandError, match=r"not a home's secrets\.json"):
                command(*restore, "--keys-from", wrong)
        command(*restore, "--keys-from", settings.HOME.path / "secrets.json")
        assert [*map(encryption.decrypt, tokens())] == taken.secrets
        call_command("flush", interactive=False, verbosity=0)


def orphan_the_teams_rows(files, manifest):
    files["tables/playbooks_team"], manifest["tables"]["playbooks_team"]["rows"] = b"", 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files, _: files.pop("manifest.json"), "not a backup"),
        (lambda _, manifest: manifest.update(playbook_desk_backup=2), "newer version"),
        (lambda _, manifest: manifest["migrations"].append(["playbooks", "9999"]), "Upgrade"),
        (lambda _, manifest: manifest["migrations"].pop(), "migrated past"),
        (lambda _, manifest: manifest["tables"].pop("playbooks_vote"), "see playbooks_vote"),
        (lambda files, _: files.update({"tables/playbooks_vote": b""}), "0 of playbooks_vote's 1"),
        (orphan_the_teams_rows, "do not fit"),
        (lambda _, manifest: manifest.update(encryption_keys=[]), "No key.*connection 1 .local"),
    ],
)
def test_a_refused_restore_leaves_nothing(taken, elsewhere, tmp_path, change, message):
    with using(taken.database):
        with pytest.raises(CommandError, match=f"{message}.*Nothing was restored"):
            command("restore", rewritten(taken.file, tmp_path / "changed.zip", change))
        assert not any(every_row().values())


def test_a_damaged_file_or_a_database_of_anothers_is_refused(taken, tmp_path):
    data = taken.file.read_bytes()
    with zipfile.ZipFile(taken.file) as archive:
        inside = archive.getinfo("tables/playbooks_example").header_offset + 200
    with using(new_database()):
        for damaged in (b"", data[:-99], data[:inside] + b"?!" + data[inside + 2 :]):
            (tmp_path / "a.zip").write_bytes(damaged)
            with pytest.raises(CommandError, match="not a backup, or it is damaged"):
                command("restore", tmp_path / "a.zip")
        connection.cursor().execute("CREATE TABLE orders (id int)")
        with pytest.raises(CommandError, match="it has a table orders"):
            command("restore", taken.file)
        assert connection.introspection.table_names() == ["orders"]


def test_lost_secrets_and_a_broken_chain_are_named_but_the_rest_is_saved(
    taken, elsewhere, tmp_path
):
    def tamper(files, manifest):
        name = "tables/playbooks_auditevent"
        files[name] = files[name].replace(b"command line", b"someone else", 1)

    file, output = rewritten(taken.folder / "keyless.zip", tmp_path / "a", tamper), io.StringIO()
    with using(taken.database):
        with pytest.raises(CommandError, match=r"Team acme: event 1 .* was altered"):
            call_command("restore", file, "--lose-secrets", stdout=output)
        assert "Enter the secret of connection 1 (local) again" in output.getvalue()
        assert Team.objects.count() == 1
        assert unreadable_secrets() == []  # so that it starts
        call_command("flush", interactive=False, verbosity=0)


def test_rotating_a_homes_key_needs_no_restart_and_retires_the_old(
    desk, model_server, settings, tmp_path
):
    home = settings.HOME = Home(tmp_path)
    settings.ENCRYPTION_KEYS, signing = HomeKeys(home), home.secret("secret_key")
    secrets, (first,) = with_secrets(desk, model_server), home.encryption_keys()
    for _ in range(2):
        assert "3 secrets under a new key" in command("rotate_key")
        newest = Fernet(home.encryption_keys()[0])
        assert [newest.decrypt(token).decode() for token in tokens()] == secrets
        assert [*map(encryption.decrypt, tokens())] == secrets
    assert first not in (tmp_path / "secrets.json").read_text()
    assert home.secret("secret_key") == signing
    assert len(desk.events("key.rotated")) == 2


def test_a_rotation_that_fails_loses_no_key(tmp_path):
    home = Home(tmp_path)
    (first,) = home.encryption_keys()
    for _ in range(3):
        with pytest.raises(DatabaseError), home.new_encryption_key():
            raise DatabaseError
    assert home.encryption_keys()[-1] == first


def test_rotating_keys_from_the_environment_names_what_none_opens(desk, model_server, settings):
    secrets, new = with_secrets(desk, model_server), Fernet.generate_key()
    (old,), before = settings.ENCRYPTION_KEYS, tokens()
    settings.KEYS_ARE_IN_HOME, settings.ENCRYPTION_KEYS = False, [new]
    with pytest.raises(CommandError, match=r"No key opens the secrets of connection .*Deploys"):
        command("rotate_key")
    assert tokens() == before

    settings.ENCRYPTION_KEYS = [new, old]
    assert "Any other key can now leave" in command("rotate_key")
    settings.ENCRYPTION_KEYS = [new]
    assert [*map(encryption.decrypt, tokens())] == secrets
