"""Slow servers, redirects and proxies, all played on loopback."""

import socket
from http.server import BaseHTTPRequestHandler

import pytest
from playbook_desk_client import Playbook, Snapshot, Unavailable

from tests.support.model_server import ModelServer
from tests.support.receiver import drip


@pytest.fixture
def server():
    """Its `script` writes the bytes of the answer to a GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.script(self.wfile)

    with ModelServer() as server:
        server.RequestHandlerClass = Handler
        yield server


def read(server, **options):
    with Playbook("support", url=server.url.removesuffix("/v1"), token="t", **options) as playbook:
        return playbook.render()


@pytest.mark.parametrize("start", [b"Slow: ", b"Content-Length: 999\r\n\r\n"])
def test_the_timeout_bounds_a_whole_request_to_a_server_that_drips(server, start):
    server.script = lambda out: drip(out, start)
    with pytest.raises(Unavailable, match="Timeout"):
        read(server, timeout=0.3)


def test_a_redirect_is_named_as_one(server):
    moved = b"HTTP/1.1 301 Moved\r\nLocation: /desk/\r\nContent-Length: 0\r\n\r\n"
    server.script = lambda out: out.write(moved)
    with pytest.raises(Unavailable, match=r"redirects to /desk/ \(301\)"):
        read(server)


@pytest.mark.parametrize(
    ("scheme", "said"), [("socks5", "could not be reached"), ("socks4", "proxy cannot be used")]
)
def test_a_socks_proxy_that_does_not_work_is_an_outage(server, monkeypatch, scheme, said):
    for name in ("no_proxy", "http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socket.socket() as ours:  # bound but not listening, so nobody else can be there
        ours.bind(("127.0.0.1", 0))
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(Unavailable, match=said):
            read(server)
        assert read(server, fallback=Snapshot(text="Old.")) == "Old."
