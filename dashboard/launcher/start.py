"""`start`: the database, the web server and the workers, as children of one process."""

import argparse
import contextlib
import os
import signal
import sys
import time
import webbrowser
from collections.abc import Sequence
from typing import TYPE_CHECKING

import django
from django.conf import settings
from django.db import connections

from dashboard.deployment.safety import require_safe
from dashboard.home import Home
from dashboard.launcher import postgres, servers
from dashboard.launcher.lock import home_lock
from dashboard.launcher.processes import Child, StartError, say, stop_all, wait_until

if TYPE_CHECKING:
    from dashboard.launcher.first_start import Welcome

WEB_SECONDS = 120
DEMO_SECONDS = 45


def main(given: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "playbook-desk start", description="Run Playbook Desk locally."
    )
    parser.add_argument("--port", type=_port, default=8000, help="on 127.0.0.1 (default: 8000)")
    parser.add_argument("--no-demo", action="store_true", help="start without the demo playbook")
    arguments = parser.parse_args(given)
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, _interrupt)
    try:
        _run(Home.from_environment(), arguments.port, demo=not arguments.no_demo)
    except KeyboardInterrupt:
        say("Stopped.")


def _run(home: Home, port: int, *, demo: bool) -> None:
    with contextlib.ExitStack() as stack:
        lock = stack.enter_context(home_lock(home))
        listener = stack.enter_context(servers.listen(port))
        port = listener.getsockname()[1]
        url = f"http://{servers.HOST}:{port}"
        print(f"{url}/", file=lock, flush=True)
        _set_environment(home, url)
        watched: list[Child] = []
        if not os.environ.get("DATABASE_URL"):
            say(f"Starting Postgres in {home.path}…")
            watched.append(stack.enter_context(postgres.running(home)))
        django.setup()  # only now, since the settings name the running server's socket
        from dashboard.deployment import stored_secrets
        from dashboard.launcher import first_start

        require_safe()
        stack.callback(connections.close_all)
        say("Migrating the database…")
        first_start.prepare()
        stored_secrets.require_readable()
        say("Starting the web server and the workers…")
        children: list[Child] = []
        stack.callback(stop_all, children, grace=5)
        children.extend(servers.start(listener))
        watched += children
        if not wait_until(
            lambda: _alive(watched) and servers.is_serving(port), seconds=WEB_SECONDS
        ):
            raise StartError("The web server does not answer.")
        if welcome := first_start.create_first_team(demo=demo):
            _greet(welcome, settings.PUBLIC_URL or url)
        connections.close_all()
        say(f"Ready: {url}/")
        while _alive(watched, revived=children):
            time.sleep(0.5)


def _greet(welcome: "Welcome", url: str) -> None:
    from dashboard.launcher.first_start import ADMIN, has_ended

    link = url + welcome.sign_in_path
    say(f"\n  User name: {ADMIN}\n  Password:  {welcome.password}   (shown only this once)")
    say(f"  Or sign in with this link, which works once:\n  {link}\n")
    if job := welcome.demo_job:
        say("Running the demo's evolve job. The first run downloads a 90 MB embedding model…")
        if not wait_until(lambda: has_ended(job), seconds=DEMO_SECONDS):
            say("The demo job is still running. Its page shows how far it is.")
        elif job.error:
            say(f"The demo job failed. {job.error}")
    has_screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stdout.isatty():
        webbrowser.open(link)


def _set_environment(home: Home, url: str) -> None:
    servers.set_environment(home)
    os.environ.setdefault("PLAYBOOK_DESK_PUBLIC_URL", url)
    os.environ.setdefault("PLAYBOOK_DESK_ALLOW_PRIVATE_URLS", "1")  # for a local model server


def _alive(children: list[Child], revived: Sequence[Child] = ()) -> bool:
    for child in revived:
        child.kill_if_left_suspended()
    for child in children:
        if child.has_ended and not (child in revived and child.revive_if_killed()):
            raise StartError(f"{child.name} has stopped, so everything else was stopped too.")
    return True


def _interrupt(number: int, frame: object) -> None:
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.SIG_IGN)  # a second one must not cut the orderly stop short
    raise KeyboardInterrupt


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port: use 1 to 65535, or 0 for any")
    return int(text)
