"""What `speed` times. Django must be set up first."""

import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial

from django.db import connection
from django.test import Client

from benchmarks.speed.workbench_data import ax_snapshot
from benchmarks.support.harness import Checks, milliseconds
from playbooks.accounts import members, teams
from playbooks.content import imports
from playbooks.content.playbooks import playbook_create
from playbooks.domain.roles import Actor, Role
from playbooks.models import Experiment
from playbooks.releases.counting import experiments_sweep
from playbooks.releases.experiments import experiment_start
from playbooks.releases.labels import label_set
from playbooks.review import bullet_edits

FEW, MANY, BULLETS = 10_000, 1_000_000, 1000
RENDER_RATIO, PAGE_RATIO = 1.2, 2
QUERIES = {
    "as the client asks": "format=json",
    "for one unit": "unit=user-1",
    "for a new unit each time": "unit=user-{n}",
}
# Two runs a unit, a tenth of the units on the new side, and four runs in five a success.
RUNS = """
    INSERT INTO playbooks_run (playbook_id, key, unit, revision, score, outcome, at, signals,
        bullet_ids, target, model, trace_url, learning, example_in, origin)
    SELECT %(playbook)s, 'run-' || n, 'user-' || n / 2, 1 + (n / 2 %% 10 = 0)::int, score, score,
        now(), '[]', '[]', '', '', '', '', '', 'benchmark'
    FROM (SELECT n, (random() < 0.8)::int AS score FROM generate_series(1, %(count)s) AS n) AS drawn
"""


def measure() -> Checks:
    checks, operator = Checks(), Actor.operator(teams.team_create(slug="main").pk)
    few, many = _experiment(operator, "few"), _experiment(operator, "many")

    token = teams.token_create(actor=operator, role=Role.APP)[1]
    app = Client(headers={"Authorization": f"Bearer {token}"})
    for name, query in QUERIES.items():
        path = f"/api/v1/playbooks/few/render?{query}&label="
        without, under = _medians(
            1000, *(_unchanged(app, path + x) for x in ("calm", "production"))
        )
        claim = (
            f"An unchanged render, {name}: {without:.2f} ms, and {under:.2f} under an experiment"
        )
        checks.that(f"{claim} ({under / without:.2f} times)", under <= RENDER_RATIO * without)

    for experiment, count in ((few, FEW), (many, MANY)):
        seconds = _fill(experiment, count)
        print(f"Counting {count:,} runs: {seconds:.1f} s")
        checks.equal(
            f"All {count:,} are counted",
            Experiment.objects.get(pk=experiment.pk).result.runs,
            count,
        )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, long before a million runs
    admin = members.member_create(
        actor=operator, username="admin", role=Role.ADMIN, password="only a benchmark"
    )
    browser = Client()
    browser.force_login(admin.user)
    pages = (partial(_get, browser, f"/t/main/experiments/{e.pk}/", 200) for e in (few, many))
    small, large = _medians(41, *pages)
    claim = f"The page: {small:.0f} ms at {FEW:,} runs, {large:.0f} ms at {MANY:,}"
    checks.that(f"{claim} ({large / small:.2f} times)", large <= PAGE_RATIO * small)
    return checks


def _experiment(actor: Actor, slug: str) -> Experiment:
    playbook = playbook_create(actor=actor, slug=slug, name=slug, instruction="Help the customer.")
    draft = imports.import_draft(
        actor=actor, playbook=playbook, name="a.json", data=ax_snapshot(BULLETS)
    )
    imports.import_submit(actor=actor, staged=draft)
    bullet_edits.bullet_add(
        actor=actor, playbook=playbook, section="tone", content="Thank them by name."
    )
    for name in ("calm", "production"):
        label_set(actor=actor, playbook=playbook, name=name, revision=1)
    return experiment_start(
        actor=actor, playbook=playbook, label="production", revision=2, share=0.1, roll_back=False
    )


def _fill(experiment: Experiment, count: int) -> float:
    """Store the runs, and return the seconds that the sweeper takes to count them."""
    with connection.cursor() as cursor:
        cursor.execute("SET statement_timeout = 0")
        cursor.execute(RUNS, {"playbook": experiment.playbook_id, "count": count})
    started = time.perf_counter()
    while experiment.uncounted.exists():
        experiments_sweep()
    return time.perf_counter() - started


def _unchanged(client: Client, path: str) -> Callable[[], None]:
    """Return a request that names the copies of both sides, with a new `n` in `path` each time."""
    etags = ", ".join({client.get(path.format(n=n))["ETag"] for n in range(100)})
    numbers = itertools.count(100)
    return lambda: _get(client, path.format(n=next(numbers)), 304, etags)


def _get(client: Client, path: str, status: int, etag: str = "") -> None:
    if (found := client.get(path, headers={"If-None-Match": etag}).status_code) != status:
        raise SystemExit(f"{path} answered {found}")


def _medians(repeats: int, *calls: Callable[[], None]) -> list[float]:
    """In milliseconds. The calls take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for call, taken in zip(calls, times, strict=True):
            taken.append(milliseconds(call))
    return [statistics.median(taken) for taken in times]
