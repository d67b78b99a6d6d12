"""One team's serving, job and webhook, while another team holds everything that it can.

    .venv/bin/python -m benchmarks.operations.isolation [--runs 200000]

The other team keeps up 40 Try it requests and eight jobs on a model that hangs, and 40 bodies that
stall. It also erases three texts from its runs, one after another, while failing ones arrive. It
exits 1 if a target is missed.
"""

import argparse
import itertools
import multiprocessing
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from benchmarks.support import harness, routing, wire
from benchmarks.support.harness import MANAGE, Checks
from benchmarks.support.product import Product
from benchmarks.support.wire import Wire
from dashboard.launcher.processes import wait_until

HELD, JOBS = 40, 8
PHASE_SECONDS, RETRY_SECONDS = 20, 2
MOST_RATIO, MOST_SECONDS = 3, 5
# Each is in one run of a hundred. Three erasures in a row give a p99 enough requests.
PRIVATE = [f"jane.{letter}@example.com" for letter in "abc"]
P = "/api/v1/playbooks/main"
EXAMPLES = "text,label\n" + "".join(f"Ticket {n},{'ab'[n % 2]}\n" for n in range(40))

Samples = dict[str, list[tuple[int, float]]]  # by route: each answer's status and seconds


def sample(port: int, token: str, seconds: float) -> Samples:
    """Ask for `render` and `context` in turn, on enough connections to reach every process."""
    samples: Samples = {"render": [], "context": []}
    until = time.monotonic() + seconds
    with ExitStack() as stack:
        lines = itertools.cycle([stack.enter_context(Wire(port)) for _ in range(8)])
        while time.monotonic() < until:
            line, query = next(lines), {"query": f"Where is parcel {time.monotonic_ns() % 9999}?"}
            for route, body in (("render", None), ("context", query)):
                samples[route].append(line.ask(wire.request(f"{P}/{route}", token, body)))
                time.sleep(0.005)
    return samples


class TeamClient(Product):
    """With a playbook, a dataset, and a model on this server."""

    def __init__(self, port: int, token: str, model: routing.ModelServer) -> None:
        super().__init__(harness.api_client(port, token, timeout=3600))
        self.port, self.token = port, token
        connection = {"slug": "model", "base_url": model.url, "model": "scripted", "timeout": 600}
        self.call("POST", "/connections", json=connection)
        self.path = self.playbook("main", student="model")
        self.dataset("tickets", EXAMPLES)
        bullets = "\n".join(f"- Look up parcel {n} before you answer." for n in range(100))
        self.call("POST", f"{self.path}/import", files={"file": ("rules.md", bullets)})

    def start_job(self, playbook: str) -> int:
        body = {"kind": "evaluate", "dataset": "tickets"}
        return int(self.call("POST", f"{playbook}/jobs", json=body)["id"])

    def wait_for(self, job_id: int) -> None:
        harness.ended_job(self._api, job_id)

    def erase(self, texts: list[str]) -> int:
        return sum(self.call("POST", "/erasures", json={"text": text})["count"] for text in texts)

    def release(self) -> None:
        self.call("PUT", f"{self.path}/labels/live", json={"revision": 1})


def failing_run(number: int) -> dict[str, Any]:
    place = number % 100
    sender = PRIVATE[place] if place < len(PRIVATE) else f"customer{number}@example.org"
    signal = {"kind": "tool_error", "tool": "lookup", "message": f"No parcel #{number}"}
    return {"input": f"From {sender}: where is my parcel?", "output": "a", "signals": [signal]}


@contextmanager
def held_by(team: TeamClient) -> Iterator[dict[str, list[tuple[int, float]]]]:
    """Keep requests hanging, stalling and reporting. Yields the answers, by kind of request."""
    stop = threading.Event()
    answers: dict[str, list[tuple[int, float]]] = {"Try it": [], "Stalled": [], "Failing run": []}

    def keep_sending(kind: str, message: bytes, pause: float) -> None:
        while not stop.is_set():
            with Wire(team.port, timeout=120) as line:
                answers[kind].append(line.ask(message))
            stop.wait(pause)

    trying = wire.request(f"{P}/try", team.token, {"inputs": {"text": "Ticket"}})
    stalled = wire.request(f"{P}/context", team.token, {"query": "Cut off"})[:-5]
    failing = wire.request(f"{P}/runs", team.token, failing_run(99))
    senders = [("Try it", trying, RETRY_SECONDS), ("Stalled", stalled, RETRY_SECONDS)] * HELD
    with ThreadPoolExecutor(len(senders) + 1) as pool:
        sending = [pool.submit(keep_sending, "Failing run", failing, 0.2)]
        for sender in senders:
            sending.append(pool.submit(keep_sending, *sender))
            time.sleep(RETRY_SECONDS / len(senders))
        try:
            yield answers
        finally:
            stop.set()
    for sender_done in sending:
        sender_done.result()


