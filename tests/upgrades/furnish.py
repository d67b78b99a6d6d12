"""Run by a release's code: fills its database, backs it up, and prints what its API answers.

It ends as a killed server would, with tasks in the queue and a client's job under way.
"""

import gc
import io
import json
import os
import sys
import threading
import time
from datetime import timedelta

import django

gc.disable()  # which saves seconds of a short life
django.setup()

from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from playbooks.services.running import mailboxes  # noqa: E402

from dashboard.celery import app  # noqa: E402
from playbooks.adapters.embeddings import LocalEmbedder  # noqa: E402
from playbooks.tasks import job_run  # noqa: E402
from tests.support import parcels  # noqa: E402
from tests.support.desk import Api  # noqa: E402
from tests.support.words import WordModel  # noqa: E402

MODEL_URL, RECEIVER_URL, BACKUP, EMPTY = sys.argv[1:]
LocalEmbedder._load = lambda *arguments, **options: WordModel()
mailboxes.PATIENCE = timedelta(hours=1)  # so that the client's job outlasts this script
P = "/playbooks/support"


def done(response):
    assert response.status_code < 300, response.text
    return response.json() if response.content else None


def file(name, text):
    upload = io.BytesIO(text.encode())
    upload.name = name
    return upload


def ran(playbook, **request):
    job_run(job_id := done(api.post(f"{playbook}/jobs", request))["id"])
    assert done(api.get(f"/jobs/{job_id}"))["status"] == "succeeded"
    return job_id


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall()


call_command("migrate", verbosity=0, skip_checks=True)
with connection.cursor() as cursor:  # to restore into, since building a schema is slow
    cursor.execute(f"CREATE DATABASE {EMPTY} TEMPLATE {connection.settings_dict['NAME']}")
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
model = {"slug": "m", "base_url": MODEL_URL, "model": "m", "api_key": "the-old-key"}
done(api.post("/connections", model))
done(api.send("PUT", f"{P}/program", {"instruction": "Route it.", "student": "m"}))
finished = ran(P, kind="verified_evolve", dataset="parcels")
accepted, rejected, pending = (op["id"] for op in done(api.get(f"{P}/operations"))["items"])
done(api.post(f"/operations/{accepted}/accept", {}))
done(api.post(f"/operations/{rejected}/reject", {"reason": "Too broad."}))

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
sys.stdin = io.StringIO("both")
call_command("erase", "acme", "--yes", stdout=sys.stderr)  # which queues the bullet's embedding

# A program with no default left, which is then changed: one op is measured under each version.
D = "/playbooks/depot"
done(api.post("/playbooks", {"slug": "depot", "name": "Depot"}))
few = "ticket,label\n" + "".join(f"{ticket},{team}\n" for ticket, team in parcels.ROWS[::5])
done(api.upload("/datasets", slug="few", file=file("a.csv", few)))
for tolerance in (1, 2):
    program = {"instruction": "Sort it. 配送", "student": "m", "target": "responder"}
    program |= {"serving": {"k": 7}, "metric_options": {"threshold": 1, "tolerance": tolerance}}
    done(api.send("PUT", f"{D}/program", program))
    ran(D, kind="verified_evolve", dataset="few", options={"max_proposals": 1})
outdated, fresh = (op["id"] for op in done(api.get(f"{D}/operations"))["items"])
done(api.post("/connections", model | {"slug": "blank", "model": "blank"}))
evaluated = ran(D, kind="evaluate", dataset="few", options={"compare_student": "blank"})
for key in ("once", "again"):  # the second arrives at the same lesson, and so endorses the first
    run = {"example": "late box", "prediction": "general", "expected": "tracking", "key": key}
    job_run(done(api.post(f"{D}/updates", run | {"feedback": "Wrong."}))["id"])
reflecting = done(api.post(f"{D}/updates", run | {"feedback": "Late.", "key": "last"}))["id"]

