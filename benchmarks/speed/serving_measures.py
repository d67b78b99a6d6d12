"""What `serving` times. Django must be set up first."""

import random
import threading
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
from django.conf import settings
from django.db import connection
from django.test import Client
from django.utils import timezone

from benchmarks.speed import workbench_data as data
from benchmarks.support.harness import milliseconds
from playbooks.accounts import teams
from playbooks.adapters.embeddings import embedder
from playbooks.content import imports
from playbooks.content.playbooks import playbook_create
from playbooks.content.selectors import content
from playbooks.domain.audit import digest
from playbooks.domain.limits import MB
from playbooks.domain.roles import Actor, Role
from playbooks.models import Embedding
from playbooks.releases.labels import label_set
from playbooks.review import bullet_edits
from playbooks.serving import index, vectors
from playbooks.traffic import feedback

LARGE, LARGEST = 10_000, 100_000
CONTEXT_RATIO, RENDER_RATIO = 2.0, 1.5
ROUNDS, K = 500, 5
TASKS, CHECKS, VOTERS = 20, 10, 4
P = "/api/v1/playbooks/main"


def task(number: int) -> str:
    """Never the same twice, and near enough to most bullets that they all have to be scored."""
    return f"What should I {data.lesson(-number - 10**6).split(',')[0].lower()}?"


class ServingBench:
    def __init__(self, size: int) -> None:
        self.size = size
        self.actor = Actor.operator(teams.team_create(slug=f"size-{size}").pk)
        token = teams.token_create(actor=self.actor, role=Role.APP)[1]
        self.client = Client(headers={"Authorization": f"Bearer {token}"})
        self.playbook = playbook_create(actor=self.actor, slug="main", name="Main")
        draft = imports.import_draft(
            actor=self.actor, playbook=self.playbook, name="main.json", data=data.ax_snapshot(size)
        )
        imports.import_submit(actor=self.actor, staged=draft)
        self.playbook.refresh_from_db()
        label_set(actor=self.actor, playbook=self.playbook, name="live", revision=1)

    def get(self, path: str, status: int = 200, **headers: str) -> Any:
        if (response := self.client.get(path, headers=headers)).status_code != status:
            raise SystemExit(f"{path} answered {response.status_code}")
        return response

    def context(self, query: str, **more: object) -> list[str]:
        body = {"query": query, "k": K, **more}
        answer = self.client.post(f"{P}/context", body, content_type="application/json").json()
        if answer["unindexed"] or len(answer["bullets"]) != K:
            raise SystemExit(f"“{query}” was not served in full")
        return [bullet["id"] for bullet in answer["bullets"]]

    def vote(self, helpful: list[str], harmful: list[str]) -> None:
        feedback.feedback_record(
            actor=self.actor, playbook=self.playbook, helpful=helpful, harmful=harmful
        )

    def any_ids(self, count: int) -> list[str]:
        return [f"s-{random.randrange(self.size)}" for _ in range(count)]

    def edit(self, number: int) -> None:
        bullet_edits.bullet_edit(
            actor=self.actor,
            playbook=self.playbook,
            bullet_id=f"s-{number}",
            version=1,
            content=data.lesson(2 * 10**6 + number),
        )


