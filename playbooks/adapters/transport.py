"""HTTP to a team's server: only to addresses that were checked, and within one deadline a call."""

import contextlib
import os
import socket
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any

import httpcore2
import httpx2

from playbooks.adapters.destinations import allowed_addresses
from playbooks.domain.errors import Invalid

IDLE_SECONDS = 5
NEXT_ADDRESS_SECONDS = 4  # so that a dead address leaves time for the next

_deadline: ContextVar[float] = ContextVar("deadline")


class Transport(httpx2.HTTPTransport):
    """For requests to one URL's host. A request's timeout bounds all of it, to the last byte.

    The library would resolve the host again after our check, and times each read by itself, so
    that a server which drips bytes never times out. Closing it ends the calls of other threads.
    Given `checked` addresses of the host, it connects to those, and never through a proxy.
    """

    def __init__(self, url: str, checked: Sequence[str] = ()) -> None:
        proxy = None if checked else _proxy_for(httpx2.URL(url))
        self._closed = threading.Event()
        # The library's own constructor only builds this pool, and takes no network backend.
        self._pool = httpcore2.ConnectionPool(
            ssl_context=_tls_context(os.environ.get("SSL_CERT_FILE")),
            proxy=proxy,
            max_connections=None,
            keepalive_expiry=IDLE_SECONDS,
            network_backend=_Network(
                lambda host: [host] if proxy else checked or allowed_addresses(url), self._closed
            ),
        )

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        seconds = request.extensions["timeout"]["read"]
        _deadline.set(time.monotonic() + seconds)  # this thread goes on to read the body
        return super().handle_request(request)

    def close(self) -> None:
        self._closed.set()
        super().close()


@cache
def _tls_context(trusted_file: str | None) -> ssl.SSLContext:
    """Load the trusted certificates once for each `SSL_CERT_FILE`: it takes 30 ms of CPU."""
    return httpx2.create_ssl_context()


def _proxy_for(url: httpx2.URL) -> httpcore2.Proxy | None:
    """The operator's proxy for this URL, from HTTPS_PROXY and its like."""
    proxies = urllib.request.getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    proxy = httpx2.Proxy(named if "://" in named else f"http://{named}")
    return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)


class _Network(httpcore2.NetworkBackend):
    """Connects to the first of a host's `addresses` that answers."""

    def __init__(self, addresses: Callable[[str], Sequence[str]], closed: threading.Event) -> None:
        self._addresses, self._closed = addresses, closed

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        try:
            *others, last = self._addresses(host)
        except Invalid as error:
            raise httpcore2.ConnectError(str(error)) from error
        connect = httpcore2.SyncBackend().connect_tcp
        for address in others:
            with contextlib.suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                seconds = min(NEXT_ADDRESS_SECONDS, _seconds_left())
                return _Stream(connect(address, port, seconds), self._closed)
        return _Stream(connect(last, port, _seconds_left()), self._closed)


class _Stream(httpcore2.NetworkStream):
    def __init__(self, inner: httpcore2.NetworkStream, closed: threading.Event) -> None:
        self._inner, self._closed = inner, closed
        self._lock = threading.Lock()

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self._in_use():
            return self._inner.read(max_bytes, _seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with self._in_use():
            self._inner.write(buffer, _seconds_left())

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore2.NetworkStream:
        secured = self._inner.start_tls(ssl_context, server_hostname, _seconds_left())
        return _Stream(secured, self._closed)

    def close(self) -> None:
        """Shut the socket down first: closing alone neither wakes a reader nor tells the peer."""
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._inner.get_extra_info("socket"), socket.SHUT_RDWR)
        with self._lock:  # or the reader could wake to find its descriptor given to another call
            self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            if self._closed.is_set():  # a call that was still connecting then
                raise httpcore2.ReadError("The call was cancelled.")
            yield


def _seconds_left() -> float:
    if (left := _deadline.get() - time.monotonic()) <= 0:
        raise httpcore2.ReadTimeout("The call's time is up.")
    return left
