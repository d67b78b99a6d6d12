"""Pages, edits and an import at 10,000 bullets and a million votes, against 100 bullets.

    .venv/bin/python -m benchmarks.speed.workbench

It starts a Postgres of its own, and calls the pages through Django's test client: the time is the
server's, without the network or a browser. It exits 1 if a target is missed.
"""

from benchmarks.support.harness import exit_if_missed
from benchmarks.support.scratch import scratch_desk


def main() -> None:
    with scratch_desk():
        from benchmarks.speed.workbench_measures import measure

        exit_if_missed(measure())


if __name__ == "__main__":
    main()