def _latencies(bench: ServingBench, rounds: int) -> dict[str, float]:
    """Print each p50 and p99, and return the p50s. They take turns, to share the noise."""
    label = f"{P}/render?label=live"
    etag = {"If-None-Match": bench.get(label)["ETag"]}
    calls: dict[str, Callable[[str], object]] = {
        "baseline": lambda _: bench.get("/api/v1/baseline/row"),
        "render, 304": lambda _: bench.get(f"{P}/render", 304, **etag),
        "render by label, 304": lambda _: bench.get(label, 304, **etag),
        "render, whole text again": lambda _: bench.get(f"{P}/render"),
        "embedding": embedder().embed_query,
        "context": bench.context,
        "context by label": partial(bench.context, label="live"),
        "context after 5 votes": bench.context,
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    for number in range(rounds):
        for name in random.sample(list(calls), len(calls)):
            if "votes" in name:
                bench.vote(bench.any_ids(3), bench.any_ids(2))
            times[name].append(milliseconds(partial(calls[name], task(number))))
    print(f"\n{f'At {bench.size:,} bullets':28}  p50 ms  p99 ms")
    for name, taken in times.items():
        print(f"{name:28} {np.percentile(taken, 50):7.2f} {np.percentile(taken, 99):7.2f}")
    return {name: float(np.median(taken)) for name, taken in times.items()}


def _missed(medians: dict[str, float]) -> Iterator[str]:
    for name, median in medians.items():
        if name.startswith("context"):
            ratio, most = median / (medians["baseline"] + medians["embedding"]), CONTEXT_RATIO
            print(f"{name}: {ratio:.2f} times baseline + embedding, of at most {most}")
        elif name.startswith("render"):
            ratio, most = median / medians["baseline"], RENDER_RATIO
            print(f"{name}: {ratio:.2f} times baseline, of at most {most}")
        else:
            continue
        if ratio > most:
            yield name


@contextmanager
def _voting(vote: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def keep_voting() -> None:
        while not stop.wait(0.02):
            vote()
        connection.close()

    with ThreadPoolExecutor(VOTERS) as pool:
        voters = [pool.submit(keep_voting) for _ in range(VOTERS)]
        try:
            yield
        finally:
            stop.set()
    for voter in voters:
        voter.result()


def _is_exact(bench: ServingBench) -> bool:
    """Compare with a plain loop over all bullets.

    First, votes that change the top k race with requests. Then the answers are checked, while
    harmful votes arrive for other bullets: those cannot change it, so one answer is right.
    """
    held = content.content_at(bench.playbook).bullets
    stored = vectors.stored(digest(bullet.content) for bullet in held)
    matrix = np.array([stored[digest(bullet.content)] for bullet in held], dtype=float)

    def brute_force(query: str) -> list[str]:
        now, scores = timezone.now(), {}
        bullets = content.content_at(bench.playbook).bullets
        for bullet, relevance in zip(
            bullets, matrix @ embedder().embed_query(query)[0], strict=True
        ):
            utility = (bullet.helpful + 1) / (bullet.helpful + bullet.harmful + 2)
            recency = 0.5 ** ((now - (bullet.touched_at or now)) / timedelta(days=30))
            if relevance >= 0.4:
                scores[bullet.id] = relevance * utility**0.5 * max(recency, 0.5) ** 0.3
        return sorted(scores, key=lambda key: -scores[key])

    def exact_answers(query: str) -> int:
        near = brute_force(query)[: 4 * K]
        with _voting(lambda: bench.vote(random.sample(near, 2), random.sample(near, 2))):
            for _ in range(CHECKS):
                bench.context(query)
        ranked = brute_force(query)
        with _voting(lambda: bench.vote([], random.sample(ranked[K:], 2))):
            return sum(bench.context(query) == ranked[:K] for _ in range(CHECKS))

    before = bench.playbook.feedback.count()
    exact = sum(exact_answers(task(number)) for number in range(TASKS))
    reports = bench.playbook.feedback.count() - before
    print(f"{exact} of {TASKS * CHECKS} answers were the exact top {K}, amid {reports} reports")
    return exact == TASKS * CHECKS


def make_up_vectors(size: int, *, real: int) -> None:
    """Embedding them all would take many minutes, so the others are real ones, disturbed."""
    first = list(vectors.stored(digest(data.lesson(n)) for n in range(real)).values())
    noise = np.random.default_rng(0)
    for start in range(real, size, real):
        made = first + noise.normal(0, 0.01, (real, len(first[0])))
        made = (made / np.linalg.norm(made, axis=1, keepdims=True)).astype(np.float32)
        rows = (
            Embedding(model=embedder().name, digest=digest(data.lesson(n)), vector=v.tobytes())
            for n, v in enumerate(made, start)
        )
        Embedding.objects.bulk_create(rows, ignore_conflicts=True)


def _first_requests(bench: ServingBench) -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would have by now
    first = (
        milliseconds(lambda: bench.context(task(0))),
        milliseconds(lambda: bench.get(f"{P}/render")),
    )
    print(f"\nA process's first context and render: {first[0]:,.0f} ms and {first[1]:,.0f} ms")


def _after_edits(bench: ServingBench) -> None:
    taken = []
    for number in range(20):
        bench.edit(number)
        taken.append(milliseconds(partial(bench.context, task(number))))
    print(f"context after an edit, which it embeds: {np.median(taken):.0f} ms")


def _memory(bench: ServingBench) -> None:
    """Tracing is slow, so the index is built once more for it."""
    index._indexes.clear()
    tracemalloc.start()
    bench.context(task(0))
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(f"The index holds {held / MB:.0f} MB, and {peak / MB:.0f} MB while it is built")


def measure(*, largest: bool) -> list[str]:
    """Print the figures, and return the targets that were missed."""
    settings.ROOT_URLCONF = "benchmarks.speed.serving_urls"
    random.seed(0)
    bench = ServingBench(LARGE)
    list(vectors.embedding_steps(bench.playbook.pk))
    _first_requests(bench)
    missed = list(_missed(_latencies(bench, ROUNDS)))
    missed += [] if _is_exact(bench) else ["the exact top k"]
    _after_edits(bench)
    if largest:
        bench = ServingBench(LARGEST)
        make_up_vectors(LARGEST, real=LARGE)
        _first_requests(bench)
        _latencies(bench, ROUNDS // 2)
        _after_edits(bench)
        _memory(bench)
    connection.close()
    return missed
