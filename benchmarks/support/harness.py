"""Real processes of the product, in a folder that is gone afterwards, and a list of checks."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from dashboard.launcher.processes import Child, stop_all, wait_until

ROOT = Path(__file__).resolve().parents[2]
MANAGE = (sys.executable, str(ROOT / "manage.py"))
START_SECONDS = 300


class Checks:
    def __init__(self) -> None:
        self.failures = 0

    def that(self, claim: str, holds: object, detail: object = "") -> None:
        """`detail` is shown only on failure."""
        print(f"ok      {claim}" if holds else f"FAILED  {claim}: {detail}", flush=True)
        self.failures += not holds

    def equal(self, claim: str, found: object, expected: object) -> None:
        self.that(claim, found == expected, f"{found!r:.400} is not {expected!r:.400}")

    def exit(self) -> None:
        sys.exit(1 if self.failures else 0)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="playbook-desk-benchmark-", dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def environment(**variables: str) -> dict[str, str]:
    """This process's, without anything that could lead to a real installation."""
    ours = ("PLAYBOOK_DESK_", "OPENAI_", "CELERY_", "DATABASE_URL", "DJANGO_", "PYTHONPATH")
    return {k: v for k, v in os.environ.items() if not k.startswith(ours)} | variables


def run(command: Sequence[str], env: Mapping[str, str], **options: Any) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        sys.exit(f"FAILED  {' '.join(command)}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return str(done.stdout).strip()


def create_token(env: Mapping[str, str], team: str = "main", role: str = "admin") -> str:
    return run([*MANAGE, "create_token", team, "--role", role], env)


def api_client(port: int, token: str, timeout: float = 60) -> httpx2.Client:
    return httpx2.Client(
        base_url=f"http://127.0.0.1:{port}/api/v1",
        headers={"Authorization": f"Bearer {token}"},
        timeout=timeout,
        trust_env=False,
    )


def call(api: httpx2.Client, method: str, path: str, **options: Any) -> Any:
    response = api.request(method, path, **options)
    if not response.is_success:
        sys.exit(f"FAILED  {method} {path}: {response.status_code} {response.text[:300]}")
    return response.json()


def everything(api: httpx2.Client, path: str, **filters: str) -> list[Any]:
    items: list[Any] = []
    while True:
        page = call(api, "GET", path, params={"limit": 1000, "offset": len(items), **filters})
        items += page["items"]
        if len(items) >= page["count"]:
            return items


def ended_job(api: httpx2.Client, job_id: int, seconds: float = 300) -> Any:
    began = time.monotonic()
    while True:
        job = call(api, "GET", f"/jobs/{job_id}")
        if job["status"] not in ("queued", "running") or time.monotonic() > began + seconds:
            return job
        time.sleep(min(0.1 + (time.monotonic() - began) / 50, 1))


class ServerProcess:
    """Runs for the length of a `with` block, and can be killed and started again within it."""

    def __init__(
        self, name: str, command: Sequence[str], folder: Path, env: Mapping[str, str], **more: Any
    ) -> None:
        self.name, self._command = name, command
        self._log, self._options = folder / f"{name}.log", {"env": env, **more}

    def __enter__(self) -> "ServerProcess":
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        stop_all([self._child], grace=40)

    @property
    def output(self) -> str:
        return self._log.read_text(errors="replace")

    @property
    def port(self) -> int:
        """The port in the "Ready:" line of `start`."""
        return int(self.output.partition("Ready: http://127.0.0.1:")[2].partition("/")[0])

    @property
    def password(self) -> str:
        """The admin's password, which a first `start` prints."""
        return str(re.findall(r"Password: +(\S+)", self.output)[0])

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def is_running(self) -> bool:
        return not self._child.has_ended

    def start(self) -> None:
        with self._log.open("a") as log:
            options = {"stdout": log, "stderr": log, **self._options}
            self._child = Child(self.name, self._command, stop_signal=signal.SIGTERM, **options)

    def kill(self) -> None:
        """SIGKILL, for it and its children."""
        self._child.wait_or_kill(deadline=0)

    def wait_for(self, words: str, *, times: int = 1) -> None:
        def has_said() -> bool:
            return self.output.count(words) >= times

        wait_until(lambda: has_said() or not self.is_running, seconds=START_SECONDS)
        if not has_said():
            sys.exit(f"FAILED  {self.name} did not start:\n{self.output[-3000:]}")


@contextmanager
def launched(
    folder: Path, env: Mapping[str, str], port: int = 0, name: str = "start"
) -> Iterator[ServerProcess]:
    """Run `start` without the demo, and yield it once it is ready."""
    command = [*MANAGE, "start", "--port", str(port), "--no-demo"]
    with ServerProcess(name, command, folder, env) as desk:
        desk.wait_for("Ready:")
        yield desk


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)


def exit_if_missed(targets: Sequence[str]) -> None:
    sys.exit("Missed: " + ", ".join(targets) if targets else 0)
