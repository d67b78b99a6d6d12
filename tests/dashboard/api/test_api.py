"""The names and shapes that outside programs rely on."""

from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from playbooks.jobs.runner import job_run
from playbooks.models import AuditEvent
from tests.support import parcels

P = "/playbooks/support"
EUROS = "Quote prices in euros."


def csv_file(text=parcels.CSV):
    return SimpleUploadedFile("a.xls", text.encode(), "application/vnd.ms-excel")


def test_a_run_that_quotes_binary_output_is_stored_with_the_characters_replaced(api):
    signal = {"kind": "tool_error", "tool": "cat", "message": "read GIF\0\ud83d"}
    sent = api.post(f"{P}/runs", {"input": {"a\0": ["b\0"]}, "signals": [signal]})
    assert sent.status_code == 200
    (run,) = api.get(f"{P}/runs").json()["items"]
    assert run["input"] == {"a\ufffd": ["b\ufffd"]}
    assert run["signals"][0]["message"] == "read GIF\ufffd\ufffd"


def test_a_playbook_is_made_once(api):
    body = {"slug": "sales", "name": "配送 🙂", "description": "About sales."}
    made = api.post("/playbooks", body)
    assert made.status_code == 201
    assert made.json() == api.get("/playbooks/sales").json()
    assert made.json().items() >= (body | {"revision": 0}).items()
    assert made.json()["stats"] == {"bullets": 0, "helpful": 0, "harmful": 0}
    assert "配送 🙂" in made.text
    assert api.post("/playbooks", body).json()["error"]["code"] == "conflict"


def test_a_bullet_is_added_edited_and_deleted(api):
    added = api.post(f"{P}/bullets", {"section": "money", "content": EUROS})
    url = f"{P}/bullets/{added.json()['id']}"
    assert added.status_code == 201
    assert added.json() | {"id": ""} == {
        "id": "",
        "section": "money",
        "content": EUROS,
        "helpful_count": 0,
        "harmful_count": 0,
        "utility_score": 0.5,
        "source": "manual",
        "version": 1,
        "pinned": False,
        "tags": [],
        "warnings": [],
    }
    assert api.send("PATCH", url, {"version": 1, "pinned": True}).json()["version"] == 2
    assert api.send("PATCH", url, {"version": 1, "section": "late"}).status_code == 409
    assert api.send("PATCH", url, {"version": 2, "content": ""}).status_code == 422
    assert [api.send("DELETE", url).status_code for _ in range(2)] == [204, 404]


def test_bullets_are_listed_in_prompt_order_filtered_and_paged(desk, api):
    for section, text in [("z", "Écris 100% des prix."), ("a", EUROS), ("z", "Round prices up.")]:
        desk.add(text, section)

    def listed(query):
        found = api.get(f"{P}/bullets?{query}").json()
        return [bullet["content"][:5] for bullet in found["items"]], found["count"]

    assert listed("") == (["Écris", "Round", "Quote"], 3)
    assert listed("limit=1&offset=1") == (["Round"], 3)
    assert listed("section=a") == (["Quote"], 1)
    assert listed("q=PRICES+up") == (["Round"], 1)
    assert listed("q=%25") == listed("q=%C3%A9cris") == (["Écris"], 1)


def test_render_has_an_etag_and_serves_old_revisions(desk, api):
    bullet = desk.add(EUROS)
    first = api.get(f"{P}/render")
    assert first.text == f"## Context Playbook\n\n### general\n- [{bullet.id}] {EUROS}"
    unchanged = {"headers": {"If-None-Match": first["ETag"]}}
    assert api.get(f"{P}/render", **unchanged).status_code == 304
    desk.edit(bullet, content="Quote prices in pounds.")
    assert "pounds" in api.get(f"{P}/render", **unchanged).text
    assert api.get(f"{P}/render?revision=1").text == first.text
    assert api.get(f"{P}/render?revision=3").status_code == 404
    assert api.get(f"{P}/render?label=production").status_code == 404


def test_context_serves_the_bullets_near_the_query(desk, api):
    desk.add("Tell riders that helmets are required at night.")
    near = desk.add(EUROS)
    served = api.post(f"{P}/context", {"query": "What is the price in euros?"}).json()
    assert [bullet["id"] for bullet in served["bullets"]] == [near.id]
    assert served["text"].endswith(f"- [{near.id}] {EUROS}")
    assert served["bullets"][0]["score"] < served["bullets"][0]["relevance"]


def test_an_apps_proposal_waits_for_a_decision(desk, api):
    bullet = desk.add(EUROS)
    ops = [
        {"type": "REMOVE", "bullet_ids": [bullet.id]},
        {"type": "BOOST", "bullet_ids": [bullet.id]},
    ]
    made = desk.api("app").post(f"{P}/proposals", {"reason": "Unused", "ops": ops})
    remove, boost = made.json()["operations"]
    assert made.status_code == 201
    assert (remove["status"], remove["stale"], remove["evidence"]) == ("pending", False, None)
    assert EUROS in api.get(f"{P}/render").text

    accept = f"/operations/{remove['id']}/accept"
    assert api.post(accept, {"content": "Nothing to edit here."}).status_code == 422
    assert [api.post(accept).status_code for _ in range(2)] == [200, 409]
    (pending,) = api.get(f"{P}/operations?status=pending").json()["items"]
    assert (pending["id"], pending["stale"]) == (boost["id"], True)
    assert api.post(f"/operations/{boost['id']}/accept", {}).status_code == 409
    assert api.post(f"/operations/{boost['id']}/reject").json()["status"] == "rejected"
    assert api.post(f"/operations/{remove['id']}/undo").json()["status"] == "pending"
    assert EUROS in api.get(f"{P}/render").text


