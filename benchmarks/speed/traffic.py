"""The list of runs and the labeling queue at a million runs, against 10,000.

    .venv/bin/python -m benchmarks.speed.traffic

It starts a Postgres of its own, and calls the pages through Django's test client. It exits 1 if one
takes over twice as long at a million.
"""

from benchmarks.support.harness import exit_if_missed
from benchmarks.support.scratch import scratch_desk


def main() -> None:
    with scratch_desk():
        from benchmarks.speed.traffic_measures import measure

        exit_if_missed(measure())


if __name__ == "__main__":
    main()
