"""Two web servers and three workers on Redis, under load, while one of each kind is killed.

.venv/bin/python -m benchmarks.operations.kills [--seconds 300] [--redis PATH]
"""

import argparse
import json
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import httpx2
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.operations import tickets
from benchmarks.operations.load import Load
from benchmarks.support.harness import (
    MANAGE,
    Checks,
    ServerProcess,
    api_client,
    create_token,
    ended_job,
    environment,
    everything,
    run,
    scratch_folder,
)
from dashboard.home import DATABASE, DATABASE_USER, Home, new_secrets
from dashboard.launcher import postgres
from dashboard.launcher.processes import wait_until

JOBS = 4
ROUNDS_A_JOB = 90  # about: its student's calls, over the four that it makes at a time
KILLS = {"long-1": 0.2, "web-1": 0.4, "redis": 0.6}  # when, as a share of the run
DOWN = 0.04  # for how long
SCRAPE_TOKEN = "token-of-the-scraper"


def outside_database(home: Home) -> str:
    """The URL of a database whose owner is no superuser, as a hosted one's is not."""
    socket = home.database_settings()["HOST"]
    with psycopg.connect(host=socket, user=DATABASE_USER, dbname=DATABASE, autocommit=True) as link:
        link.execute("CREATE ROLE tenant LOGIN")
        link.execute("CREATE DATABASE desk OWNER tenant")
    return f"postgresql://tenant@{quote(socket, safe='')}/desk"


def start_servers(
    stack: ExitStack, folder: Path, env: dict[str, str], ports: list[int]
) -> dict[str, ServerProcess]:
    commands = {
        "web-1": f"web --processes 1 --bind 127.0.0.1:{ports[0]}",
        "web-2": f"web --processes 1 --bind 127.0.0.1:{ports[1]}",
        "long-1": "worker long",
        "long-2": "worker long",
        "short": "worker short",
        "scheduler": "scheduler",
    }
    servers = {}
    for name, command in commands.items():  # each in a home of its own, as on separate machines
        own = env | {"PLAYBOOK_DESK_HOME": str(folder / name), "TMPDIR": str(folder)}
        servers[name] = stack.enter_context(
            ServerProcess(name, [*MANAGE, *command.split()], folder, own)
        )
    for name in list(commands)[:-1]:
        servers[name].wait_for("Booting worker" if name.startswith("web") else "ready.")
    return servers


def readiness(port: int) -> str:
    try:
        return str(httpx2.get(f"http://127.0.0.1:{port}/readyz", timeout=20).json()["status"])
    except httpx2.TransportError:
        return "no answer"


def kill_in_turn(
    servers: dict[str, ServerProcess], api: httpx2.Client, seconds: float, checks: Checks
) -> int:
    """Gives the job that was started while Redis was down."""
    began = time.monotonic()

    def at(share: float) -> None:
        time.sleep(max(began + share * seconds - time.monotonic(), 0))

    for name, share in KILLS.items():
        at(share)
        print(f"{time.monotonic() - began:5.0f} s  killing {name}", flush=True)
        servers[name].kill()
        if name == "redis":
            checks.equal("/readyz tells of it", readiness(api.base_url.port or 0), "no broker")
            late_job = tickets.start_job(api, "late")
        at(share + DOWN)
        servers[name].start()
    at(1)
    return late_job


def check_jobs(api: httpx2.Client, jobs: dict[str, int], database: str, checks: Checks) -> None:
    for slug, job_id in jobs.items():
        job = ended_job(api, job_id)
        ops = Counter(op["content"] for op in everything(api, f"/playbooks/{slug}/operations"))
        found = (job["status"], job["error"] or "", list(ops.values()))
        expected = ("succeeded", "", [1] * tickets.LESSONS)
        checks.equal(f"{slug} succeeded, and proposed each lesson once", found, expected)
    with psycopg.connect(database) as link:
        resumed = link.execute("SELECT FROM playbooks_job WHERE attempt > 1").rowcount
    checks.that(f"the killed worker was in {resumed} jobs, which were resumed", resumed)