def test_the_whole_loop(api, model_server):
    dataset = api.upload("/datasets", slug="parcels", file=csv_file())
    assert (dataset.status_code, dataset.json()["count"]) == (201, 110)
    assert dataset.json()["splits"] == {"train": 66, "validation": 22, "test": 22}
    first = api.get("/datasets/parcels/examples?limit=1").json()["items"][0]
    assert (first["inputs"], first["expected"]) == ({"ticket": "wet parcel #000#"}, "freight")

    connection = {"slug": "local", "base_url": model_server.url, "model": "m", "api_key": "sk-x1"}
    connected = api.post("/connections", connection)
    assert connected.status_code == 201
    assert "sk-x1" not in connected.text + api.get("/connections").text + api.get("/audit").text
    program = api.send("PUT", f"{P}/program", {"instruction": "Route it.", "student": "local"})
    assert (program.json()["teacher"], program.json()["serving"]["mode"]) == ("local", "full")

    request = {"kind": "verified_evolve", "dataset": "parcels", "options": {"max_proposals": 1}}
    started = api.post(f"{P}/jobs", request)
    assert (started.status_code, started.json()["status"]) == (202, "queued")
    job_run(started.json()["id"])
    job = api.get(f"/jobs/{started.json()['id']}").json()
    assert (job["status"], job["error"], job["result"]["proposals_tried"]) == ("succeeded", None, 1)
    assert job["usage"]["student_calls"] == len(model_server.student_requests)
    assert job["usage"]["teacher_calls"] == len(model_server.teacher_requests)
    assert job["result"]["after"] == dict.fromkeys(("train", "validation", "test"), 6 / 11)

    (op,) = api.get(f"{P}/operations").json()["items"]
    assert (op["evidence"]["verdict"], op["evidence"]["broke"]) == ("weak", 0)
    whole = api.get(f"/proposals/{job['proposal']}").json()["evidence"]
    assert (whole["verdict"], whole["fixed"], whole["broke"]) == ("verified", 40, 0)
    assert api.post(f"/operations/{op['id']}/accept").json()["status"] == "accepted"
    assert api.get(f"{P}/render").text.endswith(op["content"])
    newest = api.get("/audit?playbook=support").json()["items"][0]
    assert (newest["action"], newest["subject"]) == ("op.accepted", f"op {op['id']}")
    assert newest["actor"].startswith("token admin")
    assert (newest["before"]["status"], newest["after"]["content"]) == ("pending", op["content"])


def job(**options):
    return {"kind": "verified_evolve", "dataset": "parcels", "options": options}


@pytest.mark.parametrize(
    ("route", "body", "status", "said"),
    [
        ("POST /playbooks", "{not json", 422, "not valid JSON"),
        ("POST /playbooks", "[]", 422, "JSON object"),
        ("POST /playbooks", {"slug": "a"}, 422, "name: Field required"),
        ("POST /playbooks", {"slug": "a b", "name": "A"}, 422, "cannot be a slug"),
        ("POST /playbooks", {"slug": "a", "name": "A\0"}, 422, "Field name holds NUL"),
        ("POST /playbooks", '{"slug": "a", "name": "\\ud800"}', 422, "half a character"),
        ("POST /playbooks", "[" * 5000, 413, "nests deeper"),
        ("POST /playbooks", {"slug": "a", "name": "x" * 2**20}, 413, "1 MB"),
        (f"POST {P}/bullets", {"section": "s", "content": "Be careful with files"}, 422, "vague"),
        (f"POST {P}/bullets", {"section": " ", "content": EUROS}, 422, "section is empty"),
        (f"POST {P}/proposals", {"ops": [{"type": "SWAP"}]}, 422, "ops.0.type"),
        (f"POST {P}/proposals", {"ops": [{"type": "BOOST"}] * 1001}, 413, "limit is 1,000"),
        (f"PUT {P}/program", {"instruction": "", "student": "gpt"}, 422, "no connection “gpt”"),
        (f"POST {P}/jobs", job() | {"kind": "dream"}, 422, "no job kind"),
        (f"POST {P}/jobs", job(max_proposals=0), 422, "max_proposals"),
        (f"POST {P}/jobs", job(maxProposals=3), 422, "no option “maxProposals”"),
        (f"POST {P}/jobs", job(epsilon=float("nan")), 422, "epsilon"),
        (f"GET {P}/bullets?limit=1001", "", 422, "limit"),
        (f"GET {P}/bullets?q=%00", "", 422, "NUL"),
        (f"GET /jobs/{2**70}", "", 404, "no job"),
        ("GET /nothing", "", 404, "nothing"),
        ("DELETE /audit", "", 405, "GET"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_an_error_that_names_it_and_changes_nothing(
    desk, api, route, body, status, said
):
    desk.dataset()
    events = AuditEvent.objects.count()
    response = api.send(*route.split(), body)
    assert response.status_code == status
    assert said in response.json()["error"]["message"]
    assert AuditEvent.objects.count() == events


def test_a_bad_or_oversized_upload_stores_nothing(api, settings):
    broken = api.upload("/datasets", slug="a", file=csv_file("text,label\na,b\nc,d,e\n"))
    assert broken.json()["error"]["message"].startswith("Line 3")
    assert api.upload("/datasets", slug="a", file=csv_file(), expected="nope").status_code == 422
    assert api.upload("/datasets", slug="a").status_code == 422
    settings.LIMITS = replace(settings.LIMITS, upload_bytes=100)
    assert api.upload("/datasets", slug="a", file=csv_file()).status_code == 413
    assert api.get("/datasets").json() == {"items": [], "count": 0}


def test_healthz_needs_no_token(db, client):
    assert client.get("/healthz").json() == {"status": "ok"}
