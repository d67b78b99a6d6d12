"""An OpenAI-compatible server on loopback that records its requests and plays a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from weakref import WeakValueDictionary

import httpx2

from tests.support import parcels


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def system(self):
        return "".join(m["content"] for m in self.body["messages"] if m["role"] == "system")

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return f"{self.system}\n{self.user}"

    @property
    def is_for_teacher(self):
        return self.system.startswith(("You improve a playbook", "You reflect on", "You curate"))

    @property
    def is_for_judge(self):
        return self.system.startswith("You grade")


@dataclass
class Raw:
    """A response other than a well-formed completion."""

    status: int = 200
    body: str = '{"error": {"message": "scripted failure"}}'
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def completion(text, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 20, "completion_tokens": 2}
    return Raw(body=json.dumps({"choices": [choice], "usage": usage}))


def play_parcels(request):
    if request.is_for_teacher:
        return json.dumps(parcels.teach(json.loads(request.user)))
    return parcels.answer(request.system, request.user)


class ModelServer(ThreadingHTTPServer):
    """`script` takes a Request and gives a reply's text, or a Raw."""

    request_queue_size = 128
    by_url = WeakValueDictionary()

    def __init__(self, script=play_parcels):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.by_url[self.url] = self

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that hangs up, as a cancelled job does, is no fault."""

    def reply_to(self, content, headers):
        request = Request(json.loads(content), {k.lower(): v for k, v in headers.items()})
        self.requests.append(request)
        reply = self.script(request)
        return reply if isinstance(reply, Raw) else completion(reply)

    def in_memory(self):
        """A transport that plays the script on the caller's thread, with no socket."""

        def handle(request):
            reply = self.reply_to(request.content, request.headers)
            headers = {"Content-Type": "application/json", **reply.headers}
            body = httpx2.ByteStream(reply.body.encode())
            return httpx2.Response(reply.status, headers=headers, stream=body)

        return httpx2.MockTransport(handle)

    @property
    def student_requests(self):
        return [r for r in self.requests if not (r.is_for_teacher or r.is_for_judge)]

    @property
    def teacher_requests(self):
        return [request for request in self.requests if request.is_for_teacher]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.reply_to(content, self.headers)
        self.send_response(reply.status)
        length = len(reply.body.encode())
        headers = {"Content-Type": "application/json", "Content-Length": length, **reply.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def log_message(self, *args):
        pass
