"""`render`, reporting and adding a bullet, over real HTTP, each against a baseline in the same run.

    .venv/bin/python -m benchmarks.speed.hot_path [render] [reports] [adding]

It starts a Postgres and the web server as `start` does, with no worker. It exits 1 if a target is
missed. `reports` takes the earlier client from this repository's history.
"""

import argparse

from benchmarks.support.harness import Checks
from benchmarks.support.scratch import scratch_desk
from benchmarks.support.web_server import web_server

PARTS = ("render", "reports", "adding")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parts, checks = parser.parse_args().parts or PARTS, Checks()
    if unknown := set(parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}.")
    with scratch_desk(), web_server(memory_mb=8192, module="benchmarks.speed.serving_asgi") as web:
        from benchmarks.speed import hot_path_measures

        for part in parts:
            getattr(hot_path_measures, part)(int(web.url.rpartition(":")[2]), checks)
        checks.that("The server logged no error", not web.crashes, web.crashes)
    checks.exit()


if __name__ == "__main__":
    main()
