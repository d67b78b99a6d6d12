"""Searching many rows in a process of its own, at a low priority.

In a web process, the search would take the interpreter from the threads that serve.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg

NICENESS = 15
_ROOT = Path(__file__).resolve().parents[2]


def matching_ids(
    database: Mapping[str, Any], query: str, holds: Callable[[Sequence[Any]], bool]
) -> list[Any]:
    """Return the first column of each row whose other columns `holds` accepts.

    `database` is for `psycopg.connect`. It and `holds` are pickled and sent through a pipe.
    """
    done = subprocess.run(
        [sys.executable, "-m", __name__],
        input=pickle.dumps((database, query, holds)),
        stdout=subprocess.PIPE,
        cwd=_ROOT,
        start_new_session=True,  # Linux can share the cores out by session
        check=True,
    )
    return list(pickle.loads(done.stdout))


def _main() -> None:
    os.nice(NICENESS)
    database, query, holds = pickle.load(sys.stdin.buffer)
    with psycopg.connect(**database, autocommit=True) as connection:
        rows = connection.cursor().stream(query)
        pickle.dump([pk for pk, *texts in rows if holds(texts)], sys.stdout.buffer)


if __name__ == "__main__":
    _main()
