"""An agent that answers "where is my order?" with a tool, served so that a job can be its teacher.

    python -m examples.order_agent --examples > orders.csv
    OPENAI_API_KEY=… python -m examples.order_agent --model gpt-4.1-mini

Its flaw is left in on purpose. Customers write "order 123", the tool wants "ORD-00123", and nothing
tells the model so: that is for the playbook to learn from the tool's errors.
"""

import argparse
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import openai

STATES = ("packed", "shipped", "delivered", "returned")
ORDERS = {f"ORD-{number:05}": STATES[number % 4] for number in range(101, 1001, 15)}
QUESTIONS = ("Where is order {}?", "Any news on my order, number {}?", "Has order #{} left yet?")
ACTOR = "Look up the customer's order with the tool."
RESPONDER = f"Reply with the order's state and nothing else: {', '.join(STATES)}, or unknown."
TOOLS: Any = [
    {
        "type": "function",
        "function": {
            "name": "find_order",
            "description": "The state of an order.",
            "parameters": {
                "type": "object",
                "properties": {"order_id": {"type": "string"}},
                "required": ["order_id"],
            },
        },
    }
]


def find_order(order_id: str) -> str:
    if not re.fullmatch(r"ORD-\d{5}", str(order_id)):
        raise ValueError(f"{order_id} is no order id: an id is ORD- and five digits, zero-padded")
    return ORDERS.get(order_id, "unknown")


def run(client: openai.OpenAI, model: str, question: str, playbook: str, target: str) -> Any:
    """The actor calls tools, and the responder answers. The playbook goes to one of the two."""

    def ask(stage: str, instruction: str, text: str, **more: Any) -> Any:
        system = f"{instruction}\n\n{playbook}".strip() if stage == target else instruction
        messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": text}]
        return (
            client.chat.completions.create(model=model, messages=messages, **more)
            .choices[0]
            .message
        )

    signals, trace = [], []
    for call in ask("actor", ACTOR, question, tools=TOOLS).tool_calls or ():
        try:
            result = find_order(**json.loads(call.function.arguments))
        except (ValueError, TypeError) as error:
            result = f"error: {error}"
            signals.append({"kind": "tool_error", "tool": "find_order", "message": str(error)})
        trace.append(f"find_order({call.function.arguments}) -> {result}")
    if not trace:
        signals.append({"kind": "dead_end", "message": "The actor called no tool."})
    answer = ask("responder", RESPONDER, "\n".join([question, *trace])).content
    return {"output": answer or "", "signals": signals, "trace": "\n".join(trace)}


def server(client: openai.OpenAI, model: str, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            question = " ".join(request["inputs"].values())
            try:
                status, body = (
                    200,
                    run(client, model, question, request["playbook"], request["target"]),
                )
            except openai.APIError as error:  # an outage, which must not be scored as an answer
                status, body = 502, {"error": {"message": f"The agent's model failed: {error}"}}
            content = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    class AgentServer(ThreadingHTTPServer):
        request_queue_size = 64  # a job sends several calls at once

    return AgentServer(("127.0.0.1", port), Handler)


def examples_csv() -> str:
    rows = (
        f'"{QUESTIONS[place % 3].format(int(order_id[4:]))}",{state}\n'
        for place, (order_id, state) in enumerate(ORDERS.items())
    )
    return "question,expected\n" + "".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the order agent on 127.0.0.1.")
    parser.add_argument("--model", default="gpt-4.1-mini")
    parser.add_argument("--port", type=int, default=8100)
    parser.add_argument("--examples", action="store_true", help="print labeled examples, and exit")
    options = parser.parse_args()
    if options.examples:
        print(examples_csv(), end="")
        return
    with server(openai.OpenAI(timeout=50), options.model, options.port) as serving:
        print(f"The agent is at http://127.0.0.1:{options.port}/", flush=True)
        serving.serve_forever()


if __name__ == "__main__":
    main()
