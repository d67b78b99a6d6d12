"""Members, tokens and connections: the things that hold secrets."""

import io

import pytest
from cryptography.fernet import Fernet
from django.core import serializers
from django.core.management import CommandError, call_command

from playbooks.accounts import teams
from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.models import AuditEvent, AuditPayload, Connection, Token, User
from playbooks.programs.connections import ConnectionDetails, connection_test, connection_update
from tests.support.desk import Api


def stored(*models):
    return "".join(serializers.serialize("json", model.objects.all()) for model in models)


def test_the_commands_make_a_team_whose_member_can_sign_in(db, client, monkeypatch):
    call_command("create_team", "acme")
    monkeypatch.setattr("sys.stdin", io.StringIO("correct horse \r\n"))
    call_command("create_user", "ada", "--team=acme", "--role=editor", "--password-stdin")
    response = client.post(
        "/login/", {"username": "ada", "password": "correct horse "}, follow=True
    )
    assert response.redirect_chain[-1][0] == "/t/acme/"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("create_team acme", "already a team"),
        ("create_team a/b", "cannot be a slug"),
        ("create_token nobody --role=app", "no team “nobody”"),
        ("create_user ada --team=acme --role=admin --password-stdin", "too short"),
        ("create_user acme-reviewer --team=acme --role=admin --password-stdin", "another password"),
    ],
)
def test_a_command_refuses_in_one_line(desk, monkeypatch, command, message):
    desk.member("reviewer")
    monkeypatch.setattr("sys.stdin", io.StringIO("short\n"))
    with pytest.raises(CommandError, match=message):
        call_command(*command.split())
    assert User.objects.count() == 1


def test_a_token_is_printed_alone_stored_hashed_and_revocable(desk, capsys):
    call_command("create_token", "acme", "--role=viewer")
    (secret,) = capsys.readouterr().out.splitlines()
    assert secret[10:] not in stored(Token, AuditEvent, AuditPayload)
    assert Api(secret).get("/playbooks/support").status_code == 200
    teams.token_revoke(actor=desk.operator, token=Token.objects.get())
    assert Api(secret).get("/playbooks/support").status_code == 401


def test_an_api_key_is_stored_encrypted_and_sent_in_full(desk, model_server, settings):
    local = desk.connect(model_server, api_key=" sk-very-secret\n")
    assert "very-secret" not in stored(Connection, AuditPayload)
    assert "answered “general”" in connection_test(actor=desk.operator, connection=local)
    assert model_server.requests[0].headers["authorization"] == "Bearer sk-very-secret"

    settings.ENCRYPTION_KEYS = [Fernet.generate_key()]
    with pytest.raises(ModelUnavailable, match="Enter the API key again"):
        connection_test(actor=desk.operator, connection=local)


def test_a_stored_key_does_not_follow_its_connection_to_another_url(desk, model_server):
    local = desk.connect(model_server)
    moved = ConnectionDetails(model_server.url + "/elsewhere", "scripted")
    with pytest.raises(Invalid, match="entered again"):
        connection_update(actor=desk.operator, connection=local, details=moved)
    assert Connection.objects.get().base_url == model_server.url


def test_the_migrations_match_the_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out
