"""Uploading all of Banking77, and ten times as much.

    .venv/bin/python -m benchmarks.speed.uploads path/to/banking77/train.csv

It starts a Postgres of its own, and calls the API through Django's test client: the time is the
server's, from the request to the commit, without the network. It exits 1 if a target is missed.
"""

import argparse
import csv
import io
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from benchmarks.support.harness import exit_if_missed
from benchmarks.support.scratch import scratch_desk

ROWS, LABELS = 10_003, 77
SECONDS, RATIO = 5, 12
REPEATS = 3

Rows = list[list[str]]


def as_csv(rows: Rows) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([["text", "category"], *rows])
    return file.getvalue().encode()


def as_jsonl(rows: Rows) -> bytes:
    return "\n".join(json.dumps({"text": text, "category": label}) for text, label in rows).encode()


def as_xlsx(rows: Rows) -> bytes:
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in (["text", "category"], *rows):
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def timed(request: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    response = request()
    seconds = time.perf_counter() - started
    if response.status_code >= 300:
        sys.exit(f"{response.status_code}: {response.text}")
    return seconds, response


def upload(client: Client, slug: str, data: bytes, rows: int) -> float:
    fields = {"slug": slug, "file": SimpleUploadedFile("examples", data)}
    seconds, response = timed(partial(client.post, "/api/v1/datasets", fields))
    if (found := (response.json()["count"], len(response.json()["labels"]))) != (rows, LABELS):
        sys.exit(f"{slug} has {found[0]:,} rows and {found[1]} labels, not {rows:,} and {LABELS}.")
    return seconds


def measure(client: Client, original: bytes) -> list[str]:
    """Print the figures, and return the targets that were missed."""
    _, *rows = csv.reader(io.StringIO(original.decode(), newline=""))
    # Equal inputs would be split and checked as one, so each copy gets inputs of its own.
    tenfold = as_csv([[f"{text} ({copy})", label] for copy in range(10) for text, label in rows])
    pairs = []
    for n in range(REPEATS):
        # Ten small uploads last as long as a large one, so a busy machine slows both alike.
        small = statistics.mean(upload(client, f"one-{n}-{k}", original, ROWS) for k in range(10))
        pairs.append((small, upload(client, f"ten-{n}", tenfold, 10 * ROWS)))
    one, ten = map(statistics.median, zip(*pairs, strict=True))
    print(f"CSV, {ROWS:,} rows and {LABELS} labels: {one:.2f} s (median of {REPEATS} rounds)")
    print(f"CSV, {10 * ROWS:,} rows: {ten:.2f} s, {ten / one:.1f} times as long")
    for name, write in (("JSONL", as_jsonl), ("xlsx", as_xlsx)):
        print(f"{name}, {ROWS:,} rows: {upload(client, name, write(rows), ROWS):.2f} s")

    for slug, size in (("one-0-0", ROWS), ("ten-0", 10 * ROWS)):
        url = f"/api/v1/datasets/{slug}"
        requests = {
            "search": partial(client.get, f"{url}/examples?q=exchange+rate"),
            "edit": partial(
                client.patch, f"{url}/examples/7", {"expected": "x"}, "application/json"
            ),
            "export": partial(client.get, f"{url}/export"),
        }
        figures = (f"{name} {timed(request)[0]:.2f} s" for name, request in requests.items())
        print(f"At {size:,} rows: {', '.join(figures)}")
    return [
        name for name, met in (("time", one < SECONDS), ("ratio", ten <= RATIO * one)) if not met
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train_csv", type=Path)
    original = parser.parse_args().train_csv.read_bytes()
    with scratch_desk():
        from playbooks.accounts import teams
        from playbooks.domain.roles import Actor, Role

        operator = Actor.operator(teams.team_create(slug="bank").pk)
        _, token = teams.token_create(actor=operator, role=Role.EDITOR)
        exit_if_missed(measure(Client(headers={"Authorization": f"Bearer {token}"}), original))


if __name__ == "__main__":
    main()
