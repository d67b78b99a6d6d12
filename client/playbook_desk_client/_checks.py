"""`check`, which asks whether a playbook's file is worse than what is live."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from playbook_desk_client._check_reports import as_markdown, as_text, failure_as_markdown, one_line
from playbook_desk_client._errors import Error, JobFailed, Unavailable
from playbook_desk_client._server import Server

PASSED, REGRESSED, UNDECIDED = 0, 1, 2
QUICKEST_POLL, SLOWEST_POLL = 0.1, 2.0


def check(
    server: Server, file: Path, fields: dict[str, Any], *, markdown: Path | None, timeout: float
) -> int:
    """Run the check, print its report, and return the exit code."""
    try:
        job = _run(server, file, fields, timeout)
    except (Error, OSError) as error:
        if markdown:  # or the report of an earlier run would stand
            _write(markdown, failure_as_markdown(file.name, str(error)))
        raise
    live = f"revision {job['revision']}"
    live = f"{fields['label']}, {live}" if fields.get("label") else live
    print(as_text(job, live))
    if markdown:
        _write(markdown, as_markdown(job, file.name, live))
    return {True: PASSED, False: REGRESSED, None: UNDECIDED}[job["result"]["passed"]]


def _run(server: Server, file: Path, fields: dict[str, Any], timeout: float) -> Any:
    started = server.ask(
        "POST",
        f"{server.playbook}/checks",
        data={name: value for name, value in fields.items() if value is not None},
        files={"file": (file.name, file.read_bytes())},
    )
    for warning in started["warnings"]:
        print(f"Warning: {one_line(warning)}", file=sys.stderr)
    print(f"Job {started['id']}: {started['url']}", file=sys.stderr)
    try:
        job = _ended(server, started, timeout)
    except BaseException:  # nobody waits for it now, so it should cost no more calls
        with suppress(Error):
            server.send("POST", f"/jobs/{started['id']}/cancel", timeout=5)
        raise
    if job["status"] != "succeeded":
        raise JobFailed(one_line(job["error"] or f"Job {job['id']} was cancelled."), job["id"])
    return job | {"url": started["url"]}


def _ended(server: Server, job: Any, timeout: float) -> Any:
    """Poll until the job ends. A server that restarts meanwhile resumes it."""
    deadline, pause = time.monotonic() + timeout, QUICKEST_POLL
    state = "It is still queued."
    while job["status"] in ("queued", "running"):
        if time.monotonic() > deadline:
            raise JobFailed(f"Job {job['id']} did not end within {timeout:g} s. {state}", job["id"])
        time.sleep(pause)
        pause = min(pause * 1.5, SLOWEST_POLL)
        try:
            job = server.ask("GET", f"/jobs/{job['id']}", timeout=10)
            state = f"It is still {job['status']}."
        except Unavailable as error:
            state = str(error)
    return job


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
