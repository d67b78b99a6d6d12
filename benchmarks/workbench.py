"""Pages, edits and an import at 10,000 bullets and a million votes, against 100 bullets.

    .venv/bin/python -m benchmarks.workbench

It starts a Postgres of its own, and calls the pages through Django's test client: the time is the
server's, without the network or a browser. It exits 1 if a target is missed.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import django

from dashboard.home import Home
from dashboard.launcher import postgres


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="playbook-desk-benchmark-", dir="/tmp") as folder:
        Path(folder).chmod(0o711)
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="dashboard.settings",
            PLAYBOOK_DESK_HOME=folder,
            PLAYBOOK_DESK_ALLOWED_HOSTS="testserver",
            CELERY_BROKER_URL="memory://localhost",
        )
        with postgres.running(Home(Path(folder))):
            django.setup()
            from benchmarks.workbench_measures import measure
            from dashboard.launcher.first_start import prepare

            prepare()
            importlib.import_module("dashboard.wsgi")  # warms up as the web server does
            missed = measure()
    sys.exit("Missed: " + ", ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
