"""Calling a WSGI application on a whole request, and keeping its whole answer.

The usual adapters stream both through the application's thread, which a slow peer then holds.
"""

import asyncio
import sys
from contextlib import closing, suppress
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from asgiref.typing import ASGISendCallable, HTTPScope

CHUNK_BYTES = 256 * 1024
STALLED_AFTER_SECONDS = 60
_UNPREFIXED = {"HTTP_CONTENT_TYPE": "CONTENT_TYPE", "HTTP_CONTENT_LENGTH": "CONTENT_LENGTH"}


def spool() -> IO[bytes]:
    """A file that is held in memory while it is small."""
    return SpooledTemporaryFile(CHUNK_BYTES)


def environ_of(scope: HTTPScope) -> WSGIEnvironment:
    """The request as WSGI states it, without `wsgi.input`."""
    host, port = scope["server"] or ("localhost", 80)
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, raw in scope["headers"]:
        if b"_" in name:  # or X_Forwarded_For would pass for the header that a proxy sets
            continue
        key, value = "HTTP_" + name.decode().upper().replace("-", "_"), raw.decode("latin-1")
        key = _UNPREFIXED.get(key, key)
        joint = "; " if key == "HTTP_COOKIE" else ","
        environ[key] = f"{environ[key]}{joint}{value}" if key in environ else value
    return environ


@dataclass
class WsgiResponse:
    status: int = 500
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    body: IO[bytes] = field(default_factory=spool)

    async def send(self, send: ASGISendCallable) -> None:
        """Give up on a reader that takes nothing for a minute."""
        left = self.body.tell()
        self.body.seek(0)
        with self.body, suppress(TimeoutError):
            start: Any = {"type": "http.response.start", "status": self.status}
            await send(start | {"headers": self.headers})
            while True:
                chunk = self.body.read(CHUNK_BYTES)
                left -= len(chunk)
                async with asyncio.timeout(STALLED_AFTER_SECONDS):
                    await send({"type": "http.response.body", "body": chunk, "more_body": left > 0})
                if not left:
                    return


def call(application: WSGIApplication, environ: WSGIEnvironment) -> WsgiResponse:
    answer = WsgiResponse()

    def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        answer.status = int(status[:3])
        answer.headers = [(k.encode(), v.strip().encode("latin-1")) for k, v in headers]
        return answer.body.write

    chunks: Any = application(environ, start_response)
    with closing(chunks):  # which is when Django gives back its database connection
        for chunk in chunks:
            answer.body.write(chunk)
    return answer
