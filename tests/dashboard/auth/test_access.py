"""Every route, against every role and against another team.

The walk starts from the URL table, so a route that is missing from the tables below fails.
"""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client

from dashboard.api import api
from playbooks.accounts import members, passwords, teams
from playbooks.datasets import datasets
from playbooks.domain.roles import Role
from playbooks.domain.runs import RunReport
from playbooks.models import AuditEvent
from playbooks.programs.connections import ConnectionDetails, connection_create
from playbooks.serving import index
from playbooks.traffic.runs import run_record
from playbooks.webhooks import endpoints
from tests.support import experiments, parcels
from tests.support.desk import Api, Desk
from tests.support.live import fail
from tests.support.model_server import ModelServer
from tests.support.routes import url_table

ADMIN = {"admin"}
REVIEWER = ADMIN | {"reviewer"}
EDITOR = REVIEWER | {"editor"}
VIEWER = EDITOR | {"viewer"}
ANY_TOKEN = VIEWER | {"app"}
LABELER = EDITOR | {"labeler"}
MEMBER = VIEWER | LABELER
BELOW = {"reviewer": "editor", "editor": "viewer"}  # whose rights a role has too

WITHOUT_A_TEAM = {
    "index",
    "login",
    "login-link",
    "sign-on",
    "sign-on-return",
    "sign-on-link",
    "logout",
    "password",
    "password-reset",
    "join",
    "healthz",
    "api-docs",
    "mcp",
}
API_PLUMBING = {"api-root", "openapi-json"}
PAGES = {
    "home": {"GET": MEMBER},
    "first-steps-dismiss": {"POST": EDITOR},
    "improve": {"GET": EDITOR, "POST": EDITOR},
    "improve-file": {"POST": EDITOR},
    "improve-reading": {"POST": EDITOR},
    "improve-columns": {"POST": EDITOR},
    "improve-models": {"POST": EDITOR},
    "improve-model": {"POST": ADMIN},
    "improve-estimate": {"POST": EDITOR},
    "improve-sample": {"POST": EDITOR},
    "playbook-new": {"GET": EDITOR, "POST": EDITOR},
    "playbook": {"GET": VIEWER},
    "bullets": {"GET": VIEWER},
    "playbook-datasets": {"GET": VIEWER},
    "bullet-add": {"GET": EDITOR, "POST": EDITOR},
    "bullet-row": {"GET": VIEWER},
    "bullet-edit": {"GET": EDITOR, "POST": EDITOR},
    "bullet-delete": {"POST": EDITOR},
    "proposals": {"GET": VIEWER},
    "jobs": {"GET": VIEWER, "POST": EDITOR},
    "prompt": {"GET": VIEWER},
    "prompt-instruction": {"GET": VIEWER, "POST": EDITOR},
    "instruction-decide": {"POST": REVIEWER},
    "program": {"GET": VIEWER, "POST": EDITOR},
    "history": {"GET": VIEWER},
    "review": {"GET": VIEWER},
    "review-accept": {"POST": REVIEWER},
    "review-verify": {"POST": EDITOR},
    "review-decide": {"POST": REVIEWER},
    "review-undo": {"POST": REVIEWER},
    "op": {"GET": VIEWER},
    "op-accept": {"POST": REVIEWER},
    "op-reject": {"POST": REVIEWER},
    "op-undo": {"POST": REVIEWER},
    "job": {"GET": VIEWER},
    "job-cancel": {"POST": EDITOR},
    "job-resume": {"POST": EDITOR},
    "job-report": {"GET": VIEWER},
    "job-calls": {"GET": VIEWER},
    "job-call": {"GET": VIEWER},
    "job-estimate": {"POST": EDITOR},
    "tidy-by-votes": {"POST": EDITOR},
    "tidy-schedule": {"GET": EDITOR, "POST": EDITOR},
    "job-sample": {"POST": EDITOR},
    "program-try": {"GET": EDITOR, "POST": EDITOR},
    "op-verify": {"POST": EDITOR},
    "trial-send": {"POST": REVIEWER},
    "datasets": {"GET": VIEWER, "POST": EDITOR},
    "dataset": {"GET": VIEWER},
    "dataset-export": {"GET": VIEWER},
    "dataset-rename": {"GET": EDITOR, "POST": EDITOR},
    "dataset-delete": {"POST": EDITOR},
    "dataset-append": {"GET": EDITOR, "POST": EDITOR},
    "example-add": {"GET": EDITOR, "POST": EDITOR},
    "example": {"GET": VIEWER, "POST": EDITOR},
    "example-delete": {"POST": EDITOR},
    "doubt-correct": {"POST": EDITOR},
    "doubt-keep": {"POST": EDITOR},
    "upload-progress": {"GET": EDITOR},
    "upload": {"GET": EDITOR, "POST": EDITOR},
    "connections": {"GET": VIEWER, "POST": ADMIN},
    "connection": {"GET": ADMIN, "POST": ADMIN},
    "connection-rename": {"GET": ADMIN, "POST": ADMIN},
    "connection-delete": {"POST": ADMIN},
    "connection-test": {"POST": ADMIN},
    "audit": {"GET": VIEWER},
    "team": {"GET": VIEWER, "POST": ADMIN},
    "member-change": {"POST": ADMIN},
    "invitation-revoke": {"POST": ADMIN},
    "password-link-revoke": {"POST": ADMIN},
    "tokens": {"GET": ADMIN, "POST": ADMIN},
    "erase": {"GET": ADMIN, "POST": ADMIN},
    "token-revoke": {"POST": ADMIN},
    "webhooks": {"GET": ADMIN, "POST": ADMIN},
    "webhook": {"GET": ADMIN},
    "webhook-edit": {"GET": ADMIN, "POST": ADMIN},
    "webhook-secret": {"POST": ADMIN},
    "webhook-delete": {"POST": ADMIN},
    "webhook-test": {"POST": ADMIN},
    "webhook-redeliver": {"POST": ADMIN},
    "inbox": {"GET": VIEWER, "POST": REVIEWER},
    "search": {"GET": VIEWER},
    "op-redo": {"POST": REVIEWER},
    "op-comment": {"POST": EDITOR},
    "bullet": {"GET": VIEWER},
    "bullet-check": {"POST": EDITOR},
    "bullet-vote": {"POST": EDITOR},
    "bullet-withdraw": {"POST": REVIEWER},
    "bullet-reinstate": {"POST": REVIEWER},
    "bullets-change": {"POST": EDITOR},
    "bullets-merge": {"POST": EDITOR},
    "outline": {"GET": EDITOR, "POST": EDITOR},
    "sections": {"GET": VIEWER, "POST": EDITOR},
    "files": {"GET": VIEWER, "POST": EDITOR},
    "export": {"GET": VIEWER},
    "imports": {"GET": VIEWER, "POST": EDITOR},
    "import": {"GET": VIEWER, "POST": EDITOR},
    "import-decide": {"POST": REVIEWER},
    "trends": {"GET": VIEWER},
    "trends-bullets": {"GET": VIEWER},
    "trends-size": {"GET": VIEWER},
    "trends-outcomes": {"GET": VIEWER},
    "runs": {"GET": VIEWER},
    "run": {"GET": VIEWER},
    "runs-import": {"GET": EDITOR, "POST": EDITOR},
    "runs-learn": {"POST": EDITOR},
    "runs-label": {"POST": EDITOR},
    "labeling": {"GET": LABELER, "POST": LABELER},
    "labeling-item": {"POST": LABELER},
    "labeling-dataset": {"POST": EDITOR},
    "judge": {"GET": VIEWER, "POST": EDITOR},
    "learning": {"GET": VIEWER},
    "learning-feedback": {"GET": VIEWER},
    "learning-comments": {"GET": VIEWER},
    "learning-settings": {"GET": VIEWER, "POST": ADMIN},
    "learning-run-example": {"GET": EDITOR, "POST": EDITOR},
    "learning-update-example": {"GET": EDITOR, "POST": EDITOR},
    "learning-retry": {"POST": EDITOR},
    "connect": {"GET": VIEWER},
    "prompt-task": {"GET": VIEWER, "POST": VIEWER},
    "revisions": {"GET": VIEWER, "POST": REVIEWER},
    "experiments": {"GET": VIEWER, "POST": REVIEWER},
    "experiment": {"GET": VIEWER, "POST": REVIEWER},
    "experiment-promote": {"POST": REVIEWER},
    "experiment-stop": {"POST": REVIEWER},
    "compare": {"GET": VIEWER},
    "restore": {"POST": REVIEWER},
    "label-delete": {"POST": REVIEWER},
    "settings": {"GET": VIEWER, "POST": EDITOR},
    "policy": {"POST": ADMIN},
    "archive": {"POST": REVIEWER},
    "clone": {"GET": EDITOR, "POST": EDITOR},
}
ROUTES = {
    "GET /playbooks": ANY_TOKEN,
    "POST /playbooks": EDITOR,
    "GET /playbooks/{slug}": ANY_TOKEN,
    "GET /playbooks/{slug}/bullets": ANY_TOKEN,
    "POST /playbooks/{slug}/bullets": EDITOR,
    "PATCH /playbooks/{slug}/bullets/{bullet_id}": EDITOR,
    "DELETE /playbooks/{slug}/bullets/{bullet_id}": EDITOR,
    "GET /playbooks/{slug}/render": ANY_TOKEN,
    "POST /playbooks/{slug}/context": ANY_TOKEN,
    "POST /playbooks/{slug}/prompt": ANY_TOKEN,
    "GET /playbooks/{slug}/instruction": VIEWER,
    "PUT /playbooks/{slug}/instruction": EDITOR,
    "GET /playbooks/{slug}/instruction-edits": VIEWER,
    "POST /instruction-edits/{edit_id}/accept": REVIEWER,
    "POST /instruction-edits/{edit_id}/reject": REVIEWER,
    "POST /context": ANY_TOKEN,
    "POST /playbooks/{slug}/feedback": EDITOR | {"app"},
    "POST /playbooks/{slug}/feedback/batch": EDITOR | {"app"},
    "POST /playbooks/{slug}/runs/batch": EDITOR | {"app"},
    "POST /playbooks/{slug}/runs": EDITOR | {"app"},
    "POST /playbooks/{slug}/scores": EDITOR | {"app"},
    "POST /playbooks/{slug}/scores/batch": EDITOR | {"app"},
    "GET /playbooks/{slug}/scores": VIEWER,
    "GET /playbooks/{slug}/labeling": VIEWER,
    "POST /playbooks/{slug}/runs/import": EDITOR,
    "POST /playbooks/{slug}/updates": EDITOR | {"app"},
    "GET /playbooks/{slug}/updates": VIEWER,
    "GET /playbooks/{slug}/signatures": VIEWER,
    "GET /playbooks/{slug}/learning": VIEWER,
    "PUT /playbooks/{slug}/learning": ADMIN,
    "GET /playbooks/{slug}/runs": VIEWER,
    "POST /playbooks/{slug}/proposals": EDITOR | {"app"},
    "GET /playbooks/{slug}/operations": VIEWER,
    "GET /proposals/{proposal_id}": VIEWER,
    "POST /proposals/{proposal_id}/accept": REVIEWER,
    "POST /proposals/{proposal_id}/undo": REVIEWER,
    "POST /operations/{op_id}/accept": REVIEWER,
    "POST /operations/{op_id}/reject": REVIEWER,
    "POST /operations/{op_id}/undo": REVIEWER,
    "GET /datasets": VIEWER,
    "POST /datasets": EDITOR,
    "GET /datasets/{slug}": VIEWER,
    "PATCH /datasets/{slug}": EDITOR,
    "DELETE /datasets/{slug}": EDITOR,
    "GET /datasets/{slug}/examples": VIEWER,
    "GET /datasets/{slug}/export": VIEWER,
    "POST /datasets/{slug}/append": EDITOR,
    "POST /datasets/{slug}/examples": EDITOR,
    "PATCH /datasets/{slug}/examples/{position}": EDITOR,
    "DELETE /datasets/{slug}/examples/{position}": EDITOR,
    "GET /datasets/{slug}/doubted-labels": VIEWER,
    "POST /doubted-labels/{doubt_id}/correct": EDITOR,
    "POST /doubted-labels/{doubt_id}/keep": EDITOR,
    "GET /connections": VIEWER,
    "POST /connections": ADMIN,
    "PATCH /connections/{slug}": ADMIN,
    "DELETE /connections/{slug}": ADMIN,
    "POST /playbooks/{slug}/archive": REVIEWER,
    "POST /playbooks/{slug}/unarchive": REVIEWER,
    "GET /playbooks/{slug}/program": ANY_TOKEN,
    "PUT /playbooks/{slug}/program": EDITOR,
    "POST /playbooks/{slug}/jobs": EDITOR,
    "GET /jobs/{job_id}": VIEWER,
    "POST /jobs/{job_id}/cancel": EDITOR,
    "POST /jobs/{job_id}/resume": EDITOR,
    "GET /jobs/{job_id}/report": VIEWER,
    "GET /jobs/{job_id}/calls": VIEWER,
    "GET /jobs/{job_id}/examples": VIEWER,
    "GET /jobs/{job_id}/bullets": VIEWER,
    "GET /playbooks/{slug}/tidy-schedule": VIEWER,
    "PUT /playbooks/{slug}/tidy-schedule": EDITOR,
    "DELETE /playbooks/{slug}/tidy-schedule": EDITOR,
    "GET /playbooks/{slug}/jobs": VIEWER,
    "POST /playbooks/{slug}/jobs/estimate": EDITOR,
    "POST /playbooks/{slug}/try": EDITOR,
    "POST /playbooks/{slug}/client-jobs": EDITOR,
    "POST /jobs/{job_id}/errands": EDITOR,
    "GET /jobs/{job_id}/candidate": VIEWER,
    "GET /webhooks": ADMIN,
    "POST /webhooks": ADMIN,
    "GET /webhooks/{webhook_id}": ADMIN,
    "PATCH /webhooks/{webhook_id}": ADMIN,
    "DELETE /webhooks/{webhook_id}": ADMIN,
    "POST /webhooks/{webhook_id}/secret": ADMIN,
    "POST /webhooks/{webhook_id}/test": ADMIN,
    "GET /webhooks/{webhook_id}/deliveries": ADMIN,
    "POST /webhooks/{webhook_id}/deliveries/{delivery_id}/redeliver": ADMIN,
    "GET /audit": VIEWER,
    "POST /erasures": ADMIN,
    "GET /playbooks/{slug}/versions": VIEWER,
    "PATCH /playbooks/{slug}": EDITOR,
    "PUT /playbooks/{slug}/policy": ADMIN,
    "GET /playbooks/{slug}/revisions": VIEWER,
    "POST /playbooks/{slug}/revert": REVIEWER,
    "POST /playbooks/{slug}/bullets/{bullet_id}/withdraw": REVIEWER,
    "GET /playbooks/{slug}/labels": ANY_TOKEN,
    "PUT /playbooks/{slug}/labels/{name}": REVIEWER,
    "DELETE /playbooks/{slug}/labels/{name}": REVIEWER,
    "GET /playbooks/{slug}/experiments": VIEWER,
    "POST /playbooks/{slug}/experiments": REVIEWER,
    "GET /experiments/{experiment_id}": VIEWER,
    "PATCH /experiments/{experiment_id}": REVIEWER,
    "POST /experiments/{experiment_id}/promote": REVIEWER,
    "POST /experiments/{experiment_id}/stop": REVIEWER,
    "POST /playbooks/{slug}/import": EDITOR,
    "POST /playbooks/{slug}/checks": EDITOR,
    "GET /playbooks/{slug}/export": ANY_TOKEN,
}
# Each JSON route gets the fields that it knows, so that no 422 hides a missing check.
BODY = {
    **dict.fromkeys(("slug", "name", "section", "model", "instruction", "query"), "new"),
    "content": "Thank the customer by name.",
    **dict.fromkeys(("example", "prediction", "feedback"), "wet box"),
    "revision": 0,
    "every_days": 7,
    "share": 0.5,
    "run_key": "run-1",
    "score": 1,
    "ops": [{"type": "ADD", "section": "s", "content": "Apologise once, and only once."}],
    "student": "builtin",
    "inputs": {"ticket": "wet box"},
    "kind": "verified_evolve",
    "dataset": "private",
    "expected": "freight",
}
SECRET = "private"  # in the name or text of everything that the team owns

