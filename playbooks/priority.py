"""Lowering a process's priority, so that serving gets the cores first."""

import os
from contextlib import suppress
from pathlib import Path


def lower_priority(niceness: int) -> None:
    """Make this process nicer. It must lead a session of its own, which becomes nicer too.

    Linux can share the cores out by session, and then only the session's niceness counts.
    """
    os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(niceness))
