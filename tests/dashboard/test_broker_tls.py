import runpy
import socketserver
import threading

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from tests.support.launched import ROOT
from tests.support.tls import serve_tls


class Listener(socketserver.BaseRequestHandler):
    """Hears whatever a client says once it has accepted the certificate, and hangs up."""

    def handle(self):
        self.server.heard += self.request.recv(100)


@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
@pytest.mark.parametrize(
    ("name", "is_trusted", "is_spoken_to"),
    [("localhost", False, False), ("other.test", True, False), ("localhost", True, True)],
)
def test_a_broker_must_show_a_trusted_certificate_in_its_own_name(
    tmp_path, monkeypatch, scheme, name, is_trusted, is_spoken_to
):
    with socketserver.TCPServer(("127.0.0.1", 0), Listener) as server:
        server.heard, certificate = b"", serve_tls(server, name, tmp_path)
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("CELERY_BROKER_URL", f"{scheme}://localhost:{server.server_address[1]}")
        app = Celery(set_as_current=False, fixups=[])
        app.config_from_object(runpy.run_path(ROOT / "dashboard/settings.py"), namespace="CELERY")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(OperationalError), app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
        server.shutdown()
    assert bool(server.heard) == is_spoken_to
