"""Each limit, just past its default edge, against the running web server and Postgres.

    .venv/bin/python -m benchmarks.inputs.limits

Each web process may take 1 GB and each request 30 seconds. It exits 1 unless every request is
refused in the limit's own words, within two seconds, with no row stored or changed. Linux only.
"""

import argparse
import html
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import httpx2
from django.apps import apps
from django.db import connection

from benchmarks.inputs.limit_files import EXAMPLE_FILES, LIMITS, PLAYBOOK_FILES, lessons, nested
from benchmarks.support.scratch import scratch_desk
from benchmarks.support.web_server import web_server
from playbooks.domain.limits import MB

SECONDS, GIVE_UP_SECONDS, MEMORY_MB = 2, 30, 1024
PASSWORD = "only for this benchmark"
API, PAGES = "/api/v1", "/t/edge"
P = f"{API}/playbooks/support"
JSON = {"Content-Type": "application/json"}

Request = Callable[[], httpx2.Response]
Case = tuple[str, Request, str]  # its name, and words that the refusal must hold


def files(client: httpx2.Client) -> Iterator[Case]:
    kinds = (
        ("Examples", EXAMPLE_FILES, f"{API}/datasets", f"{PAGES}/datasets/"),
        ("Playbook", PLAYBOOK_FILES, f"{P}/import", f"{PAGES}/playbooks/support/files/"),
    )
    for kind, made, route, page in kinds:
        fields = {"slug": "new"} if kind == "Examples" else {}
        for name, (make, words) in made.items():
            send = partial(client.post, data=fields, files={"file": ("file", make())})
            yield f"{kind}: {name}", partial(send, route), words
            yield f"{kind}: {name}, page", partial(send, page), words


def bodies(client: httpx2.Client) -> Iterator[Case]:
    def chunks(size: int) -> Iterator[bytes]:
        return (b" " * min(MB, size - start) for start in range(0, size, MB))

    def post(path: str, body: str | Iterator[bytes], headers: dict[str, str] = JSON) -> Request:
        return partial(client.post, path, content=body, headers=headers)

    form = {"Content-Type": "application/x-www-form-urlencoded"}
    upload = {"Content-Type": "multipart/form-data; boundary=b"}
    yield "Body: 1 MB and a byte", post(f"{P}/runs", "{}".ljust(MB + 1)), "1 MB"
    yield "Body: 1 MB and a byte, page", post(f"{PAGES}/inbox/", "a" * (MB + 1), form), "1 MB"
    yield "Body: the same in chunks", post(f"{P}/runs", chunks(MB + 1)), "1 MB"
    yield "Body: 10 GB in chunks", post(f"{P}/runs", chunks(10_240 * MB)), "1 MB"
    yield "Upload: 10 GB in chunks", post(f"{P}/import", chunks(10_240 * MB), upload), "50 MB"
    for depth in (101, 400_000):
        body = f'{{"input": {nested(depth - 1)}}}'
        yield f"Body: JSON {depth:,} deep", post(f"{P}/runs", body), "deeper than 100"
    ops = [{"type": "ADD", "section": "s", "content": text} for text in lessons()[:1001]]
    yield "Proposal: 1,001 ops", post(f"{P}/proposals", json.dumps({"ops": ops})), "1,000"
    bullet = {"section": "s", "content": "x" * 20_001, "override_reason": "Wanted."}
    yield "Bullet: 20,001 characters", post(f"{P}/bullets", json.dumps(bullet)), "20,000"
    example = json.dumps({"inputs": {"text": "x" * 100_001}, "expected": "a"})
    yield "Example: 100,001 characters", post(f"{API}/datasets/small/examples", example), "100,000"


def full_stores(client: httpx2.Client) -> Iterator[Case]:
    """What is exactly at a limit is taken, and one more is not."""
    fill = partial(client.post, timeout=600)
    rows = "text,label\n" + "".join(f"Parcel {n},a\n" for n in range(LIMITS.examples))
    fill(f"{API}/datasets", data={"slug": "full"}, files={"file": rows}).raise_for_status()
    example = {"inputs": {"text": "One more"}, "expected": "a"}
    add = partial(client.post, f"{API}/datasets/full/examples", json=example)
    yield "Full dataset: one more example", add, "200,000"
    one = {"file": "text,label\nOne more,a\n"}
    add = partial(client.post, f"{API}/datasets/full/append", files=one)
    yield "Full dataset: a file of one more", add, "200,000"

    full = f"{API}/playbooks/full"
    client.post(f"{API}/playbooks", json={"slug": "full", "name": "Full"}).raise_for_status()
    *held, last = lessons()
    fill(f"{full}/import", files={"file": json.dumps(held)}).raise_for_status()
    add = partial(client.post, f"{full}/bullets", json={"section": "s", "content": last})
    yield "Full playbook: one more bullet", add, "100,000"
    add = partial(client.post, f"{full}/import", files={"file": json.dumps([last])})
    yield "Full playbook: a file of one more", add, "100,000"