SCHEMA = api.get_openapi_schema(path_prefix="/")
PAGE_PATTERNS = {name: route for name, route in url_table() if not route.startswith("/api/")}


pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("no_model_sockets")]


@pytest.fixture(scope="module")
def desk(module_desk):
    return module_desk


@pytest.fixture(scope="module")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def things(desk, model_server):
    """A value for each part of a URL. Playbook, dataset and connection share one slug."""
    desk.new_playbook(SECRET)
    details = ConnectionDetails(model_server.url, "scripted")
    connection_create(actor=desk.operator, slug=SECRET, details=details)
    desk.connect(model_server)
    bullet = desk.add("Keep private things private.")
    job = desk.run(desk.dataset(slug=SECRET), max_proposals=1)
    upload = datasets.upload_stage(actor=desk.operator, name=SECRET, data=parcels.CSV.encode())
    other = desk.add("Keep private keys out of replies.")
    desk.release(SECRET, 1)
    desk.release("production", 1)
    experiment = experiments.start(desk)
    members.invitation_create(actor=desk.operator, role=Role.VIEWER)
    passwords.password_reset(actor=desk.operator, member=(reset := desk.member("viewer", SECRET)))
    hook = endpoints.WebhookDetails(SECRET, model_server.url)
    webhook, _ = endpoints.webhook_create(actor=desk.operator, details=hook)
    return {
        "webhook_id": webhook.pk,
        "delivery_id": endpoints.webhook_test(actor=desk.operator, webhook=webhook).pk,
        "ticked": [f"1:{bullet.id}", f"1:{other.id}"],
        "name": SECRET,
        "import_id": desk.stage('["Keep private notes apart."]').pk,
        "member_id": reset.pk,
        "link_id": reset.password_link.pk,
        "invitation_id": desk.team.invitations.get().pk,
        "team": "acme",
        "slug": SECRET,
        "bullet_id": bullet.id,
        "run_id": run_record(actor=desk.operator, playbook=desk.playbook, report=RunReport())[0].pk,
        "job_id": job.pk,
        "update_id": fail(desk).updates.get().pk,
        "item_id": desk.playbook.queue.create(run=fail(desk), reason=0).pk,
        "call_id": job.model_calls.first().pk,
        "number": 1,
        "proposal_id": job.proposal.pk,
        "op_id": desk.ops()[0].pk,
        "position": 0,
        "experiment_id": experiment.pk,
        "edit_id": desk.playbook.instruction_edits.create(text=SECRET, revision=1).pk,
        "doubt_id": job.doubts.create(example=job.dataset.examples.last(), reason=SECRET).pk,
        "upload_id": upload.pk,
        "token_id": teams.token_create(actor=desk.operator, role=Role.APP, name=SECRET)[0].pk,
        "model_url": model_server.url,
    }


