"""What the web server runs: Django's WSGI application, behind `intake`."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dashboard.intake.application import Intake


def application(threads: int = 8) -> "Intake":
    """Set Django up, with `threads` for ordinary requests and the other lanes in proportion."""
    # One for each ordinary and serving thread, and some for the lanes that need one only briefly.
    os.environ.setdefault("PLAYBOOK_DESK_POOL_SIZE", str(2 * threads + 4))
    # Requests already run side by side, and the idle threads of a larger pool spin.
    os.environ.setdefault("PLAYBOOK_DESK_EMBEDDING_THREADS", "1")
    from dashboard import wsgi  # first, as it sets Django up

    # isort: split
    from dashboard.intake.application import Intake, lanes_for

    # A render takes the interpreter's lock several times. At the usual 5 ms, it would wait that
    # long each time behind a thread that reads a large upload.
    sys.setswitchinterval(0.0002)
    return Intake(wsgi.application, lanes_for(threads))
