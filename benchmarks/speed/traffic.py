"""The list of runs and the labeling queue at a million runs, against 10,000.

    .venv/bin/python -m benchmarks.speed.traffic

It starts a Postgres of its own, and calls the pages through Django's test client. It exits 1 if one
takes over twice as long at a million.
"""

import sys

from benchmarks.support.scratch import scratch_desk


def main() -> None:
    with scratch_desk():
        from benchmarks.speed.traffic_measures import measure

        missed = measure()
    sys.exit("Missed: " + ", ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
