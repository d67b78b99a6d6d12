"""Settings for production, proxies, probes, metrics and logs."""

import json
import logging
import os
import runpy
import subprocess
import sys
from ipaddress import ip_network

import pytest
from celery.app import trace
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from dashboard.deployment import logs, metrics, safety
from dashboard.home import new_secrets
from dashboard.launcher import production
from tests.support.desk import PASSWORD
from tests.support.launched import ROOT

KEYS = new_secrets()
PRODUCTION = {
    "SECRET_KEY": KEYS["secret_key"],
    "ENCRYPTION_KEYS": KEYS["encryption_key"],
    "PUBLIC_URL": "https://desk.example.com",
    "TRUSTED_PROXIES": "10.0.0.0/8",
}
SCRAPER = {"Authorization": "Bearer the-scrapers-token"}


@pytest.fixture
def configure(monkeypatch, settings):
    """Read the settings again from these variables, and take over those that concern a network."""

    def configure(**variables):
        monkeypatch.setenv("DATABASE_URL", "postgresql://desk@%2Fno-such-folder/desk")
        for name, value in (PRODUCTION | variables).items():
            monkeypatch.setenv(f"PLAYBOOK_DESK_{name}", value)
        for name, value in runpy.run_path(str(ROOT / "dashboard/settings.py")).items():
            prefixes = ("SEC", "CSRF_", "SESSION_", "TRUSTED_", "ALLOWED_", "DEBUG")
            if name.startswith(prefixes) or name.endswith(("_IN_HOME", "PUBLIC", "PUBLIC_URL")):
                setattr(settings, name, value)

    return configure


def manage(*arguments):
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "dashboard.settings"}
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def samples(text):
    families = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_djangos_own_check_is_clean(configure):
    configure()
    checked = manage("check", "--deploy", "--tag", "security", "--fail-level", "WARNING")
    assert (checked.returncode, checked.stderr) == (0, "")
    safety.require_safe()


def test_a_public_address_is_not_served_with_a_homes_secret(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(os, "execv", None)  # should it go that far, nothing listens
    with pytest.raises(SystemExit, match="Set PLAYBOOK_DESK_SECRET_KEY"):
        production.web(["--bind", "0.0.0.0:8000"])


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        *(({"SECRET_KEY": key}, "SECRET_KEY") for key in ("", "change-me", "ab" * 40)),
        *(({"ENCRYPTION_KEYS": key}, "ENCRYPTION_KEYS") for key in ("", "hunter2")),
        ({"PUBLIC_URL": "", "ALLOWED_HOSTS": "*"}, "PUBLIC_URL"),
        *(({"PUBLIC_URL": u}, "PUBLIC_URL") for u in ("a.test", "https://a/b", "https://a:b")),
        *(({"TRUSTED_PROXIES": proxies}, "TRUSTED_PROXIES") for proxies in ("", "nginx")),
        ({"DEBUG": "1"}, "DEBUG"),
        ({"LOG_FORMAT": "xml"}, "LOG_FORMAT"),
        ({"HSTS_SECONDS": "long"}, "HSTS_SECONDS"),
        ({"OIDC_ISSUER": "http://id.example.com"}, "OIDC_ISSUER"),
        ({"OIDC_ISSUER": "https://id.example.com"}, "OIDC_CLIENT_ID"),
        *(
            ({"OIDC_ISSUER": "https://a", "OIDC_CLIENT_ID": "a", "OIDC_ROLES": r}, "OIDC_ROLES")
            for r in ("leads=main:admin", "group:leads=main:app")
        ),
    ],
)
def test_an_unsafe_or_wrong_setting_is_named(configure, variables, named):
    with pytest.raises(SystemExit, match=f"PLAYBOOK_DESK_{named}") as refusal:  # noqa: PT012
        configure(**variables)
        safety.require_safe()
    assert str(refusal.value).count("PLAYBOOK_DESK_") == 1
    assert "hunter2" not in str(refusal.value)


