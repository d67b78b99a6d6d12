"""SIGKILL each process of `start` but Postgres in turn, idle and busy, and time new jobs. Linux.

.venv/bin/python -m benchmarks.operations.each_process
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.support import harness, routing
from benchmarks.support.harness import ServerProcess
from benchmarks.support.product import Product, conclude
from dashboard.launcher import servers
from dashboard.launcher.processes import wait_until

ROLES = {
    "gunicorn": "web server",
    "--queues long": "long worker",
    "--queues short": "short worker",
    " beat ": "scheduler",
}
LAUNCHER = "launcher"
TARGET_SECONDS, PATIENCE_SECONDS = 60, 120


def processes(launcher: int) -> dict[str, int]:
    """Return the launcher and all below it but Postgres, by name."""
    found = {}
    for child in _children(launcher):
        command = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
        if command and Path(command.split()[0]).name != "postgres":
            name = next((role for mark, role in ROLES.items() if mark in command), command)
            found[name] = child
            found |= {f"{name}, child {n}": pid for n, pid in enumerate(_children(child), 1)}
    return dict(sorted(found.items())) | {LAUNCHER: launcher}


def _children(pid: int) -> Iterator[int]:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError):
            yield from map(int, (thread / "children").read_text().split())


class Work:
    """An Evaluate job and a reflection, so one for each worker, on a model that can be held."""

    def __init__(
        self, product: Product, held: routing.ModelServer, quick: routing.ModelServer
    ) -> None:
        self._product, self._held, self._keys = product, held, count()
        self.release = threading.Event()
        held.script = self._reply_once_released
        quick.script = _reply
        for slug, server in (("held", held), ("quick", quick)):
            connection = {"slug": slug, "base_url": server.url, "model": "scripted"}
            product.call("POST", "/connections", json=connection)
            product.playbook(slug, student=slug, teacher=slug)
        product.dataset("tickets", routing.as_csv(train=10, validation=5, test=5))

    def start(self, slug: str) -> list[int]:
        options = {"fresh": True, "concurrency": 1}
        job = {"kind": "evaluate", "dataset": "tickets", "options": options}
        update = {"example": "wet", "prediction": "general", "feedback": "Wrong."}
        update["key"] = str(next(self._keys))
        return [
            self._call("POST", f"/playbooks/{slug}/{path}", json=body)["id"]
            for path, body in (("jobs", job), ("updates", update))
        ]

    def start_held(self) -> list[int]:
        """Return once both jobs are in the middle of a call."""
        self.release.clear()
        self._held.requests.clear()
        jobs = self.start("held")
        if not wait_until(lambda: len(self._held.requests) >= 2, seconds=PATIENCE_SECONDS):
            raise SystemExit("FAILED  The jobs that keep the workers busy did not start.")
        return jobs

    def succeed(self, jobs: list[int]) -> bool:
        def statuses() -> set[str]:
            return {self._call("GET", f"/jobs/{job}")["status"] for job in jobs}

        wait_until(lambda: not statuses() & {"queued", "running"}, seconds=PATIENCE_SECONDS)
        return statuses() <= {"succeeded"}

    def _reply_once_released(self, messages: routing.Messages) -> str:
        self.release.wait(PATIENCE_SECONDS)
        return _reply(messages)

    def _call(self, method: str, path: str, **options: object) -> Any:
        """Try again while no web server answers."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up:
            with suppress(httpx2.TransportError):
                return self._product.call(method, path, **options)
            time.sleep(0.2)
        raise SystemExit("FAILED  The web server did not come back.")


def _reply(messages: routing.Messages) -> str:
    return '{"error": "None.", "key_insight": "Nothing.", "operations": []}'


def trial(
    desk: ServerProcess, work: Work, name: str, sent: signal.Signals, *, is_busy: bool
) -> float:
    """Return the seconds from the signal until the new jobs, and any busy ones, have succeeded."""
    busy = work.start_held() if is_busy else []
    everyone = processes(desk.pid)
    began = time.monotonic()
    os.kill(everyone[name], sent)
    if name == LAUNCHER:  # nothing of the product's is left to start it, so play its supervisor
        wait_until(lambda: not any(map(_is_alive, everyone.values())), seconds=30)
        desk.kill()
        desk.start()
    new = work.start("quick")
    has_succeeded = work.succeed(new)
    first = time.monotonic() - began
    work.release.set()
    has_succeeded &= work.succeed(busy)
    last = time.monotonic() - began
    state = f"{sent.name}, {'busy' if is_busy else 'idle'}"
    rest = f", those under way {last:.1f} s" if is_busy else ""
    print(f"{name:22} {state:14} new jobs {first:.1f} s{rest}", flush=True)
    is_whole = wait_until(lambda: processes(desk.pid).keys() == everyone.keys(), seconds=60)
    return last if has_succeeded and is_whole else float("inf")


def _is_alive(pid: int) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())  # a zombie has none
    return False


def main() -> None:
    with servers.listen(0) as probe:
        port = probe.getsockname()[1]
    with (
        harness.scratch_folder() as folder,
        routing.ModelServer(0) as held,
        routing.ModelServer(0) as quick,
    ):
        env = harness.environment(PLAYBOOK_DESK_HOME=str(folder / "home"))
        with harness.launched(folder, env, port) as desk:
            work = Work(Product(harness.api_client(port, harness.create_token(env))), held, quick)
            is_warm = work.succeed(work.start("quick"))
            killed = [
                trial(desk, work, name, signal.SIGKILL, is_busy=is_busy)
                for name in processes(desk.pid)
                for is_busy in (False, True)
            ]
            suspended = trial(desk, work, "long worker", signal.SIGSTOP, is_busy=False)
    conclude(
        {
            "undisturbed jobs succeed": is_warm,
            f"after each of {len(killed)} kills, every job succeeds within a minute": (
                max(killed) < TARGET_SECONDS
            ),
            "so they do after a worker is suspended": suspended < TARGET_SECONDS,
        }
    )


if __name__ == "__main__":
    main()
