"""What `hot_path` times. Django must be set up first."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.speed import workbench_data as data
from benchmarks.speed.serving_measures import P, ServingBench, make_up_vectors, task
from benchmarks.support import harness, wire
from benchmarks.support.harness import ROOT, Checks
from benchmarks.support.wire import Wire
from playbooks.accounts import teams
from playbooks.domain.roles import Role
from playbooks.serving import vectors

CONNECTIONS, TURNS, TURN_SECONDS = 8, 9, 1.0
RUNS, EARLIER_RUNS = 10_000, 1000  # the earlier client holds no more than that
EARLIER_CLIENT = "003ffbe"
ADDS = 100

SCRIPT = """
import sys
from playbook_desk_client import Playbook

playbook = Playbook("main")
for number in range(int(sys.argv[1])):
    with playbook.run({"ticket": f"Where is parcel {number}? It was due on Monday."}) as run:
        run.apply_to("Route the ticket.")
        run.output, run.score = "shipping", number % 2
        if number % 10 == 0:
            run.signal(f"No parcel #{number}", tool="lookup")
if sys.argv[2:]:
    playbook.flush(600)
"""


def _token(bench: ServingBench, role: Role) -> str:
    return teams.token_create(actor=bench.actor, role=role)[1]


def _rate(port: int, message: Callable[[], bytes], status: int) -> float:
    """Answers a second, over several connections."""
    began = time.perf_counter()

    def keep_asking(_: int) -> int:
        count = 0
        with Wire(port) as line:
            while time.perf_counter() < began + TURN_SECONDS:
                if (found := line.ask(message())[0]) != status:
                    raise SystemExit(f"{message()[:60]!r} answered {found}")
                count += 1
        return count

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return sum(pool.map(keep_asking, range(CONNECTIONS))) / (time.perf_counter() - began)


def render(port: int, checks: Checks) -> None:
    bench = ServingBench(200)
    list(vectors.embedding_steps(bench.playbook.pk))
    stored, token = teams.token_create(actor=bench.actor, role=Role.APP)
    app, admin = (harness.api_client(port, t) for t in (token, _token(bench, Role.ADMIN)))
    label = f"{P}/render?label=live"
    etag = app.get("/playbooks/main/render?label=live").headers["ETag"]
    unchanged, numbers = wire.request(label, token, If_None_Match=etag), itertools.count()
    nothing, whole = wire.request("/nothing", token), wire.request(label, token)
    calls: dict[str, tuple[Callable[[], bytes], int]] = {
        "A view that does nothing": (lambda: nothing, 200),
        "render, unchanged (304)": (lambda: unchanged, 304),
        "render, the whole text": (lambda: whole, 200),
        "context": (
            lambda: wire.request(f"{P}/context", token, {"query": task(next(numbers))}),
            200,
        ),
        "One run": (lambda: wire.request(f"{P}/runs", token, {"key": f"{next(numbers)}"}), 200),
    }
    turns = [{name: _rate(port, *call) for name, call in calls.items()} for _ in range(TURNS + 1)]
    ratios = {}
    for name in calls:  # the first turn warms the server up
        each = [turn[name] / turn["A view that does nothing"] for turn in turns[1:]]
        ratios[name], rate = median(each), median(turn[name] for turn in turns[1:])
        print(f"{name:26} {rate:6.0f} a second, {ratios[name]:.2f}", end=" ")
        print(f"({min(each):.2f} to {max(each):.2f})")
    ratio = ratios["render, unchanged (304)"]
    checks.that("An unchanged render reaches half of an empty view", ratio >= 0.5, f"{ratio:.2f}")

    lines = [Wire(port) for _ in range(4 * CONNECTIONS)]  # so that each process is asked
    checks.equal("It is unchanged before", {line.ask(unchanged)[0] for line in lines}, {304})
    harness.call(admin, "POST", "/playbooks/main/bullets/s-1/withdraw", json={"reason": "Wrong."})
    checks.equal("Withdraw holds at once", {line.ask(unchanged)[0] for line in lines}, {200})
    text = app.get("/playbooks/main/render?label=live").text
    checks.that("The withdrawn bullet is not served", "[s-1]" not in text and "[s-2]" in text)
    teams.token_revoke(actor=bench.actor, token=stored)
    checks.equal("A revoked token fails at once", {line.ask(whole)[0] for line in lines}, {401})


def reports(port: int, checks: Checks) -> None:
    bench = ServingBench(30)
    env = harness.environment(
        PLAYBOOK_DESK_URL=f"http://127.0.0.1:{port}", PLAYBOOK_DESK_TOKEN=_token(bench, Role.APP)
    )

    def rate(client: Path, count: int, *flush: str) -> float:
        """Runs stored a second, from the script's start to its end."""
        before, began = bench.playbook.runs.count(), time.perf_counter()
        harness.run([sys.executable, "-c", SCRIPT, str(count), *flush], env, cwd=client)
        seconds, stored = time.perf_counter() - began, bench.playbook.runs.count() - before
        checks.equal(f"{count:,} runs are stored in {seconds:.1f} s", stored, count)
        return stored / seconds

    with harness.scratch_folder() as folder:
        archive = subprocess.check_output(["git", "archive", EARLIER_CLIENT, "client"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        pairs = [
            (rate(folder / "client", EARLIER_RUNS, "flush"), rate(ROOT / "client", RUNS))
            for _ in range(3)
        ]
    for single, batched in pairs:
        print(f"{single:.0f} a second one by one, {batched:.0f} in batches: {batched / single:.1f}")
    ratio = median(batched / single for single, batched in pairs)
    checks.that("Batches store 10 times as many a second", ratio >= 10, f"{ratio:.1f}")


def adding(port: int, checks: Checks) -> None:
    benches = [ServingBench(100), ServingBench(10_000)]
    list(vectors.embedding_steps(benches[0].playbook.pk))
    apis = [harness.api_client(port, _token(bench, Role.EDITOR)) for bench in benches]
    lessons = map(data.lesson, itertools.count(10**6))

    def add(api: httpx2.Client) -> float:
        """The milliseconds that it takes. The bullet is deleted again, to keep the size."""
        body, began = {"section": "added", "content": next(lessons)}, time.perf_counter()
        added = harness.call(api, "POST", "/playbooks/main/bullets", json=body)
        taken = 1000 * (time.perf_counter() - began)
        api.delete(f"/playbooks/main/bullets/{added['id']}").raise_for_status()
        return taken

    def compare(state: str) -> None:
        turns = [[add(api) for api in apis] for _ in range(ADDS)]
        small, large = map(median, zip(*turns, strict=True))
        print(f"{state}: {small:.1f} ms at 100 bullets, {large:.1f} at 10,000")
        checks.that(f"Adding costs {large / small:.2f} times as much", large <= 1.5 * small)

    compare("Just imported, and not yet embedded")
    make_up_vectors(10_000, real=100)
    compare("Embedded")
