"""Verified evolve on Banking77's ten card intents, through the API of a running server.

TOKEN=$(.venv/bin/python manage.py create_token main --role editor) \\
    .venv/bin/python benchmarks/card_intents.py path/to/banking77/train.csv
"""

import argparse
import csv
import io
import os
import time
from collections import Counter
from pathlib import Path
from typing import Any

import httpx2

INTENTS = {
    *("card_arrival", "card_delivery_estimate", "get_physical_card", "order_physical_card"),
    *("getting_spare_card", "card_linking", "activate_my_card"),
    *("change_pin", "pin_blocked", "passcode_forgotten"),
}


def card_intents(source: Path) -> str:
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    chosen = io.StringIO()
    csv.writer(chosen).writerows([header, *(row for row in rows if row[1] in INTENTS)])
    return chosen.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train_csv", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--proposals", type=int, default=12)
    arguments = parser.parse_args()
    client = httpx2.Client(
        base_url=f"{arguments.url}/api/v1",
        headers={"Authorization": f"Bearer {os.environ['TOKEN']}"},
        timeout=60,
    )

    def call(method: str, path: str, **options: Any) -> Any:
        return client.request(method, path, **options).raise_for_status().json()

    slug = f"cards-{int(time.time())}"
    file = {"file": ("cards.csv", card_intents(arguments.train_csv))}
    dataset = call("POST", "/datasets", data={"slug": slug}, files=file)
    call("POST", "/playbooks", json={"slug": slug, "name": slug})
    options = {"max_proposals": arguments.proposals, "fresh": True}
    started = time.monotonic()
    request = {"kind": "verified_evolve", "dataset": slug, "options": options}
    job = call("POST", f"/playbooks/{slug}/jobs", json=request)
    while job["status"] in ("queued", "running"):
        time.sleep(0.25)
        job = call("GET", f"/jobs/{job['id']}")
    seconds = time.monotonic() - started
    if job["status"] != "succeeded":
        raise SystemExit(f"The job {job['status']}: {job['error']}")

    result = job["result"]
    print(f"builtin student and teacher, {seconds:.1f} s, {job['usage']}")
    for split, size in dataset["splits"].items():
        print(f"{split:10} {size:4}  {result['before'][split]:.3f} -> {result['after'][split]:.3f}")
    ops = call("GET", f"/playbooks/{slug}/operations")["items"]
    print(result["summary"], dict(Counter(op["evidence"]["verdict"] for op in ops)))


if __name__ == "__main__":
    main()
