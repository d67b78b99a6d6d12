"""`playbook-desk COMMAND`, which is also what manage.py and scripts/start run."""

import argparse
import contextlib
import os
import signal
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from django.core.management import execute_from_command_line
from django.db import OperationalError, connections

from dashboard.home import Home, new_secrets
from dashboard.launcher import postgres, production, start
from dashboard.launcher.lock import home_lock
from dashboard.launcher.processes import StartError

USAGE = """\
usage: playbook-desk COMMAND [options]

On one machine:
  start             Run the database, the web server and the workers
In production, each as a process of its own:
  migrate           Bring the database up to date
  web               Run the web server
  worker long       Run jobs
  worker short      Run reflections, webhooks and upkeep
  scheduler         Start the upkeep every five seconds
People and tokens:
  create_team, create_user, create_token, changepassword
Looking after it:
  backup, restore, rotate_key, reset_keys, generate_secrets, verify_audit, check --deploy

`playbook-desk COMMAND --help` explains one, and `playbook-desk help` lists Django's too."""
_SERVERS = {
    "start": start.main,
    "web": production.web,
    "worker": production.worker,
    "scheduler": production.scheduler,
}
_ALSO_WHEN_STOPPED = ("backup", "restore", "rotate_key", "reset_keys")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    command, *arguments = sys.argv[1:] or ["--help"]
    try:
        if command in ("-h", "--help"):
            print(USAGE)
        elif command in ("version", "--version"):
            print(f"Playbook Desk {_version()}")
        elif command == "generate_secrets":  # without the settings, which would make a home
            _generate_secrets(arguments)
        elif command in _SERVERS:
            _SERVERS[command](arguments)
        else:
            _manage(command, arguments)
    except OperationalError as error:
        is_outside = os.environ.get("DATABASE_URL") or command == "start"
        starter = "playbook-desk start" if "playbook-desk" in _program() else "scripts/start"
        hint = f"\nRun {starter} first, with the same PLAYBOOK_DESK_HOME, or set DATABASE_URL."
        cause = str(error).partition("\n")[0]
        sys.exit(f"The database cannot be reached: {cause}{'' if is_outside else hint}")
    except (StartError, PermissionError, NotADirectoryError) as error:
        sys.exit(f"Playbook Desk cannot run. {error}")


def _generate_secrets(arguments: list[str]) -> None:
    about = "Print new keys as lines for an environment file. Nothing is stored or changed."
    argparse.ArgumentParser(f"{_program()} generate_secrets", None, about).parse_args(arguments)
    made = new_secrets()
    print(f"PLAYBOOK_DESK_SECRET_KEY={made['secret_key']}")
    print(f"PLAYBOOK_DESK_ENCRYPTION_KEYS={made['encryption_key']}")


def _manage(command: str, arguments: list[str]) -> None:
    with contextlib.ExitStack() as stack:
        if command in _ALSO_WHEN_STOPPED and not {"-h", "--help"} & set(arguments):
            signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))  # so that it tidies up
            if not os.environ.get("DATABASE_URL"):
                _run_database(stack, Home.from_environment(), may_be_new=command == "restore")
            if command == "reset_keys" and Home.from_environment().path.exists():
                Home.from_environment().replace_lost_secrets()  # which the settings would refuse
        execute_from_command_line([_program(), command, *arguments])


def _run_database(stack: contextlib.ExitStack, home: Home, *, may_be_new: bool) -> None:
    """Run the home's Postgres until the stack closes, unless the product is running it."""
    if not (may_be_new or (home.path / "postgres").exists()):
        raise StartError(f"{home.path} holds no database. Set PLAYBOOK_DESK_HOME or DATABASE_URL.")
    if not postgres.is_running(home):
        stack.enter_context(home_lock(home))
        stack.enter_context(postgres.running(home))
        stack.callback(connections.close_all)


def _program() -> str:
    return Path(sys.argv[0]).name


def _version() -> str:
    try:
        return version("playbook-desk")
    except PackageNotFoundError:
        return "from a checkout"