@pytest.fixture
def outsider(db):
    return Desk(teams.team_create(slug="other"))


def tried(request):
    """The response, with its writes rolled back. A refusal must not have written anything."""
    with transaction.atomic():
        events = AuditEvent.objects.count()
        response = request()
        assert response.status_code < 400 or AuditEvent.objects.count() == events
        transaction.set_rollback(True)
    index._indexes.clear()  # it may hold a revision that was just rolled back
    return response


def visit(client, method, name, things):
    url = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(things[part[1]]), PAGE_PATTERNS[name])
    form = {"decision": "accept", "action": "pin", "text": "Fine.", "bullets": things["ticked"]}
    data = form | {"ops": things["op_id"]} if method == "POST" else {"q": "things"}
    return tried(lambda: getattr(client, method.lower())(url, data))


def known_fields(route, body):
    method, path = route.split()
    described = SCHEMA["paths"][path][method.lower()].get("requestBody", {}).get("content", {})
    names = set()
    for content in described.values():
        for part in content["schema"].get("anyOf", [content["schema"]]):
            named = SCHEMA["components"]["schemas"].get(part.get("$ref", "").split("/")[-1], part)
            names.update(named.get("properties", ()))
    return {name: value for name, value in body.items() if name in names}


def call(client, route, things):
    method, path = route.format(**things).split()
    if route in ("POST /datasets", "POST /datasets/{slug}/append"):
        file = SimpleUploadedFile("a.csv", parcels.CSV.encode())
        return tried(lambda: client.upload(path, file=file, **known_fields(route, {"slug": "new"})))
    if route.endswith("/client-jobs"):
        return tried(lambda: client.upload(path, dataset=SECRET))
    if route.endswith("/runs/import"):
        return tried(lambda: client.upload(path, file=SimpleUploadedFile("a.csv", b"input\nHi")))
    if route.endswith("/checks"):
        file = SimpleUploadedFile("a.json", b'["Thank the customer by name."]')
        return tried(lambda: client.upload(path, file=file, dataset=SECRET))
    if route.endswith("/import"):
        file = SimpleUploadedFile("a.json", b'["Thank the customer by name."]')
        return tried(lambda: client.upload(path, file=file))
    body = "" if method == "GET" else BODY | dict.fromkeys(("base_url", "url"), things["model_url"])
    if route == "POST /erasures":
        body = {"text": SECRET, "preview": True}
    if route == "PATCH /playbooks/{slug}/bullets/{bullet_id}":
        body |= {"version": 1}
    if route.endswith("/batch"):
        body = {"runs": [{}], "feedback": [{}], "scores": [{}]}
    if route == "POST /playbooks/{slug}/experiments":
        body |= {"label": SECRET}
    if route == "POST /connections":
        body |= {"kind": "chat"}
    if route == "PUT /playbooks/{slug}/learning":
        body = {"min_signals": 2}
    return tried(lambda: client.send(method, path, body and known_fields(route, body)))


