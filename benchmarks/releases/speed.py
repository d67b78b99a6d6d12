"""What an experiment costs: `render` under one, and its page at a million runs.

    .venv/bin/python -m benchmarks.releases.speed

It starts a Postgres of its own, and calls the product through Django's test client. It exits 1 if
a target is missed.
"""

from benchmarks.support.scratch import scratch_desk


def main() -> None:
    with scratch_desk():
        from benchmarks.releases.speed_measures import measure

        checks = measure()
    checks.exit()


if __name__ == "__main__":
    main()
