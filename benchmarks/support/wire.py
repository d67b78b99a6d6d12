"""An HTTP client that costs next to nothing, since it shares its cores with the server."""

import json
import re
import socket
import time
from typing import Any

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")


def request(path: str, token: str, body: Any = None, **headers: str) -> bytes:
    """A GET, or a POST if there is a body."""
    content = b"" if body is None else json.dumps(body).encode()
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    if content:
        named = {"Content-Type": "application/json", "Content-Length": str(len(content))} | named
    lines = [f"{'POST' if content else 'GET'} {path} HTTP/1.1", "Host: 127.0.0.1"]
    lines += [f"Authorization: Bearer {token}", *(f"{k}: {v}" for k, v in named.items())]
    return "\r\n".join([*lines, "", ""]).encode() + content


class Wire:
    """One connection that is kept alive."""

    def __init__(self, port: int, timeout: float = 60) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *error: object) -> None:
        self.socket.close()

    def ask(self, message: bytes) -> tuple[int, float]:
        """Return the answer's status, and the seconds until all of it had come."""
        began = time.perf_counter()
        self.socket.sendall(message)
        return self.status(), time.perf_counter() - began

    def status(self) -> int:
        """Read one answer, which must state its length."""
        data = b""
        while b"\r\n\r\n" not in data:
            data += self._more()
        head, _, body = data.partition(b"\r\n\r\n")
        status, stated = int(head[9:12]), _LENGTH.search(head)
        left = int(stated[1]) - len(body) if stated and status != 304 else 0
        while left > 0:
            left -= len(self._more())
        return status

    def _more(self) -> bytes:
        if not (data := self.socket.recv(1 << 18)):
            raise ConnectionError("The server hung up.")
        return data
