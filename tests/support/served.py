"""The app on a loopback port, inside the test's process, to be stopped and started."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.db import connections
from django.test import Client


class Served:
    """Requests take turns on the test's own connection, and so see what it has not committed.

    `instead` may give a status, a content type and a body, to stand for a proxy or a fault.
    """

    def __init__(self):
        self.requests = []  # (method, path, status)
        self.instead = lambda path: None
        self.connection = connections["default"]
        self.turn = threading.Lock()
        self._port = 0
        self._server = None

    def __enter__(self):
        self.connection.inc_thread_sharing()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        self.connection.dec_thread_sharing()

    def start(self):
        self._server = _Server(("127.0.0.1", self._port), _Handler)
        self._server.served, self._port = self, self._server.server_port
        self.url = f"http://127.0.0.1:{self._port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    @contextmanager
    def as_the_test(self):
        """Lets a request's thread use the test's connection."""
        connections["default"] = self.connection
        with self.turn:
            yield

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64
    daemon_threads = False  # so that stopping waits for the requests under way

    def handle_error(self, request, client_address):
        """A client that has timed out is no fault."""


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        served = self.server.served
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if made_up := served.instead(self.path):
            status, headers, content = made_up[0], {"Content-Type": made_up[1]}, made_up[2].encode()
        else:
            with served.as_the_test():
                response = Client(raise_request_exception=False).generic(
                    self.command,
                    self.path,
                    body,
                    self.headers.get("Content-Type", ""),
                    headers={k: v for k, v in self.headers.items() if not k.startswith("Content-")},
                )
            status, headers, content = response.status_code, response.headers, response.content
        served.requests.append((self.command, self.path, status))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *args):
        pass
