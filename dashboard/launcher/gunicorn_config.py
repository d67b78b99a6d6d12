"""Gunicorn reads this in its first process, before it loads the product."""

import os
import shutil
import tempfile
from typing import Any

preload_app = True
worker_class = "dashboard.intake.worker.Worker"
control_socket_disable = True
loglevel = "warning"
# Longer than Caddy's 120 s and a load balancer's usual 60, or they would reuse a closed connection.
keepalive = 130

_COUNTS = "PROMETHEUS_MULTIPROC_DIR"
_PREFIX = "playbook-desk-counts-"
if os.environ.get("PLAYBOOK_DESK_PROMETHEUS_TOKEN") and _COUNTS not in os.environ:
    os.environ[_COUNTS] = tempfile.mkdtemp(prefix=_PREFIX)


def on_exit(server: Any) -> None:
    if _PREFIX in os.environ.get(_COUNTS, ""):
        shutil.rmtree(os.environ[_COUNTS], ignore_errors=True)