# Two bullets that were voted down, of which a reviewer has refused to remove one.
S = "/playbooks/shelf"
done(api.post("/playbooks", {"slug": "shelf", "name": "Shelf"}))
done(api.send("PUT", f"{S}/program", {"instruction": "Route it.", "student": "m"}))
lines = ["[s-00001] helpful=0 harmful=30 :: Never quote a delivery date."]
lines += ["[s-00002] helpful=0 harmful=30 :: Ask each customer for their shoe size."]
lines += [f"[s-00003] helpful=9 harmful=0 :: {parcels.rule('wet', 'freight')}"]
done(api.upload(f"{S}/import", file=file("a.txt", "\n".join(["## RULES", *lines]))))
tidied = ran(S, kind="tidy", dataset="few")
for op in done(api.get(f"{S}/operations"))["items"]:
    if op["bullet_ids"] == ["s-00001"]:
        done(api.post(f"/operations/{op['id']}/reject", {"reason": "Legal wants it."}))
    else:
        done(api.post(f"/operations/{op['id']}/accept", {}))
        done(api.post(f"/operations/{op['id']}/undo", {}))

rows = [{"inputs": {"ticket": ticket}, "expected": team} for ticket, team in parcels.ROWS[::10]]
examples = file("examples.json", json.dumps(rows))
by_client = done(api.upload(f"{D}/client-jobs", examples=examples, function="route"))["id"]
threading.Thread(target=job_run, args=[by_client], daemon=True).start()
while not (errands := done(api.post(f"/jobs/{by_client}/errands", {}))["errands"]):
    time.sleep(0.01)

queued = done(api.post(f"{P}/jobs", {"kind": "verified_evolve", "dataset": "few"}))["id"]
tidying = done(api.post(f"{S}/jobs", {"kind": "tidy"}))["id"]
hook = done(api.post("/webhooks", {"name": "Deploys", "url": RECEIVER_URL}))["id"]
done(api.post(f"/webhooks/{hook}/test"))
app.send_task(app.conf.beat_schedule["sweep"]["task"])

paths = [f"{L}/bullets", f"{L}/render?label=production", f"{D}/operations", f"{S}/operations"]
paths += [P, f"{P}/bullets", f"{P}/operations", f"{P}/program", f"{P}/export?format=native"]
paths += [f"{P}/render", f"{P}/render?label=production", f"{P}/render?revision=1"]
paths += ["/datasets/parcels/examples?limit=1000", "/connections", "/audit", f"{S}/bullets"]
paths += [f"/jobs/{job}" for job in (finished, evaluated, tidied, tidying)]
paths += [f"/jobs/{evaluated}/examples", f"/jobs/{evaluated}/calls", f"/jobs/{finished}/report"]
responses = {path: api.get(path) for path in paths}
assert {response.status_code for response in responses.values()} == {200}
answers = {path: r.text if "render" in path else r.json() for path, r in responses.items()}

# The release also reads answers that do not say whether they failed, though it writes none.
for table, column in (("marks", "a_data"), ("operation", "evidence_data"), ("trial", "data")):
    unsaid = f"""regexp_replace({column}::text, '"failed": \\w+', '"failed": null', 'g')::jsonb"""
    sql(f"UPDATE playbooks_{table} SET {column} = {unsaid} RETURNING 1")

call_command("backup", BACKUP, stdout=sys.stderr)
tables = [name for name in connection.introspection.table_names() if name.startswith("playbooks_")]
stored = {"token": token, "answers": answers, "exported": exported, "errands": errands}
stored["rows"] = {table: sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables}
stored["blanks"] = [key for (key,) in sql("SELECT key FROM playbooks_rollout WHERE output = ''")]
stored |= {"pending": pending, "outdated": outdated, "fresh": fresh, "finished": finished}
stored |= {"queued": queued, "tidying": tidying, "reflecting": reflecting, "by_client": by_client}
print(json.dumps(stored), flush=True)
os._exit(0)
