"""The web server, the workers and the scheduler."""

import errno
import http.client
import os
import signal
import socket
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings

from dashboard.home import Home
from dashboard.launcher.processes import Child, StartError
from playbooks.domain.capacity import threads_for

HOST = "127.0.0.1"
JOB_NICENESS = 10
ROOT = Path(__file__).resolve().parents[2]


def listen(port: int) -> socket.socket:
    """Take the port for the web server now, so that a clash shows before anything starts."""
    try:
        return socket.create_server((HOST, port), backlog=1024)
    except OSError as error:
        cause = "is taken" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise StartError(f"Port {port} {cause}. Choose another with --port.") from error


def set_environment(home: Home) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
    os.environ["PLAYBOOK_DESK_HOME"] = str(home.path)
    os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
    os.environ.setdefault("PYTHONWARNINGS", "ignore:You're running the worker with superuser")


def start(listener: socket.socket) -> Iterator[Child]:
    command = web(f"fd://{listener.fileno()}", processes=2, threads=8, grace=3)
    yield _child("The web server", command, pass_fds=[listener.fileno()])
    # Two workers, so that a short task never waits behind a long job. A worker that is in a job
    # when told to stop is killed soon after, and the sweeper revives the job on the next start.
    yield _child("The worker for long jobs", worker("long"), niceness=JOB_NICENESS)
    yield _child("The worker for short tasks", worker("short"))
    yield _child("The scheduler", scheduler())


def web(
    bind: str, processes: int, threads: int, *, grace: int, module: str = "dashboard.asgi"
) -> list[str]:
    return _python(
        f"gunicorn {module}:application({threads}) --bind {bind} --workers {processes} "
        f"--config python:dashboard.launcher.gunicorn_config --graceful-timeout {grace}"
    )


def worker(queue: str) -> list[str]:
    """Return a worker's command. It uses threads: a process pool jams if an idle one is killed."""
    return _python(
        "celery --quiet --app dashboard.celery worker --without-mingle --without-gossip "
        f"--without-heartbeat --queues {queue} --hostname {queue}@%h --pool threads "
        f"--concurrency {threads_for(queue, settings.WORKER_CONCURRENCY)}"
    )


def scheduler() -> list[str]:
    """Return the scheduler's command. It keeps no file, as its schedule is of seconds."""
    return _python(
        "celery --quiet --app dashboard.launcher.scheduler beat --scheduler celery.beat:Scheduler"
    )


def is_serving(port: int) -> bool:
    connection = http.client.HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status < 500
    except OSError:
        return False
    finally:
        connection.close()


def _python(module: str) -> list[str]:
    return [sys.executable, "-m", *module.split()]


def _child(name: str, command: list[str], **options: Any) -> Child:
    return Child(name, command, stop_signal=signal.SIGTERM, cwd=ROOT, **options)
