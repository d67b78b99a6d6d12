"""Jobs whose worker is killed at a random moment, and one under a restart of Postgres.

.venv/bin/python -m benchmarks.jobs.crashes [--kills N]
"""

import argparse
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from benchmarks.support import harness, routing
from benchmarks.support.harness import MANAGE, ServerProcess
from benchmarks.support.product import Product, conclude
from dashboard.home import Home
from dashboard.launcher import postgres, servers
from dashboard.launcher.processes import wait_until

CONCURRENCY = 8


@contextmanager
def deployed() -> Iterator[tuple[Product, ServerProcess, int]]:
    """The product in separate processes: with the worker for jobs, and Postgres's process id."""
    with ExitStack() as stack:
        folder = stack.enter_context(harness.scratch_folder())
        home = Home(folder / "home")
        env = harness.environment(
            PLAYBOOK_DESK_HOME=str(home.path), PLAYBOOK_DESK_ALLOW_PRIVATE_URLS="1"
        )
        database = stack.enter_context(postgres.running(home))
        for command in ("migrate", "create_team main"):
            harness.run([*MANAGE, *command.split()], env)
        token = harness.create_token(env)
        with servers.listen(0) as probe:
            port = probe.getsockname()[1]
        commands = ("worker long", "worker short", "scheduler", f"web --bind 127.0.0.1:{port}")
        worker, *_ = [
            stack.enter_context(
                ServerProcess(str(number), [*MANAGE, *command.split()], folder, env)
            )
            for number, command in enumerate(commands)
        ]
        wait_until(lambda: servers.is_serving(port), seconds=120)
        yield Product(harness.api_client(port, token)), worker, database.pid


def restart_postgres(pid: int) -> None:
    """Killing one of its processes makes it drop every connection and recover from its log."""
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]), signal.SIGKILL)


class CrashedJob:
    """One job, on a playbook of its own."""

    def __init__(self, product: Product, server: routing.ModelServer, name: str) -> None:
        self._product, self._server = product, server
        self._playbook = product.playbook(name, student="scripted")
        server.requests.clear()
        options = {"fresh": True, "concurrency": CONCURRENCY}
        body = {"kind": "verified_evolve", "dataset": "tickets", "options": options}
        self._job = product.call("POST", f"{self._playbook}/jobs", json=body)["id"]

    def await_call(self, number: int) -> None:
        while len(self._server.requests) < number:
            time.sleep(0.002)

    def finish(self) -> tuple[float, list[Any], int]:
        """The seconds from now to its end, its ops, and the calls that were made again."""

        def has_succeeded() -> bool:
            with suppress(SystemExit):  # while the database is away
                return bool(
                    self._product.call("GET", f"/jobs/{self._job}")["status"] == "succeeded"
                )
            return False

        began = time.monotonic()
        wait_until(has_succeeded, seconds=120)
        seconds = time.monotonic() - began
        ops = [
            (op["type"], op["content"], *map(op["evidence"].get, ("verdict", "fixed", "broke")))
            for op in self._product.every(f"{self._playbook}/operations")
        ]
        return seconds, ops, sum(count - 1 for count in Counter(self._server.requests).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, chance, outcomes = parser.parse_args().kills, random.Random(0), []
    with routing.ModelServer(0.05) as server, deployed() as (product, worker, database):
        connection = {"slug": "scripted", "base_url": server.url, "model": "scripted"}
        product.call("POST", "/connections", json=connection)
        product.dataset("tickets", routing.as_csv(train=60, validation=20, test=20))
        _, expected, _ = CrashedJob(product, server, "undisturbed").finish()
        calls = len(server.requests)
        print(f"Undisturbed: {calls} calls, {len(expected)} ops.")
        for number in range(kills + 1):
            trial, moment = CrashedJob(product, server, f"trial-{number}"), chance.randint(1, calls)
            trial.await_call(moment)
            time.sleep(chance.uniform(0, 0.05))
            if number < kills:
                worker.kill()
                worker.start()
            else:
                restart_postgres(database)
            seconds, ops, repeated = trial.finish()
            outcomes.append((seconds, ops == expected, repeated))
            what = "Killed the worker" if number < kills else "Restarted Postgres"
            print(f"{what} at call {moment}: done {seconds:.0f} s later, {repeated} calls repeated")
    conclude(
        {
            "each job ends within a minute": all(seconds < 60 for seconds, _, _ in outcomes),
            "each has the undisturbed ops, once": bool(expected) and all(o[1] for o in outcomes),
            "only calls in flight are repeated": all(o[2] <= CONCURRENCY for o in outcomes),
        }
    )


if __name__ == "__main__":
    main()
