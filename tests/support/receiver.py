"""A webhook receiver on loopback, which records what it is sent."""

import json
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.support.model_server import ModelServer, Raw


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ModelServer):
    """`script` takes the request's handler and gives a Raw, or None once it has answered itself."""

    def __init__(self):
        super().__init__(lambda handler: Raw(204, ""))
        self.RequestHandlerClass = _Handler
        self.url = f"http://localhost:{self.server_port}/hidden-path?code=hidden-code"

    def answer(self, status, **headers):
        self.script = lambda handler: Raw(status, "", headers)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Received(self.path, headers, body))
        if reply := self.server.script(self):
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()

    def log_message(self, *args):
        pass


def drip(out, start=b"Slow: "):
    """Answer a byte at a time for four seconds, and then hang up, which is another error."""
    out.write(b"HTTP/1.1 200 OK\r\n" + start)
    for _ in range(200):
        out.write(b" ")
        time.sleep(0.02)
