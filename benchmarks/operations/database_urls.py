"""The main job with DATABASE_URL in its query form, and behind PgBouncer in transaction mode.

.venv/bin/python -m benchmarks.operations.database_urls [--pgbouncer PATH]
"""

import argparse
import os
import pwd
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psycopg

from benchmarks.operations import tickets
from benchmarks.operations.kills import outside_database
from benchmarks.support import harness, routing
from benchmarks.support.harness import MANAGE, Checks, ServerProcess, call, everything, run
from dashboard.home import Home, is_root
from dashboard.launcher import postgres
from dashboard.launcher.processes import wait_until

P = "/playbooks/routing"
# Each transaction goes to the next server, so whatever leans on a session fails at once.
PGBOUNCER = """\
[databases]
desk = host={server}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = scram-sha-256
auth_file = {folder}/users.txt
pool_mode = transaction
default_pool_size = 8
min_pool_size = 4
server_round_robin = 1
"""


@contextmanager
def pooler(program: str, folder: Path, server: str) -> Iterator[str]:
    """Run PgBouncer on a socket of its own, and yield its URL."""
    (own := folder / "pgbouncer").mkdir()
    (own / "users.txt").write_text('"tenant" "two words"\n')
    (own / "pgbouncer.ini").write_text(PGBOUNCER.format(server=server, folder=own))
    command = [program, str(own / "pgbouncer.ini")]
    if is_root():  # which it refuses to be
        os.chown(own, owner := Path(server).stat().st_uid, -1)
        command += ["--user", pwd.getpwuid(owner).pw_name]
    with ServerProcess("pgbouncer", command, folder, harness.environment()) as running:
        running.wait_for("process up")
        yield f"postgresql:///desk?host={own}&port=6432&user=tenant&password=two%20words"


def changes_servers(url: str) -> bool:
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as link:

        def server() -> object:
            return link.execute("SELECT pg_backend_pid()").fetchone()

        first = server()
        return wait_until(lambda: server() != first, seconds=10)


def main_job(api: httpx2.Client, checks: Checks) -> float:
    """Upload, evolve, accept and serve. Return the job's seconds."""
    with tickets.TicketStudent() as student, routing.ModelServer(0) as receiver:
        student.connect(api)
        webhook = {"name": "Jobs", "url": receiver.url, "events": ["job.ended"]}
        call(api, "POST", "/webhooks", json=webhook)
        tickets.upload(api)
        began = time.monotonic()
        job = harness.ended_job(api, tickets.start_job(api, "routing"))
        seconds = time.monotonic() - began
        checks.equal("the job succeeds", (job["status"], job["error"] or ""), ("succeeded", ""))
        checks.that("its webhook arrives", wait_until(lambda: bool(receiver.requests), seconds=30))
    ops = everything(api, f"{P}/operations")
    for op in ops:
        call(api, "POST", f"/operations/{op['id']}/accept")
    rendered = api.get(f"{P}/render").text
    served = [op for op in ops if op["content"] in rendered]
    checks.equal("each lesson is accepted and served", len(served), tickets.LESSONS)
    erased = call(api, "POST", "/erasures", json={"text": "hello parcel 007"})
    checks.that("an erasure finds its text", erased["count"], erased)
    return seconds


def try_url(name: str, url: str, folder: Path, checks: Checks) -> None:
    print(f"\n{name}")
    env = harness.environment(DATABASE_URL=url, PLAYBOOK_DESK_HOME=str(folder / "home"))
    with harness.launched(folder, env) as desk:
        seconds = main_job(harness.api_client(desk.port, harness.create_token(env)), checks)
        ready = httpx2.get(f"http://127.0.0.1:{desk.port}/readyz", trust_env=False, timeout=30)
        checks.equal("/readyz is ok", ready.json(), {"status": "ok"})
        print(run([*MANAGE, "verify_audit"], env))
        print(run([*MANAGE, "backup", str(folder / "desk.zip")], env))
        faults = [word for word in ("Traceback", "ERROR", "error") if word in desk.output]
        checks.that("no process logged an error", not faults, desk.output[-3000:])
    print(f"The job took {seconds:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pgbouncer", default="pgbouncer", help="the program")
    program, checks = parser.parse_args().pgbouncer, Checks()
    if not shutil.which(program):
        parser.error(f"{program} is not installed. Install it, or name it with --pgbouncer.")
    for is_pooled in (False, True):
        with harness.scratch_folder() as folder, postgres.running(home := Home(folder / "db")):
            outside_database(home)
            server = home.database_settings()["HOST"]
            if not is_pooled:
                url = f"postgresql:///desk?host={server}&port=5432&user=tenant"
                try_url("In the query form", url, folder, checks)
                continue
            with pooler(program, folder, server) as url:
                try_url("Behind PgBouncer", url, folder, checks)
                checks.that("PgBouncer moves a client between servers", changes_servers(url))
    checks.exit()


if __name__ == "__main__":
    main()
