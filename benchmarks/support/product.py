"""The whole product, as `start` runs it, and short ways to run a job on it."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from benchmarks.support import harness


class Product:
    def __init__(self, api: httpx2.Client, pid: int = 0) -> None:
        self._api, self.pid = api, pid

    def call(self, method: str, path: str, **options: Any) -> Any:
        return harness.call(self._api, method, path, **options)

    def every(self, path: str) -> list[Any]:
        return harness.everything(self._api, path)

    def playbook(self, slug: str, **program: Any) -> str:
        """Its path."""
        self.call("POST", "/playbooks", json={"slug": slug, "name": slug})
        program = {"instruction": "Name the intent.", "student": "builtin"} | program
        self.call("PUT", f"/playbooks/{slug}/program", json=program)
        return f"/playbooks/{slug}"

    def dataset(self, slug: str, text: str) -> dict[str, int]:
        """The sizes of its splits."""
        files = {"file": ("examples.csv", text)}
        return dict(self.call("POST", "/datasets", data={"slug": slug}, files=files)["splits"])

    def job(self, playbook: str, kind: str, dataset: str, **options: Any) -> tuple[Any, float]:
        """The job that succeeded, and the seconds from asking for it to seeing that."""
        began = time.monotonic()
        body = {"kind": kind, "dataset": dataset, "options": options}
        job_id = self.call("POST", f"{playbook}/jobs", json=body)["id"]
        job = harness.ended_job(self._api, job_id, seconds=24 * 3600)
        if job["status"] != "succeeded":
            raise SystemExit(f"The job {job['status']}: {job['error']}")
        return job, time.monotonic() - began

    def print_outcome(self, playbook: str, job: Any, seconds: float) -> None:
        result, usage = job["result"], job["usage"]
        verdicts = Counter(op["evidence"]["verdict"] for op in self.every(f"{playbook}/operations"))
        print(result["summary"], dict(verdicts))
        for split, before in result["before"].items():
            print(f"{split:10} {before:.1%} -> {result['after'][split]:.1%}")
        calls = f"{usage['student_calls']:,} student and {usage['teacher_calls']:,} teacher calls"
        print(f"{calls} in {seconds:.0f} s")


@contextmanager
def started() -> Iterator[Product]:
    """In a home that is gone afterwards."""
    with harness.scratch_folder() as folder:
        env = harness.environment(PLAYBOOK_DESK_HOME=str(folder / "home"))
        with harness.launched(folder, env) as desk:
            yield Product(harness.api_client(desk.port, harness.create_token(env)), desk.pid)


def conclude(targets: dict[str, bool]) -> None:
    checks = harness.Checks()
    for claim, holds in targets.items():
        checks.that(claim, holds, "see the figures above")
    checks.exit()
