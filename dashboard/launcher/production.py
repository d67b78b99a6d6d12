"""Each server as a process of its own, for a supervisor or a container to run."""

import argparse
import os
import sys
from typing import NoReturn
from urllib.parse import urlsplit

import django

from dashboard.deployment.safety import is_loopback, require_safe
from dashboard.home import Home
from dashboard.launcher import servers
from playbooks.domain import capacity

GRACE_SECONDS = 25  # for requests under way; supervisors tend to kill after 30


def web(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("playbook-desk web", description="Run the web server.")
    add = parser.add_argument
    add("--bind", type=_address, default="127.0.0.1:8000", help="default: %(default)s")
    add("--processes", type=_count, default=2, help="default: %(default)s")
    add("--threads", type=_count, default=8, help="in each process (default: %(default)s)")
    options = parser.parse_args(arguments)
    is_public = not is_loopback(options.bind.rpartition(":")[0])
    if not is_public:
        os.environ.setdefault("PLAYBOOK_DESK_PUBLIC_URL", f"http://{options.bind}")
    _prepare(listens_publicly=is_public)
    django.setup()
    from dashboard.deployment import stored_secrets
    from dashboard.launcher.first_start import collect_static

    stored_secrets.require_readable()
    collect_static()
    _exec(servers.web(options.bind, options.processes, options.threads, grace=GRACE_SECONDS))


def worker(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("playbook-desk worker", description="Run a worker.")
    queues = "long: jobs; short: reflections, webhooks and upkeep. Run at least one of each"
    parser.add_argument("queue", choices=capacity.LANES_BY_QUEUE, help=queues)
    about = (
        f"jobs that one team may run at a time (default: {capacity.SHARED_JOBS}). "
        f"Up to {capacity.RESERVED_JOBS} other teams can still start one each"
    )
    parser.add_argument("--concurrency", type=_count, help=about)
    options = parser.parse_args(arguments)
    if options.concurrency:
        os.environ["PLAYBOOK_DESK_WORKER_CONCURRENCY"] = str(options.concurrency)
    _prepare()
    _exec(servers.worker(options.queue))


def scheduler(arguments: list[str]) -> None:
    about = "Start the upkeep every five seconds. Run one; a second does no harm."
    argparse.ArgumentParser("playbook-desk scheduler", description=about).parse_args(arguments)
    _prepare()
    _exec(servers.scheduler())


def _prepare(*, listens_publicly: bool = False) -> None:
    servers.set_environment(Home.from_environment())
    os.environ.setdefault("PLAYBOOK_DESK_LOG_FORMAT", "json")
    os.environ.setdefault("PLAYBOOK_DESK_LOG_LEVEL", "info")
    require_safe(listens_publicly=listens_publicly)


def _exec(command: list[str]) -> NoReturn:
    """Replace this process with the command, so that a supervisor's signals reach it."""
    os.chdir(servers.ROOT)
    os.execv(sys.executable, command)


def _address(text: str) -> str:
    try:
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.port and parts.netloc == text:
            return text
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text} is not HOST:PORT, such as 0.0.0.0:8000")


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text} is not a number from 1 up")
    return int(text)
