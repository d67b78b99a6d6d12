"""What every write through the API shares: unknown fields, and an optional version."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.api import api as routes
from playbooks.models import AuditEvent

P = "/playbooks/support"
EUROS, THANKS = "Quote prices in euros.", "Thank them by name."
READS = {"/playbooks/{slug}/prompt", "/context", "/playbooks/{slug}/context"}


def names_ignored_fields(operation, schemas):
    answer = operation["responses"].get(200, {}).get("content", {}).get("application/json", {})
    name = answer.get("schema", {}).get("$ref", "").split("/")[-1]
    return "ignored" in schemas.get(name, {}).get("properties", ())


def test_every_write_refuses_an_unknown_field_by_name(desk):
    api, schema = desk.api(), routes.get_openapi_schema(path_prefix="/")
    events, refused = AuditEvent.objects.count(), []
    for path, operations in schema["paths"].items():
        address = re.sub(r"{\w+}", "1", path.replace("{slug}", "support"))
        for method, operation in operations.items():
            if method == "get" or path in READS:
                continue
            if names_ignored_fields(operation, schema["components"]["schemas"]):
                continue
            if "multipart/form-data" in operation.get("requestBody", {}).get("content", {}):
                answer = api.upload(address, misspelt="1")
            else:
                answer = api.send(method, address, {"misspelt": 1})
            assert answer.status_code == 422, (method, path)
            assert answer.json()["error"]["message"].startswith("misspelt:"), (method, path)
            refused.append(path)
    assert {"/datasets", "/operations/{op_id}/undo", "/playbooks/{slug}/policy"} <= {*refused}
    assert AuditEvent.objects.count() == events


def test_an_unknown_field_is_named_with_its_place(desk):
    api, op = desk.api(), {"type": "ADD", "section": "general", "content": EUROS}
    nested = api.post(f"{P}/proposals", {"ops": [op, op | {"pined": True}]})
    assert nested.json()["error"]["message"] == "ops.1.pined: This route has no such field."
    program = {"instruction": "", "student": "builtin", "serving": {"mode": "top_k", "K": 3}}
    assert "serving.K:" in api.send("PUT", f"{P}/program", program).text
    assert desk.ops() == []


def test_runs_and_votes_are_stored_and_name_what_they_ignored(desk):
    api, bullet = desk.api("app"), desk.add(EUROS)
    run = api.post(f"{P}/runs", {"score": 1, "scroe": 0, "given": None}).json()
    vote = api.post(f"{P}/feedback", {"helpful": [bullet.id], "harmfull": [bullet.id]}).json()
    assert (run["ignored"], vote["ignored"]) == (["scroe", "given"], ["harmfull"])
    assert (desk.playbook.runs.get().score, desk.bullet(bullet.id).helpful) == (1, 1)


@pytest.mark.parametrize(
    ("part", "route", "first", "second"),
    [
        ("details", "PATCH ", {"name": "One"}, {"name": "Two"}),
        ("policy", "PUT /policy", {"edits_wait": True}, {"rule": "nothing"}),
        ("learning", "PUT /learning", {"daily_calls": 7}, {"daily_calls": 8}),
        ("tidy_schedule", "PUT /tidy-schedule", {"every_days": 7}, {"every_days": 8}),
        ("labels", "PUT /labels/production", {"revision": 0}, {"revision": 1}),
        ("head", "POST /revert", {"revision": 0}, {"revision": 1}),
        (
            "program",
            "PUT /program",
            {"instruction": "One.", "student": "builtin"},
            {"instruction": "Two.", "student": "builtin"},
        ),
    ],
)
def test_a_write_may_name_the_version_that_it_read(desk, part, route, first, second):
    desk.add(EUROS)
    api, (method, path) = desk.api(), route.split(" ")
    seen = {"version": api.get(f"{P}/versions").json()[part]}
    answers = [api.send(method, P + path, body) for body in (first | seen, second | seen, second)]
    assert [answer.status_code for answer in answers] == [200, 409, 200]


def test_an_import_may_be_held_to_its_preview(desk):
    def mirror(**fields):
        file = SimpleUploadedFile("a.json", f'["{EUROS}"]'.encode())
        return desk.api().upload(f"{P}/import", file=file, mirror=True, **fields)

    seen = mirror(preview=True).json()["version"]
    desk.add(THANKS)
    assert mirror(version=seen).status_code == 409
    assert mirror(version=mirror(preview=True).json()["version"]).json()["removed"] == 1


def test_a_deletion_a_rejection_and_a_webhook_take_a_version_too(desk, model_server):
    api, bullet, op = desk.api(), desk.add(EUROS), desk.propose("ADD", content=THANKS)
    hook = api.post("/webhooks", {"name": "Chat", "url": model_server.url}).json()
    change = {"name": "Team chat", "version": hook["version"]}
    for send, versions, done in (
        (lambda v: api.send("DELETE", f"{P}/bullets/{bullet.id}?version={v}"), (2, 1), 204),
        (lambda v: api.post(f"/operations/{op.pk}/reject", {"version": v}), (2, 1), 200),
    ):
        assert [send(version).status_code for version in versions] == [409, done]
    twice = [api.send("PATCH", f"/webhooks/{hook['id']}", change) for _ in range(2)]
    assert [answer.status_code for answer in twice] == [200, 409]
