import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from playbooks.adapters.openai_chat import Chat
from playbooks.adapters.remote import Endpoint
from playbooks.domain.errors import ModelUnavailable
from playbooks.engine.contracts import Prompt
from tests.support.tls import serve_tls


class Silent(socketserver.BaseRequestHandler):
    def handle(self):
        try:
            while self.request.recv(65536):
                self.server.asked.set()
        finally:
            self.server.hung_up.set()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_closing_a_model_ends_its_calls_in_flight(tmp_path, monkeypatch, scheme):
    with socketserver.TCPServer(("127.0.0.1", 0), Silent) as server, ThreadPoolExecutor() as pool:
        server.asked, server.hung_up = threading.Event(), threading.Event()
        if scheme == "https":
            monkeypatch.setenv("SSL_CERT_FILE", str(serve_tls(server, "localhost", tmp_path)))
        pool.submit(server.handle_request)
        url = f"{scheme}://localhost:{server.server_address[1]}/v1"
        with Chat(Endpoint("slow", "slow", url, "model", timeout=30, retries=3)) as model:
            call = pool.submit(model.answer, Prompt("Route it.", "A ticket."), 0)
            assert server.asked.wait(20)
        assert server.hung_up.wait(10)
        assert isinstance(call.exception(10), ModelUnavailable)
