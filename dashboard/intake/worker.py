"""Gunicorn's worker: uvicorn, with the safeguards that gunicorn's own workers have."""

import asyncio
import os
import resource
import signal
from contextlib import suppress
from typing import Any

import h11
from django.conf import settings
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn_worker import UvicornWorker

OPEN_FILES = 65_536


class Protocol(H11Protocol):
    """Also drops a connection that has been given up on, or never completes a request's head."""

    _discarded = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def data_received(self, data: bytes) -> None:
        """The rest of a refused body is read, so that its sender sees why, but not without end."""
        is_refused = self.conn.their_state is h11.SEND_BODY and self.cycle.response_complete
        self._discarded = self._discarded + len(data) if is_refused else 0
        if self._discarded > 2 * settings.LIMITS.upload_bytes:
            self.transport.close()
        else:
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def _watch(self) -> None:
        seconds = self.timeout_keep_alive
        self._watchdog = self.loop.call_later(seconds, self._check, self.cycle, self._is_idle())

    def _check(self, cycle: object, was_idle: bool) -> None:
        if was_idle and cycle is self.cycle:
            self.transport.abort()
        else:
            self._watch()

    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.transport.is_closing()


class Worker(UvicornWorker):  # type: ignore[misc]
    # h11, since httptools bounds no header, and drops the body of a request that offers HTTP/2.
    CONFIG_KWARGS: dict[str, Any] = {
        "http": Protocol,
        "loop": "asyncio",
        "ws": "none",
        "lifespan": "off",
        "interface": "asgi3",
        "proxy_headers": False,  # PLAYBOOK_DESK_TRUSTED_PROXIES decides that
        "access_log": False,
        "server_header": False,
        "log_level": "error",
        "timeout_notify": 1,
    }

    def run(self) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # each waiting request holds a socket
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
        super().run()

    async def callback_notify(self) -> None:
        """Also stop if gunicorn was killed, so as to free the port."""
        self.notify()
        if os.getppid() != self.ppid:
            signal.raise_signal(signal.SIGTERM)
