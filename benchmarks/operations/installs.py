"""The whole loop from each way of installing, outside the checkout. Run it as root, on Linux.

.venv/bin/python -m benchmarks.operations.installs [--python /usr/bin/python3] [CASE ...]

It installs the last commit. The ordinary user is `nobody`, who must be able to run --python.
"""

import argparse
import os
import pwd
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.support.harness import (
    ROOT,
    Checks,
    ServerProcess,
    api_client,
    call,
    ended_job,
    environment,
    everything,
    run,
    scratch_folder,
)

CASES = ("wheel-root", "wheel-user", "git-root", "git-user", "no-postgres")
TICKETS = ROOT / "playbooks" / "demo" / "tickets.csv"
# Only that process and its children see the empty folder. The machine's Postgres is not touched.
HIDE_POSTGRES = 'if [ -d "$0" ]; then mount -t tmpfs hidden "$0" || exit; fi; exec "$@"'
WITHOUT_POSTGRES = ("unshare", "--mount", "sh", "-c", HIDE_POSTGRES, "/usr/lib/postgresql")


class Account:
    """Root or `nobody`, with a new home folder that holds a clone of the repository."""

    def __init__(self, folder: Path, name: str, python: str) -> None:
        user = pwd.getpwnam(name)
        self.home = folder / "home"
        self.clone = self.home / "clone"
        self.home.mkdir()
        run(["git", "clone", "--quiet", "--no-local", str(ROOT), str(self.clone)], os.environ)
        run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", str(self.home)], os.environ)
        ids = (f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups")
        self.prefix = ("setpriv", *ids)
        self.env = environment(PATH=f"{Path(python).parent}:/usr/local/bin:/usr/bin:/bin")
        if user.pw_uid:  # whose default home is tried too; root's default would be the machine's
            self.env = {k: v for k, v in self.env.items() if not k.startswith(("XDG_", "MAMBA_"))}
            self.env |= {"HOME": str(self.home), "USER": name}
        else:
            self.env |= {"PLAYBOOK_DESK_HOME": str(self.home / "desk")}

    def run(self, *command: str | Path, **options: Any) -> str:
        return run([*self.prefix, *map(str, command)], self.env, cwd=self.home, **options)


def install(account: Account, source: str, python: str) -> str:
    """Gives the command. The clone is gone afterwards, so nothing can come from it."""
    programs = account.home / "venv" / "bin"
    account.run(python, "-m", "venv", programs.parent)
    wanted = f"git+file://{account.clone}"
    if source == "wheel":
        account.run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", "dist", account.clone)
        wanted = str(next((account.home / "dist").glob("*.whl")))
    account.run(programs / "pip", "install", "--no-compile", wanted)
    shutil.rmtree(account.clone)
    return str(programs / "playbook-desk")


def whole_loop(port: int, token: str, password: str, checks: Checks) -> None:
    api = api_client(port, token)
    call(
        api,
        "POST",
        "/datasets",
        data={"slug": "tickets", "expected": "queue"},
        files={"file": TICKETS.read_bytes()},
    )
    call(api, "POST", "/playbooks", json={"slug": "mine", "name": "Mine"})
    request = {"kind": "verified_evolve", "dataset": "tickets"}
    job = ended_job(api, call(api, "POST", "/playbooks/mine/jobs", json=request)["id"])
    checks.equal("an upload evolves", (job["status"], job["error"] or ""), ("succeeded", ""))
    op = everything(api, "/playbooks/mine/operations")[0]

    browser = httpx2.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, timeout=60)

    def post(path: str, **fields: str) -> None:
        fields["csrfmiddlewaretoken"] = browser.cookies["desk_csrf"]
        browser.post(path, data=fields).raise_for_status()

    browser.get("/login/")
    post("/login/", username="admin", password=password)
    paths = (f"/t/main/ops/{op['id']}/", f"/t/main/jobs/{job['id']}/", "/api-docs/")
    pages = "".join(browser.get(path).raise_for_status().text for path in paths)
    checks.that("its op is shown for review", f"/ops/{op['id']}/accept/" in pages)
    files = set(re.findall(r'"(/static/[^"]+)"', pages))
    missing = [file for file in files if not browser.get(file).is_success]
    checks.that(f"the pages' {len(files)} static files are served", files and not missing, missing)
    post(f"/t/main/ops/{op['id']}/accept/")
    served = api.get("/playbooks/mine/render").text
    checks.that("accepted there, it is served", op["content"] in served, served)


def try_case(case: str, python: str, port: int, checks: Checks) -> None:
    with scratch_folder() as folder:
        account = Account(folder, "root" if case.endswith("root") else "nobody", python)
        if case == "no-postgres":
            start = [*WITHOUT_POSTGRES, *account.prefix, str(account.clone / "scripts/start")]
            manage = [str(account.clone / name) for name in (".venv/bin/python", "manage.py")]
        else:
            manage = [install(account, case.partition("-")[0], python)]
            start = [*account.prefix, *manage, "start"]
        start += ["--port", str(port)]
        with ServerProcess(case, start, folder, account.env, cwd=account.home) as server:
            server.wait_for("Ready:")
            if case == "no-postgres":
                checks.that("it installs Postgres", "Postgres is not installed" in server.output)
            token = account.run(*manage, "create_token", "main", "--role", "admin")
            whole_loop(port, token, server.password, checks)
            checks.that("the audit is whole", "whole" in account.run(*manage, "verify_audit"))
        checks.that("it stops when told to", server.output.endswith("Stopped.\n"), server.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--python", default="/usr/bin/python3", help="3.11 or later, with venv")
    parser.add_argument("--port", type=int, default=8135)
    options, checks = parser.parse_args(), Checks()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"There is no case {min(unknown)}.")
    if os.geteuid():
        sys.exit("This tries root and an ordinary user in turn, so it must be run as root.")
    for case in options.cases or CASES:
        print(f"\n{case}", flush=True)
        try_case(case, options.python, options.port, checks)
    checks.exit()


if __name__ == "__main__":
    main()