def test_the_tables_cover_every_route():
    assert set(PAGE_PATTERNS) == set(PAGES) | WITHOUT_A_TEAM
    paths = SCHEMA["paths"]
    assert {f"{verb.upper()} {path}" for path in paths for verb in paths[path]} == set(ROUTES)
    served = {
        re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route).removeprefix("/api/v1")
        for name, route in url_table()
        if route.startswith("/api/") and name not in API_PLUMBING
    }
    assert served == set(paths)  # none is hidden from the schema


@pytest.mark.parametrize("role", sorted(MEMBER))
def test_a_page_admits_exactly_its_roles_and_methods(desk, things, role, thorough):
    client = desk.browser(role)
    for name, methods in PAGES.items():
        for method in ("GET", "POST", "DELETE"):
            if BELOW.get(role) in methods.get(method, ()) and not thorough:
                continue  # both a lesser role and the admin are shown to get in
            allowed = {200, 302, 409} if role in methods.get(method, ()) else {403}
            status = visit(client, method, name, things).status_code
            assert status in (allowed if method in methods else {405}), (method, name, status)


def test_a_page_is_not_there_for_another_team(things, outsider):
    client = outsider.browser("admin")
    for name, methods in PAGES.items():
        for method in methods:
            assert visit(client, method, name, things).status_code == 404, (method, name)
            from_their_team = visit(client, method, name, things | {"team": "other"})
            if PAGE_PATTERNS[name].count("<") > 1:
                assert from_their_team.status_code == 404, (method, name)
            else:
                assert SECRET not in from_their_team.text, (method, name)


