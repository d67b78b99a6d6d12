"""One process at a time runs a home's database."""

import contextlib
import fcntl
from collections.abc import Iterator
from typing import TextIO

from dashboard.home import Home, make_private_folder
from dashboard.launcher.processes import StartError


@contextlib.contextmanager
def home_lock(home: Home) -> Iterator[TextIO]:
    """Lock the home. The file holds the running copy's address."""
    make_private_folder(home.path)
    with (home.path / "running.lock").open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            if not (address := lock.read().strip()):
                raise StartError(f"Another command is using {home.path}.") from None
            raise StartError(
                f"It is already running from {home.path}, at {address}. Use that copy, "
                "stop it, or give this one another PLAYBOOK_DESK_HOME and --port."
            ) from None
        lock.truncate(0)
        yield lock
