"""How a connection reaches its server: addresses, certificates, proxies and the deadline."""

import socket

import pytest

from playbooks.adapters.http_peers import Agent
from playbooks.adapters.openai_chat import Chat
from playbooks.adapters.remote import Endpoint
from playbooks.domain.errors import ModelUnavailable
from playbooks.engine.contracts import Prompt
from tests.support.model_server import ModelServer
from tests.support.receiver import Receiver, drip
from tests.support.tls import serve_tls

HI = Prompt("Be brief.", "Hi")


def chat(url, **options):
    return Chat(Endpoint("local", "id", url, "scripted", **options))


def agent(url, **options):
    return Agent(Endpoint("local", "id", url, **options), scope="job")


@pytest.fixture
def looked_up(monkeypatch):
    """Every name stands for loopback. Gives the names that were asked for."""
    resolve, names = socket.getaddrinfo, []

    def to_loopback(host, *args, **options):
        if host != "127.0.0.1":
            names.append(host)
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    return names


@pytest.mark.parametrize("connect", [chat, agent])
def test_the_address_that_is_called_is_one_that_was_checked(
    model_server, looked_up, settings, connect
):
    model = connect(model_server.url.replace("127.0.0.1", "model.test"))
    settings.ALLOW_PRIVATE_URLS = False  # as if the name had moved since the job began
    looked_up.clear()
    with pytest.raises(ModelUnavailable, match="loopback or private"):
        model.answer(HI, 0)
    assert (looked_up, model_server.requests) == (["model.test"], [])


def test_the_name_is_resolved_once_a_socket_and_its_certificate_checked(
    looked_up, tmp_path, monkeypatch
):
    server = ModelServer(lambda request: "OK")
    trusted, port = serve_tls(server, "model.test", tmp_path), server.server_port
    with server:
        with pytest.raises(ModelUnavailable, match="could not be reached"):
            chat(f"https://model.test:{port}/v1").answer(HI, 0)
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        with pytest.raises(ModelUnavailable, match="mismatch"):
            chat(f"https://other.test:{port}/v1").answer(HI, 0)
        model = chat(f"https://model.test:{port}/v1")
        looked_up.clear()
        assert [model.answer(HI, run).output for run in (0, 1)] == ["OK", "OK"]
    assert looked_up == ["model.test"]
    assert [r.headers["host"] for r in server.requests] == [f"model.test:{port}"] * 2


def test_the_operators_proxy_is_used_unless_the_host_is_exempt(model_server, monkeypatch):
    model_server.script = lambda request: "direct"
    with ModelServer(lambda request: "by proxy") as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "other.test")
        assert chat(model_server.url).answer(HI, 0).output == "by proxy"
        monkeypatch.setenv("no_proxy", "other.test, 127.0.0.1")
        assert chat(model_server.url).answer(HI, 0).output == "direct"


@pytest.mark.parametrize("connect", [chat, agent])
@pytest.mark.parametrize("start", [b"Slow: ", b"Content-Length: 999\r\n\r\n"])
def test_the_timeout_bounds_a_whole_call_to_a_server_that_drips(connect, start):
    with Receiver() as server:
        server.script = lambda handler: drip(handler.wfile, start)
        with pytest.raises(ModelUnavailable, match=r"no answer in 0\.2 seconds"):
            connect(f"http://127.0.0.1:{server.server_port}/v1", timeout=0.2).answer(HI, 0)
