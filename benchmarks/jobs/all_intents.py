"""Verified evolve on all 77 intents of Banking77: builtin, top_k, 100 proposals. Linux only.

.venv/bin/python -m benchmarks.jobs.all_intents path/to/banking77/train.csv
"""

import argparse
import re
from pathlib import Path

from benchmarks.support.product import conclude, started

PROPOSALS = 100


def descendants(pid: int) -> list[int]:
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [*children, *(pid for child in children for pid in descendants(child))]


def peak_megabytes(launcher: int) -> float:
    """The highest resident size that any process of a worker has had."""
    workers = [
        Path(f"/proc/{pid}/status").read_text()
        for pid in descendants(launcher)
        if "\0worker\0" in Path(f"/proc/{pid}/cmdline").read_text()
    ]
    return max(int(size) for text in workers for size in re.findall(r"VmHWM:\s+(\d+)", text)) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train_csv", type=Path)
    arguments = parser.parse_args()
    with started() as product:
        splits = product.dataset("banking", arguments.train_csv.read_text(encoding="utf-8"))
        playbook = product.playbook("intents", serving={"mode": "top_k"})
        job, seconds = product.job(playbook, "verified_evolve", "banking", max_proposals=PROPOSALS)
        memory = peak_megabytes(product.pid)
        product.print_outcome(playbook, job, seconds)
    result, calls = job["result"], job["usage"]["student_calls"]
    formula = (1 + result["proposals_tried"]) * (splits["train"] + splits["validation"])
    print(f"The formula gives {formula:,}, {formula / calls:.1f} times as many. {memory:.0f} MB.")
    conclude(
        {
            "test gains 12 points": result["after"]["test"] - result["before"]["test"] >= 0.12,
            "10 times fewer calls than the formula": formula >= 10 * calls,
            "under 10 minutes": seconds < 600,
            "under 1 GB for the worker": memory < 1000,
        }
    )


if __name__ == "__main__":
    main()
