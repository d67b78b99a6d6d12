"""A made-up routing task, and a loopback model server that plays it from a script.

A ticket's topic is its first word. The student says `general` unless a bullet tells it otherwise.
"""

import json
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

TEAMS = {
    "wet": "freight",
    "late": "tracking",
    "overcharged": "billing",
    "stolen": "claims",
    "hello": "general",
}
Messages = list[dict[str, Any]]


def tickets(count: int, first: int = 0) -> list[tuple[str, str]]:
    topics = list(TEAMS.items())
    chosen = ((number, *topics[number % len(topics)]) for number in range(first, first + count))
    return [(f"{topic} parcel {number}", team) for number, topic, team in chosen]


def as_csv(**sizes: int) -> str:
    rows = ["ticket,label,split"]
    for split, size in sizes.items():
        rows += [f"{ticket},{team},{split}" for ticket, team in tickets(size, len(rows) - 1)]
    return "\n".join(rows)


def rule(topic: str) -> str:
    return f"Send tickets that mention '{topic}' to {TEAMS[topic]}."


def route(prompt: str, ticket: str) -> str:
    topic = ticket.split()[0]
    return TEAMS[topic] if rule(topic) in prompt else "general"


def play(messages: Messages) -> str:
    """Our student or our teacher."""
    system, user = messages[0]["content"], messages[-1]["content"]
    if not user.startswith("{"):
        return route(system, user)
    request = json.loads(user)
    by_topic = {failure["input"].split()[0]: failure["input"] for failure in request["failures"]}
    lessons = [
        {"weakness": "A topic is misrouted.", "quotes": [ticket], "section": "routing"}
        for ticket in by_topic.values()
    ]
    rules = [rule(topic) for topic in by_topic]
    if "most_ops" not in request:
        return json.dumps(lessons[0] | {"bullet": rules[0]})
    ops = [
        lesson | {"type": "ADD", "content": text}
        for lesson, text in zip(lessons, rules, strict=True)
    ]
    return json.dumps({"ops": ops})


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, latency: float, api_key: str = "") -> None:
        """With a key, it refuses any other."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.latency, self.api_key = latency, api_key
        self.script: Callable[[Messages], str] = play
        self.requests: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A killed worker hangs up."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request.get("messages") or [{"content": "hello"}]  # or it is a webhook's
        self.server.requests.append(json.dumps(messages))
        time.sleep(self.server.latency)
        message = {"role": "assistant", "content": self.server.script(messages)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 50, "completion_tokens": 5, "total_tokens": 55}
        body = json.dumps({"id": "0", "choices": [choice], "usage": usage}).encode()
        key = self.server.api_key
        self.send_response(401 if key and self.headers["Authorization"] != f"Bearer {key}" else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args: Any) -> None:
        pass