def rates(client: httpx2.Client) -> Iterator[Case]:
    """A rate limit refills while it is used, so each is used until it is first refused."""

    def spent(request: Request, allowed: int) -> Request:
        for passed in range(10 * allowed):
            if request().status_code == 429:
                if passed < allowed:
                    sys.exit(f"Refused after {passed} requests, where {allowed} are allowed.")
                break
        return partial(first_refusal, request)

    def first_refusal(request: Request) -> httpx2.Response:
        response = request()
        return response if "Retry-After" in response.headers else request()

    task = {"inputs": {"text": "Wet box"}}  # counted, then turned down: builtin needs labels
    try_it = partial(client.post, f"{P}/try", json=task)
    yield "Rate: model requests", spent(try_it, LIMITS.model_requests), "model tokens"
    guess = partial(client.post, "/login/", data={"username": "nobody", "password": "wrong"})
    yield "Rate: failed sign-ins", spent(guess, LIMITS.sign_in_failures), "sign-ins"


def stored() -> list[object]:
    """For each table, its rows and the newest transaction to write one. Rates are not data."""
    models = apps.get_app_config("playbooks").get_models()
    tables = (model._meta.db_table for model in models if model.__name__ != "RateLimitBucket")
    with connection.cursor() as cursor:
        query = "(SELECT count(*), max(xmin::text::bigint) FROM {})"
        cursor.execute(" UNION ALL ".join(map(query.format, tables)))
        return sorted(cursor.fetchall(), key=str)


def passes(name: str, request: Request, words: str) -> bool:
    before, started = stored(), time.perf_counter()
    try:
        response = request()
        status, text = response.status_code, html.unescape(response.text)
    except httpx2.TransportError as error:
        status, text = 0, repr(error)
    seconds = time.perf_counter() - started
    # A page shows its form again, with the refusal beside the field.
    shown = " ".join(re.findall('class="error".*', text)) if status == 200 else text
    checks = {
        f"not refused ({shown[:200]!r})": status in (200, 413, 422, 429) and words in shown,
        "too slow": seconds <= SECONDS,
        "something was stored": stored() == before,
    }
    faults = [fault for fault, holds in checks.items() if not holds]
    print(f"{name:<56} {status} {seconds:5.2f} s  {', '.join(faults)}", flush=True)
    return not faults


def enter(client: httpx2.Client) -> None:
    """Give the client a session for pages and a token for routes."""
    from playbooks.accounts import members, teams
    from playbooks.domain.roles import Actor, Role

    operator = Actor.operator(teams.team_create(slug="edge").pk)
    members.member_create(actor=operator, username="edge", role=Role.ADMIN, password=PASSWORD)
    _, token = teams.token_create(actor=operator, role=Role.ADMIN)
    client.headers["Authorization"] = f"Bearer {token}"
    client.headers["X-CSRFToken"] = client.get("/login/").cookies["desk_csrf"]
    client.post("/login/", data={"username": "edge", "password": PASSWORD})
    client.headers["X-CSRFToken"] = client.cookies["desk_csrf"]
    client.post(f"{API}/playbooks", json={"slug": "support", "name": "Support"}).raise_for_status()
    small = {"file": "text,label\nWet box,freight\n"}
    client.post(f"{API}/datasets", data={"slug": "small"}, files=small).raise_for_status()


def main() -> None:
    groups = {group.__name__: group for group in (files, bodies, rates, full_stores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=groups, action="append")
    parser.add_argument("--port", type=int, default=0)
    given = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("PLAYBOOK_DESK_MAX_")]:
        del os.environ[name]
    with (
        scratch_desk(),
        web_server(given.port, memory_mb=MEMORY_MB) as server,
        httpx2.Client(base_url=server.url, timeout=GIVE_UP_SECONDS, trust_env=False) as client,
    ):
        enter(client)
        results = []
        for name in given.only or groups:
            results += [passes(*case) for case in groups[name](client)]
            print(f"Most memory of a web process so far: {server.peak_mb} MB")
        print(f"{sum(results)} of {len(results)} passed.", server.crashes)
        sys.exit(0 if all(results) and not server.crashes else 1)


if __name__ == "__main__":
    main()
