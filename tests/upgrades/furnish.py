"""Run by an old commit's code: fills its database, and prints what its API then answers.

It uses only what every release has: the commands, the API and the tests' scripted model.
"""

import io
import json
import sys

import django

django.setup()

from django.core.management import call_command  # noqa: E402

from playbooks.tasks import job_run  # noqa: E402
from tests.support import parcels  # noqa: E402
from tests.support.desk import Api  # noqa: E402

P = "/playbooks/support"


def done(response):
    assert response.status_code < 300, response.text
    return response.json() if response.content else None


def file(name, text):
    upload = io.BytesIO(text.encode())
    upload.name = name
    return upload


call_command("migrate", verbosity=0, skip_checks=True)
call_command("create_team", "acme", stdout=io.StringIO())
call_command(
    "create_user", "ann", "--team=acme", "--role=admin", "--password-stdin", stdout=sys.stderr
)
call_command("create_token", "acme", "--role=admin", stdout=(printed := io.StringIO()))
token = printed.getvalue().strip()
api = Api(token)

done(api.post("/playbooks", {"slug": "support", "name": "Support", "description": "配送 🙂"}))
counted = "## MONEY\n[money-00001] helpful=4 harmful=1 :: Quote prices in euros.\n"
done(api.upload(f"{P}/import", file=file("a.txt", counted)))
edited, deleted = (
    done(api.post(f"{P}/bullets", {"section": "tone", "content": content}))["id"]
    for content in ("Greet the customer by name.", "Sign each reply with initials.")
)
done(api.send("PUT", f"{P}/labels/production", {"revision": 3}))
done(api.send("PATCH", f"{P}/bullets/{edited}", {"version": 1, "content": "Use their first name."}))
done(api.send("DELETE", f"{P}/bullets/{deleted}"))
done(api.upload("/datasets", slug="parcels", file=file("a.csv", parcels.CSV)))
connection = {"slug": "m", "base_url": sys.argv[1], "model": "m", "api_key": "the-old-key"}
done(api.post("/connections", connection))
done(api.send("PUT", f"{P}/program", {"instruction": "Route it.", "student": "m"}))
request = {"kind": "verified_evolve", "dataset": "parcels"}
finished = done(api.post(f"{P}/jobs", request))["id"]
job_run(finished)
accepted, rejected, pending = (op["id"] for op in done(api.get(f"{P}/operations"))["items"])
done(api.post(f"/operations/{accepted}/accept", {}))
done(api.post(f"/operations/{rejected}/reject", {"reason": "Too broad."}))
queued = done(api.post(f"{P}/jobs", request))["id"]

L = "/playbooks/ledger"
done(api.post("/playbooks", {"slug": "ledger", "name": "Ledger"}))
lines = [f"[r-0000{n}] helpful={n} harmful=0 :: Check parcel {n} twice." for n in (1, 2, 3)]
done(api.upload(f"{L}/import", file=file("a.txt", "\n".join(["## RULES", *lines]))))
done(api.send("PUT", f"{L}/labels/production", {"revision": 1}))
done(api.post(f"{L}/feedback", {"harmful": ["r-00001"]}))
exported = api.get(f"{L}/export?format=ax").json()
merge = {"type": "MERGE", "bullet_ids": ["r-00001", "r-00002"], "content": "Check both twice."}
done(api.post(f"{L}/proposals", {"ops": [merge]}))
done(api.post(f"/operations/{done(api.get(f'{L}/operations'))['items'][0]['id']}/accept", {}))
done(
    api.send("PATCH", f"{L}/bullets/r-00003", {"version": 1, "content": "Check no parcel at all."})
)
done(api.post(f"{L}/bullets/r-00003/withdraw"))

paths = [f"{L}/bullets", f"{L}/render?label=production"]
paths += [P, f"{P}/bullets", f"{P}/operations", f"{P}/program", f"{P}/export?format=native"]
paths += [f"{P}/render", f"{P}/render?label=production", f"{P}/render?revision=1"]
paths += ["/datasets/parcels/examples?limit=1000", "/connections", f"/jobs/{finished}", "/audit"]
responses = {path: api.get(path) for path in paths}
assert {response.status_code for response in responses.values()} == {200}
answers = {path: r.text if "render" in path else r.json() for path, r in responses.items()}
ids = {"finished": finished, "queued": queued, "pending": pending}
print(json.dumps({"token": token, "answers": answers, "exported": exported, **ids}))
