"""What `traffic` times. Django must be set up first."""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial

from django.db import connection
from django.test import Client

from playbooks.accounts import members, teams
from playbooks.content.playbooks import playbook_create
from playbooks.domain.roles import Actor, Role
from playbooks.formats.trace_files.reading import MOST_RUNS
from playbooks.models import Playbook
from playbooks.traffic.imports import runs_import
from playbooks.traffic.selectors import queue_items

SMALL, LARGE, MOST_RATIO, REPEATS = 10_000, 1_000_000, 2, 15
PAGES = {
    "The list": "runs/",
    "Bad runs": "runs/?show=failed",
    "Worst first": "runs/?order=worst",
    "A search for a common word": "runs/?q=refund",
    "A search that finds nothing, each step": "runs/?q=zeppelin",
    "A search for a key": "runs/?q=run-77",
    "The runs of one unit, each step": "runs/?unit=user-7",
    "The judge's page": "judge/",
    "The failures under Learning": "learning/",
}
# A tenth of the runs are bad, and six tenths unknown. Each has its own wording.
_RUNS = """
    INSERT INTO playbooks_run (playbook_id, key, signals, target, input, output, score, outcome,
        unit, revision, bullet_ids, model, trace_url, learning, example_in, origin, at)
    SELECT %(playbook)s, 'run-' || n, '[]', '',
        to_jsonb((ARRAY['refund', 'late', 'broken', 'invoice'])[n %% 4 + 1] || ' for my parcel of '
            || n %% 1000 || ' kg from shop ' || n / 1000 || ', please help as soon as you can'),
        to_jsonb((ARRAY['billing', 'tracking', 'repairs'])[n %% 3 + 1]),
        score, score, 'user-' || n %% 5000, 0, '[]', '', '', 'clean', '', 'benchmark',
        now() - (%(count)s - n) * interval '1 second'
    FROM generate_series(1, %(count)s) AS n,
        LATERAL (SELECT CASE WHEN n %% 10 = 0 THEN 0 WHEN n %% 10 < 4 THEN 1 END AS score) AS s"""
_INDEXES = """
    SELECT indexname, indexdef FROM pg_indexes
    WHERE tablename = 'playbooks_run' AND indexname <> 'playbooks_run_pkey'"""
_SCORES = """
    INSERT INTO playbooks_runscore (playbook_id, run_key, score, comment, source, origin, at)
    SELECT playbook_id, key, score, 'Wrong team', 'judge', origin, at FROM playbooks_run
    WHERE playbook_id = %(playbook)s AND score = 0"""


def measure() -> list[str]:
    """The two sizes take turns, so that other work on the machine slows both alike."""
    actor = Actor.operator(teams.team_create(slug="speed").pk)
    member = members.member_create(
        actor=actor, username="ann", role=Role.ADMIN, password="a long enough password"
    )
    client = Client()
    client.force_login(member.user)
    small = _furnished(actor, SMALL)
    alone = statistics.median(_get(client, "runs/", small) for _ in range(REPEATS))
    print(f"The list at {SMALL:,}, before the million are stored: {alone:.0f} ms")
    large = _furnished(actor, LARGE)
    steps: dict[str, Callable[[Playbook], float]] = {
        "The queue, first opened": partial(_get, client, "labeling/"),
        "Answering, and the next run": partial(_answer, client),
        **{name: partial(_get, client, path) for name, path in PAGES.items()},
    }
    missed = []
    for name, step in steps.items():
        times = [
            (step(small), step(large)) for _ in range(1 if "first opened" in name else REPEATS)
        ]
        few, many = map(statistics.median, zip(*times, strict=True))
        print(f"{name:42} {few:6.0f} ms {many:6.0f} ms {many / few:5.2f}x", flush=True)
        if many > MOST_RATIO * few:
            missed.append(name)
    _time_an_import(actor, large)
    return missed


def _furnished(actor: Actor, count: int) -> Playbook:
    playbook = playbook_create(actor=actor, slug=f"runs-{count}", name=f"{count:,} runs")
    with connection.cursor() as cursor:  # several times quicker without triggers and indexes
        cursor.execute("SET session_replication_role = replica")
        cursor.execute(_INDEXES)
        indexes = dict(cursor.fetchall())
        cursor.execute(f"DROP INDEX {', '.join(indexes)}")
        for command in (_RUNS, _SCORES):
            cursor.execute(command, {"playbook": playbook.pk, "count": count})
        for command in (*indexes.values(), "RESET session_replication_role"):
            cursor.execute(command)
        cursor.execute("VACUUM ANALYZE playbooks_run, playbooks_runscore")
    return playbook


def _get(client: Client, path: str, playbook: Playbook) -> float:
    began = time.perf_counter()
    response = client.get(f"/t/speed/playbooks/{playbook.slug}/{path}")
    assert response.status_code == 200, (path, response.status_code)
    return 1000 * (time.perf_counter() - began)


def _answer(client: Client, playbook: Playbook) -> float:
    item = queue_items.waiting(playbook).exclude(held_by="").get()
    url, began = f"/t/speed/playbooks/{playbook.slug}/labeling/{item.pk}/", time.perf_counter()
    assert client.post(url, {"action": "right"}, follow=True).redirect_chain
    return 1000 * (time.perf_counter() - began)


def _time_an_import(actor: Actor, playbook: Playbook) -> None:
    rows = (
        {"input": f"A parcel of {n} kg", "output": "a", "score": n % 2} for n in range(MOST_RUNS)
    )
    data, began = "\n".join(map(json.dumps, rows)).encode(), time.perf_counter()
    added = runs_import(actor=actor, playbook=playbook, data=data).added
    print(f"Importing {added:,} runs with scores: {time.perf_counter() - began:.1f} s")
