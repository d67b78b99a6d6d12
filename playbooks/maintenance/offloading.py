"""Searching and erasing a large team's data in a process of its own, at a low priority.

In a web process, the work would take the interpreter from the threads that serve.
"""

import logging
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import django
from django.conf import settings
from django.db import connection

from playbooks.priority import lower_priority

T = TypeVar("T")

NICENESS = 15
_ROOT = Path(__file__).resolve().parents[2]


def offload(work: Callable[[], T]) -> T:
    """Return what `work` returns in a new process. It is pickled, and sent through a pipe."""
    options = {k: v for k, v in connection.settings_dict["OPTIONS"].items() if k != "pool"}
    database = connection.settings_dict | {"OPTIONS": options}
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=pickle.dumps(database) + pickle.dumps(work),
        stdout=subprocess.PIPE,
        cwd=_ROOT,
        start_new_session=True,
        check=True,
    )
    result: T = pickle.loads(done.stdout)
    return result


def _main() -> None:
    lower_priority(NICENESS)
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    settings.DATABASES["default"] = pickle.load(sys.stdin.buffer)
    django.setup()
    try:
        pickle.dump(pickle.load(sys.stdin.buffer)(), answer)
    except Exception:
        logging.getLogger(__package__).exception("Offloaded work failed.")
        sys.exit(1)


if __name__ == "__main__":
    _main()
