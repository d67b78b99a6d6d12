"""A backup taken under load, restored into an empty home.

.venv/bin/python -m benchmarks.operations.restores [--seconds 60]
"""

import argparse
import subprocess
import time
from pathlib import Path

import httpx2

from benchmarks.operations import tickets
from benchmarks.operations.load import Load, P
from benchmarks.support.harness import (
    MANAGE,
    Checks,
    api_client,
    call,
    create_token,
    ended_job,
    environment,
    everything,
    launched,
    run,
    scratch_folder,
)

FORMATS = ("native", "ax", "delia", "ace", "skillbook", "markdown")


def in_home(folder: Path, name: str) -> dict[str, str]:
    return environment(PLAYBOOK_DESK_HOME=str(folder / name), PLAYBOOK_DESK_EMBEDDING_THREADS="1")


def exports(api: httpx2.Client) -> dict[str, bytes]:
    """Of what the load leaves alone, since only that is known as of the backup's moment."""
    paths = [f"/playbooks/quiet/export?format={name}" for name in FORMATS]
    paths += ["/datasets/tickets/export", "/playbooks/quiet/operations", "/connections"]
    return {path: api.get(path).raise_for_status().content for path in paths}


def render(api: httpx2.Client, revision: int) -> str:
    return api.get(f"{P}/render", params={"revision": revision}).raise_for_status().text


def furnish(api: httpx2.Client, student: tickets.TicketStudent) -> None:
    student.connect(api)
    tickets.upload(api)
    ended_job(api, tickets.start_job(api, "quiet"))
    for op in everything(api, "/playbooks/quiet/operations")[:2]:
        call(api, "POST", f"/operations/{op['id']}/accept", json={})
    voted = [everything(api, "/playbooks/quiet/bullets")[0]["id"]]
    call(api, "POST", "/playbooks/quiet/feedback", json={"helpful": voted})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of load before the backup")
    parser.add_argument("--port", type=int, default=8133, help="the first of two")
    options, checks = parser.parse_args(), Checks()
    with scratch_folder() as folder, tickets.TicketStudent() as student:
        file = str(folder / "desk.zip")
        first_home, second_home = in_home(folder, "first"), in_home(folder, "second")
        with launched(folder, first_home, options.port):
            token = create_token(first_home)
            api, load = api_client(options.port, token), Load([options.port], token)
            furnish(api, student)
            load.furnish(api)
            student.latency = options.seconds / 5  # so that the job is under way at the backup
            job_id = tickets.start_job(api, "interrupted")
            with load:
                time.sleep(options.seconds)
                print(run([*MANAGE, "rotate_key"], first_home))
                began = time.monotonic()
                print(run([*MANAGE, "backup", file, "--with-keys"], first_home))
                ended = time.monotonic()
                status = call(api, "GET", f"/jobs/{job_id}")["status"]
                time.sleep(1)
            student.latency = 0
            during = sum(began < w.sent_at < ended for w in (*load.votes, *load.edits))
            checks.that(f"{during} writes were sent in the backup's {ended - began:.1f} s", during)
            checks.equal("a job was under way", status, "running")

            restoring = time.monotonic()
            print(run([*MANAGE, "restore", file], second_home))
            size = Path(file).stat().st_size / 1e6
            print(f"{size:.1f} MB, restored in {time.monotonic() - restoring:.1f} s")
            with launched(folder, second_home, options.port + 1, name="second"):
                copy = api_client(options.port + 1, token)
                checks.equal("the exports are equal, byte for byte", exports(copy), exports(api))
                head = call(copy, "GET", P)["revision"]
                checks.equal(
                    "so is the busy playbook's text", render(copy, head), render(api, head)
                )
                chains = [everything(one, "/audit", playbook="busy")[::-1] for one in (copy, api)]
                checks.equal("its audit starts the first's", chains[0], chains[1][: len(chains[0])])
                load.check(copy, checks, between=(began, ended))
                job = ended_job(copy, job_id)
                found = (job["status"], job["error"] or "")
                checks.equal("the job ends, using the stored API key", found, ("succeeded", ""))
                for command, code in ((["verify_audit"], 0), (["restore", file], 1)):
                    done = subprocess.run([*MANAGE, *command], env=second_home, check=False)
                    checks.equal(f"{command[0]} now exits {code}", done.returncode, code)
    checks.exit()


if __name__ == "__main__":
    main()