def test_behind_its_proxy_it_is_https_only(configure, desk):
    configure()
    headers = {"Host": "desk.example.com", "X-Forwarded-Proto": "https"}
    direct = Client(headers=headers, REMOTE_ADDR="192.0.2.1").get("/login/")
    assert (direct.status_code, direct.url) == (301, "https://desk.example.com/login/")

    client = Client(headers=headers, REMOTE_ADDR="10.0.0.2")
    page = client.get("/login/")
    assert page["Strict-Transport-Security"].startswith("max-age=31536000")
    assert page["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in page["Content-Security-Policy"]
    name = desk.member("viewer").user.username
    signed_in = client.post("/login/", {"username": name, "password": PASSWORD})
    assert signed_in.cookies["desk_session"]["secure"]
    assert signed_in.cookies["desk_csrf"]["secure"]
    assert client.get("/login/", headers={"Host": "other.test"}).status_code == 400
    for probe in ("/healthz", "/readyz"):
        assert Client(headers={"Host": "10.0.0.9:8000"}).get(probe).json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("peer", "forwarded", "client_address"),
    [
        ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
        ("10.0.0.2", "198.51.100.7, 192.0.2.1, 10.0.0.3", "192.0.2.1"),
        ("::ffff:10.0.0.2", "192.0.2.1:4711", "192.0.2.1"),
        ("10.0.0.2", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.0.0.2", "192.0.2.1, unknown", "10.0.0.2"),
        ("10.0.0.2", "", "10.0.0.2"),
    ],
)
def test_only_a_trusted_proxy_names_the_client(settings, peer, forwarded, client_address):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    response = Client(headers={"X-Forwarded-For": forwarded}, REMOTE_ADDR=peer).get("/api/v1/none")
    assert response.wsgi_request.META["REMOTE_ADDR"] == client_address


def test_it_is_not_ready_until_migrated_nor_without_a_database(db, client, settings):
    MigrationRecorder(connection).migration_qs.filter(app="sessions").delete()
    response = client.get("/readyz")
    assert (response.status_code, response.json()) == (503, {"status": "not migrated"})

    def down(*arguments):
        raise OperationalError

    settings.PROMETHEUS_TOKEN = "the-scrapers-token"
    with connection.execute_wrapper(down):
        assert client.get("/readyz").json() == {"status": "no database"}
        scraped = samples(client.get("/metrics", headers=SCRAPER).text)
    assert scraped["playbook_desk_database_up",] == 0


def test_metrics_need_their_token_and_name_no_team(desk, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.PROMETHEUS_TOKEN = "the-scrapers-token"
    assert client.get("/metrics").status_code == 401
    assert desk.api().client.get("/metrics").status_code == 401

    before = samples(client.get("/metrics", headers=SCRAPER).text)
    desk.start(desk.dataset())
    desk.propose("ADD", content="Quote prices in euros.")
    desk.api().get("/playbooks/support")
    client.generic("ODD", "/acme")
    text = client.get("/metrics", headers=SCRAPER).text
    risen = {key for key, value in samples(text).items() if value == before.get(key, 0) + 1}
    assert risen >= {
        ("playbook_desk_jobs", "verified_evolve", "queued"),
        ("playbook_desk_ops_pending",),
        ("playbook_desk_requests_total", "GET", "/api/v1/playbooks/<slug>", "200"),
        ("playbook_desk_requests_total", "OTHER", "unmatched", "404"),
    }
    assert "acme" not in text


def test_a_scrape_adds_up_every_process(db, monkeypatch):
    monkeypatch.setenv("PLAYBOOK_DESK_PROMETHEUS_TOKEN", "set")
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", "")
    monkeypatch.delenv("PROMETHEUS_MULTIPROC_DIR")  # so that it is undone afterwards
    gunicorn = runpy.run_module("dashboard.launcher.gunicorn_config")
    count = "import prometheus_client as p; p.Counter('playbook_desk_requests', '').inc(2)"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", count], check=True)
    assert samples(metrics.exposition().decode())["playbook_desk_requests_total",] == 4
    gunicorn["on_exit"](None)
    assert not os.path.exists(os.environ["PROMETHEUS_MULTIPROC_DIR"])  # noqa: PTH110


@pytest.fixture
def lines(caplog):
    caplog.set_level(logging.INFO, "dashboard")
    caplog.handler.setFormatter(logs.JsonFormatter(["a-configured-secret", ""]))
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_a_request_is_logged_by_its_route_and_a_fault_without_its_words(desk, lines, monkeypatch):
    def crash(secret):
        raise ValueError("private prompt")

    monkeypatch.setattr("playbooks.accounts.selectors.invitation_for_secret", crash)
    response = Client(raise_request_exception=False).get("/join/private-link/?q=private")
    desk.api().get("/playbooks/support/bullets?q=private")
    fault, request, served = lines()
    assert "private" not in json.dumps(lines())
    assert fault["errors"][0]["error"] == "ValueError"
    assert fault["errors"][0]["stack"][-1].endswith(" in crash")
    assert fault["request_id"] == request["request_id"] == response["X-Request-ID"]
    assert (request["message"], request["status"]) == ("GET /join/<secret>/ 500", 500)
    assert served["actor"].startswith("token:")


def test_a_line_hides_secrets_and_keeps_the_cause_of_an_outage(lines):
    log = logging.getLogger("library").error
    log("redis://:private@host/0 %s", ConnectionRefusedError(111, "Refused\nprivate"))
    log("GET /login/7/private/ /return/?code=private Bearer private pbd_private password=private")
    log("With a-configured-secret: %r\nforged line", KeyError("private"))
    log(trace.LOG_FAILURE, {"name": "embed", "id": 1, "description": "raised", "exc": "private"})
    assert [line["message"] for line in lines()] == [
        "redis://[hidden]@host/0 ConnectionRefusedError: [Errno 111] Refused",
        "GET /login/[hidden] /return/?[hidden] Bearer [hidden] pbd_[hidden] password=[hidden]",
        "With [hidden]: 'KeyError'\nforged line",
        "Task embed[1] raised: [hidden]",
    ]