def seconds_until(act: Callable[[], object], server: routing.ModelServer) -> float:
    """From the act to the server's next request."""
    began, before = time.monotonic(), len(server.requests)
    act()
    wait_until(lambda: len(server.requests) > before, seconds=60)
    return time.monotonic() - began


def compare(idle: list[Samples], busy: list[Samples], checks: Checks) -> None:
    for route in ("render", "context"):
        p99 = {}
        for name, phases in (("idle", idle), ("held", busy)):
            found = [answer for phase in phases for answer in phase[route]]
            p50, p99[name] = np.percentile([1000 * seconds for _, seconds in found], [50, 99])
            print(f"{route}, {name}: {len(found):,} times, p50 {p50:.1f}, p99 {p99[name]:.1f} ms")
            checks.equal(f"No {route} failed", {status for status, _ in found}, {200})
        ratio = p99["held"] / p99["idle"]
        checks.that(f"The p99 of {route} is {ratio:.2f} times idle", ratio <= MOST_RATIO)


def measure(
    noisy: TeamClient, quiet: TeamClient, servers: list[routing.ModelServer], checks: Checks
) -> None:
    hanging, model, receiver = servers
    released = threading.Event()
    hanging.script = lambda messages: "a" if released.wait() else ""
    hook = {"name": "Releases", "url": receiver.url, "events": ["label.moved"]}
    quiet.call("POST", "/webhooks", json=hook)
    # In a process of its own, so that the threads here are not in its times.
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sampler,
        ThreadPoolExecutor(1) as eraser,
    ):

        def sampling(seconds: float) -> Any:
            return sampler.submit(sample, quiet.port, quiet.token, seconds)

        for _ in range(5):  # each process loads the embedding model
            sampling(2).result()
        idle, busy = [sampling(PHASE_SECONDS).result()], []
        playbooks = [noisy.playbook(f"job-{n}", student="model") for n in range(JOBS)]
        started = [noisy.start_job(playbook) for playbook in playbooks]
        with held_by(noisy) as answers:
            try:
                began = time.monotonic()
                erasure = eraser.submit(noisy.erase, PRIVATE)
                first = sampling(5)
                job = seconds_until(lambda: quiet.start_job(quiet.path), model)
                event = seconds_until(quiet.release, receiver)
                checks.that("The erasure was under way for both", not erasure.done())
                busy.append(first.result())
                while not erasure.done():
                    busy.append(sampling(2).result())
                print(f"{erasure.result():,} erased in {time.monotonic() - began:.0f} s")
                print(f"{len(hanging.requests)} calls reached the model that hangs")
            finally:
                released.set()
        for job_id in started:
            noisy.wait_for(job_id)
        idle.append(sampling(PHASE_SECONDS).result())
    for kind, found in answers.items():
        statuses = dict(Counter(status for status, _ in found))
        print(f"{kind}: {statuses}, the slowest in {max(s for _, s in found):.1f} s")
    compare(idle, busy, checks)
    checks.equal("No failing run was refused", {s for s, _ in answers["Failing run"]}, {200})
    checks.that(f"The job called its model after {job:.1f} s", job <= MOST_SECONDS)
    checks.that(f"The webhook arrived after {event:.1f} s", event <= MOST_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200_000, help="default: %(default)s")
    runs, checks = parser.parse_args().runs, Checks()
    with ExitStack() as stack:
        folder = stack.enter_context(harness.scratch_folder())
        servers = [stack.enter_context(routing.ModelServer(0)) for _ in range(3)]
        env = harness.environment(PLAYBOOK_DESK_HOME=str(folder / "home"))
        desk = stack.enter_context(harness.launched(folder, env))
        harness.run([*MANAGE, "create_team", "quiet"], env)
        noisy, quiet = (
            TeamClient(desk.port, harness.create_token(env, slug), model)
            for slug, model in zip(("main", "quiet"), servers, strict=False)
        )
        for first in range(0, runs, 1000):
            batch: list[object] = [
                failing_run(n) | ({"signals": []} if n % 10 else {})
                for n in range(first, first + 1000)
            ]
            noisy.call("POST", f"{noisy.path}/runs/batch", json={"runs": batch})
        measure(noisy, quiet, servers, checks)
        checks.that(
            "The product logged no error", "Traceback" not in desk.output, desk.output[-3000:]
        )
    checks.exit()


if __name__ == "__main__":
    main()
