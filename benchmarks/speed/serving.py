"""`context` and `render` against the least that a request can cost, at 10,000 and 100,000 bullets.

    .venv/bin/python -m benchmarks.speed.serving [--skip-largest]

It starts a Postgres of its own, and calls the API through Django's test client: the time is the
server's, without the network. It exits 1 if a target is missed.
"""

import argparse

from benchmarks.support.harness import exit_if_missed
from benchmarks.support.scratch import scratch_desk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-largest", action="store_true", help="leave out 100,000 bullets")
    arguments = parser.parse_args()
    with scratch_desk():
        from benchmarks.speed.serving_measures import measure

        exit_if_missed(measure(largest=not arguments.skip_largest))


if __name__ == "__main__":
    main()
