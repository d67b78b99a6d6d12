"""The web application, unable to look up or contact any host. libpq still reaches Postgres."""

import sys
from typing import Any

from dashboard.asgi import application

__all__ = ["application"]


def _refuse_the_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        print(f"Traceback: the web server tried {event}.", file=sys.stderr, flush=True)
        raise PermissionError("This server may contact nothing.")


sys.addaudithook(_refuse_the_network)