def test_a_page_sends_a_stranger_to_sign_in_and_a_form_needs_its_csrf_token(desk, things):
    forger = Client(enforce_csrf_checks=True)
    forger.force_login(desk.member("admin").user)
    for name, methods in PAGES.items():
        for method in methods:
            assert visit(Client(), method, name, things).url.startswith("/login/?next=")
        assert visit(forger, "POST", name, things).status_code == 403


@pytest.mark.parametrize("role", sorted(ANY_TOKEN))
def test_a_route_admits_exactly_its_roles(desk, things, role):
    client = desk.api(role)
    for route, roles in ROUTES.items():
        response = call(client, route, things)
        allowed = {200, 201, 202, 204, 409} if role in roles else {403}
        assert response.status_code in allowed, (route, response.text)


def test_a_route_is_not_there_for_another_team(things, outsider):
    client = outsider.api("admin")
    for route in ROUTES:
        response = call(client, route, things)
        if "{" in route:
            assert response.json()["error"]["code"] == "not_found", route
        else:
            assert SECRET not in response.text, route
    job = {"kind": "verified_evolve", "dataset": SECRET}
    assert client.get(f"/audit?playbook={SECRET}").status_code == 404
    assert client.post("/playbooks/support/jobs", job).status_code == 404
    borrowed = {"instruction": "new", "student": SECRET}
    assert client.send("PUT", "/playbooks/support/program", borrowed).status_code == 422


def test_a_route_takes_a_token_and_not_a_session(desk, things):
    client = Api("pbd_made_up")
    client.client.force_login(desk.member("admin").user)
    assert {call(client, route, things).status_code for route in ROUTES} == {401}