def check_monitoring(
    servers: dict[str, ServerProcess], port: int, token: str, checks: Checks
) -> None:
    headers = {"Authorization": f"Bearer {SCRAPE_TOKEN}"}
    text = httpx2.get(f"http://127.0.0.1:{port}/metrics", headers=headers).text
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    counted = sum(s.value for s in samples if s.name == "playbook_desk_requests_total")
    logged = servers["web-2"].output.count('"logger": "dashboard.requests"')
    checks.equal("the metrics count the requests that were logged", counted, logged)
    output = "".join(server.output for name, server in servers.items() if name != "redis")
    odd = [line for line in output.splitlines() if not _is_json(line)]
    checks.that("every line of the logs is JSON", not odd, odd[:5])
    private = [word for word in (token, tickets.API_KEY, "parcel", "Route it") if word in output]
    checks.that("no key, bullet or prompt is in them", not private, private)
    ended = [name for name, server in servers.items() if not server.is_running]
    checks.that("no other process has stopped", not ended, ended)


def _is_json(line: str) -> bool:
    try:
        return "message" in json.loads(line)
    except ValueError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--redis", default="redis-server", help="the program")
    parser.add_argument("--port", type=int, default=8130, help="the first of three")
    options = parser.parse_args()
    if not shutil.which(options.redis):
        parser.error(f"{options.redis} is not installed. Install Redis, or name it with --redis.")
    ports, redis_port, checks = [options.port, options.port + 1], options.port + 2, Checks()
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        stack.enter_context(postgres.running(database_home := Home(folder / "database")))
        secrets = new_secrets()
        env = environment(
            DATABASE_URL=outside_database(database_home),
            CELERY_BROKER_URL=f"redis://127.0.0.1:{redis_port}/0",
            PLAYBOOK_DESK_HOME=str(folder / "commands"),
            PLAYBOOK_DESK_SECRET_KEY=secrets["secret_key"],
            PLAYBOOK_DESK_ENCRYPTION_KEYS=secrets["encryption_key"],
            PLAYBOOK_DESK_PROMETHEUS_TOKEN=SCRAPE_TOKEN,
            PLAYBOOK_DESK_ALLOW_PRIVATE_URLS="1",
            PLAYBOOK_DESK_EMBEDDING_THREADS="1",
        )
        # It saves nothing, so the kill loses every message that it holds.
        command = [options.redis, "--bind", "127.0.0.1", "--port", str(redis_port), "--save", ""]
        redis = stack.enter_context(ServerProcess("redis", command, folder, env, cwd=folder))
        redis.wait_for("Ready to accept connections")
        run([*MANAGE, "migrate", "--skip-checks"], env)
        run([*MANAGE, "create_team", "main"], env)
        token = create_token(env)
        student = stack.enter_context(tickets.TicketStudent())
        servers = start_servers(stack, folder, env, ports) | {"redis": redis}
        api, load = api_client(ports[1], token), Load(ports, token)
        load.furnish(api)
        student.connect(api)
        tickets.upload(api)
        student.latency = 0.8 * options.seconds / ROUNDS_A_JOB
        jobs = {f"job-{n}": tickets.start_job(api, f"job-{n}") for n in range(1, JOBS + 1)}
        with load:
            jobs["late"] = kill_in_turn(servers, api, options.seconds, checks)
        student.latency = 0
        load.report()
        load.check(api, checks)
        checks.equal("only the killed web server missed requests", {*load.unanswered}, {ports[0]})
        check_jobs(api, jobs, env["DATABASE_URL"], checks)
        is_back = wait_until(lambda: readiness(ports[0]) == "ok", seconds=60)
        checks.that("the killed web server is ready again", is_back)
        check_monitoring(servers, ports[1], token, checks)
        audit = subprocess.run([*MANAGE, "verify_audit"], env=env, check=False)
        checks.equal("verify_audit passes", audit.returncode, 0)
    checks.exit()


if __name__ == "__main__":
    main()
