"""Finding Postgres on this machine, or installing it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from dashboard.home import SYSTEM_HOME, Home, is_root, make_private_folder
from dashboard.launcher.processes import StartError, say

OLDEST = 14  # that Django 5.2 supports
_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def locate(home: Home, major: int | None) -> Path:
    """The folder of `initdb` and `postgres`. Existing data needs its own `major` version."""
    if found := _find(home, major):
        return found
    _install(home, major)
    if found := _find(home, major):
        return found
    raise StartError(
        f"Postgres {major or f'{OLDEST} or later'} is not installed. Install it with your package "
        f"manager, such as `sudo apt-get install {_apt_package(major)}`, and start again. "
        "Or set DATABASE_URL to a server that you already run."
    )


def _find(home: Home, major: int | None) -> Path | None:
    usable: dict[int, Path] = {}
    for folder in _candidates(home):
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            version = re.search(r"\) (\d+)", _output(str(folder / "postgres"), "--version"))
            if version and int(version[1]) >= OLDEST:
                usable.setdefault(int(version[1]), folder)
    return usable.get(major or max(usable, default=0))


def _candidates(home: Home) -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if pg_config := shutil.which("pg_config"):
        yield Path(_output(pg_config, "--bindir").strip())
    for place in _PLACES:
        yield from Path("/").glob(place)
    yield _conda_prefix(home) / "bin"


def _install(home: Home, major: int | None) -> None:
    """Install Postgres by a way that needs no more privilege, or else offer sudo."""
    if is_root() and _install_with_apt(major):
        return
    if shutil.which("brew") and not is_root():
        say("Postgres is not installed. Installing it with Homebrew…")
        if _succeeds(["brew", "install", f"postgresql@{major or 17}"]):
            return
    if shutil.which("micromamba"):
        prefix = _conda_prefix(home)
        say(f"Postgres is not installed. Installing it from conda-forge into {prefix}…")
        make_private_folder(prefix.parent)
        package = f"postgresql={major}" if major else "postgresql"
        create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", package]
        if _succeeds(create):
            return
    if not is_root() and _may_use_sudo(major):
        _install_with_apt(major, "sudo")


def _may_use_sudo(major: int | None) -> bool:
    if not (shutil.which("sudo") and shutil.which("apt-get") and sys.stdin.isatty()):
        return False
    command = f"sudo apt-get install {_apt_package(major)}"
    try:
        return input(f"Postgres is not installed. Run `{command}`? [y/N] ").lower() in ("y", "yes")
    except EOFError:
        return False


def _install_with_apt(major: int | None, *prefix: str) -> bool:
    if not shutil.which("apt-get"):
        return False
    say("Postgres is not installed. Installing it with apt…")
    apt = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    _succeeds([*apt, "update"])
    return _succeeds([*apt, "install", "-y", _apt_package(major)])


def _apt_package(major: int | None) -> str:
    return f"postgresql-{major}" if major else "postgresql"


def _conda_prefix(home: Home) -> Path:
    return (SYSTEM_HOME if is_root() else home.path) / "postgres-programs"


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def _succeeds(command: list[str]) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode == 0
