"""The embedded Postgres: a direct child, on a private socket, with no TCP port."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg

from dashboard.home import DATABASE, DATABASE_USER, SYSTEM_HOME, Home, is_root, make_private_folder
from dashboard.launcher import postgres_binaries
from dashboard.launcher.processes import Child, StartError, say, stop_all, wait_until

START_SECONDS = 60
LOCKED_SECONDS = 10


@contextlib.contextmanager
def running(home: Home, *, durable: bool = True) -> Iterator[Child]:
    """Run the home's server, making its data first if there is none. Tests turn `durable` off."""
    make_private_folder(home.path)
    version = home.path / "postgres" / "PG_VERSION"
    programs = postgres_binaries.locate(
        home, int(version.read_text()) if version.exists() else None
    )
    data = _data_folder(home)  # after the install, which may add the user who will own it
    if not version.exists():
        home.make_secrets()  # first, since a database without them is taken to have lost them
        _initialise(programs, data)
    # Not in the home or in TMPDIR: a socket's whole path must fit in about 100 characters.
    sockets = _owned(Path(tempfile.mkdtemp(prefix="playbook-desk-", dir="/tmp")))
    command = [str(programs / "postgres"), "-D", str(data), "-k", str(sockets), "-p", "5432"]
    command += ["-c", "listen_addresses=", "-c", "jit=off", *([] if durable else ["-F"])]
    command += ["-c", "max_connections=200"]  # busy workers must leave the web server its own
    # A failed statement and its details hold users' text, which no erasure could reach in the log.
    command += ["-c", "log_min_error_statement=panic", "-c", "log_error_verbosity=terse"]
    try:
        with _served(command, sockets, home.path / "postgres.log") as server:
            if home.socket_link.is_symlink():  # the last run was killed
                with contextlib.suppress(OSError):
                    home.socket_link.readlink().rmdir()
                home.socket_link.unlink()
            home.socket_link.symlink_to(sockets)
            yield server
    finally:
        if home.socket_link.resolve() == sockets.resolve():
            home.socket_link.unlink()
        shutil.rmtree(sockets, ignore_errors=True)


def is_running(home: Home) -> bool:
    host = str(home.socket_link.resolve())
    try:
        psycopg.connect(host=host, port=5432, user=DATABASE_USER, dbname=DATABASE).close()
    except psycopg.OperationalError:
        return False
    return True


@contextlib.contextmanager
def _served(command: list[str], sockets: Path, log_path: Path) -> Iterator[Child]:
    # A start is refused for as long as any process of a killed server lingers, so it is retried.
    retry_until = time.monotonic() + LOCKED_SECONDS
    log_path.touch(0o600)
    while True:
        with log_path.open("a") as log:
            server = Child(
                "Postgres",
                command,
                stop_signal=signal.SIGINT,
                stdout=log,
                stderr=log,
                **_as_owner(),
            )
        try:
            if _comes_up(server, sockets):
                yield server
                return
        finally:
            stop_all([server], grace=20)
        if time.monotonic() > retry_until:
            ending = "\n".join(log_path.read_text(errors="replace").splitlines()[-4:])
            raise StartError(f"Postgres did not start. The end of {log_path}:\n{ending}")
        time.sleep(1)


def _comes_up(server: Child, sockets: Path) -> bool:
    def answers() -> bool:
        try:
            with psycopg.connect(
                host=str(sockets), port=5432, user=DATABASE_USER, dbname="postgres", autocommit=True
            ) as connection:
                known = connection.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE])
                if not known.rowcount:
                    connection.execute(f"CREATE DATABASE {DATABASE}")
        except psycopg.OperationalError:
            return False
        return True

    came = wait_until(lambda: server.has_ended or answers(), seconds=START_SECONDS)
    return came and not server.has_ended


def _data_folder(home: Home) -> Path:
    data = home.path / "postgres"
    if data.is_symlink() and not data.exists():
        raise StartError(f"{data} points to {data.readlink()}, which is gone. Restore it.")
    if not data.exists():
        if is_root() and not _owner_can_enter(home.path):
            # The home's permissions are not ours to loosen, so the data goes where Postgres can go.
            make_private_folder(SYSTEM_HOME)
            data.symlink_to(tempfile.mkdtemp(prefix="postgres-", dir=SYSTEM_HOME))
            say(f"Postgres cannot enter {home.path}, so its data goes to {data.resolve()}.")
        else:
            data.mkdir(0o700)
        _owned(data.resolve())
    return data.resolve()


def _initialise(programs: Path, data: Path) -> None:
    # Any local user is trusted, because only the owner can enter the socket's folder.
    command = [str(programs / "initdb"), "-D", str(data), "-U", DATABASE_USER, "--auth=trust"]
    for locale in ("C.UTF-8", "en_US.UTF-8"):  # under plain C, a search would not match É to é
        done = subprocess.run(
            [*command, "--encoding=UTF8", f"--locale={locale}"],
            capture_output=True,
            text=True,
            check=False,
            **_as_owner(),
        )
        if done.returncode == 0:
            return
    raise StartError(f"Postgres could not set up {data}:\n{done.stderr.strip()}")


def _owner() -> pwd.struct_passwd:
    """Who runs Postgres when we are root, which Postgres refuses to be."""
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


def _as_owner() -> dict[str, Any]:
    if not is_root():
        return {}
    owner = _owner()
    return {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": [], "cwd": "/"}


def _owned(folder: Path) -> Path:
    if is_root():
        os.chown(folder, _owner().pw_uid, _owner().pw_gid)
    return folder


def _owner_can_enter(folder: Path) -> bool:
    return subprocess.run(["test", "-x", str(folder)], check=False, **_as_owner()).returncode == 0
