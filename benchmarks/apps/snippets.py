"""Run the Connect tab's snippets in Node, LangChain and the OpenAI Agents SDK.

python3 -m venv apps && apps/bin/pip install langchain-openai openai-agents ./client
npm install --prefix apps typescript @types/node
.venv/bin/python -m benchmarks.apps.snippets apps

The product and the frameworks are real. The model is a scripted server on loopback.
"""

import argparse
import html
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.support import harness
from benchmarks.support.harness import Checks

P = "/playbooks/shop"
RELEASED, TRIED = 'Reply as {"order": number} where asked.', "Apologise once for a late order."
ANSWER = "It ships today."
UNITS = [f"user-{n}" for n in range(200)]

LANGCHAIN_FORMS = """
from langchain_core.messages import AIMessage, ChatMessage, SystemMessageChunk, ToolMessage
call = {"name": "find", "args": {}, "id": "1"}
rest = [HumanMessage("Hi"), AIMessage("", tool_calls=[call]), ToolMessage("", tool_call_id="1")]
for opening in (
    [], [SystemMessage("A", id="7")], [SystemMessage(["A", {"type": "text", "text": "B"}])],
    [ChatMessage("A", role="developer")], [SystemMessageChunk("A")], [("system", "A")],
):
    before = repr(opening)
    first, *others = playbook.apply_to(playbook.apply_to([*opening, *rest]))
    assert type(first) is (type(opening[0]) if opening else SystemMessage), first
    assert (repr(first).count("Context Playbook"), others, repr(opening)) == (1, rest, before)
for unknown in (template, template.messages, rest[0]):
    try:
        playbook.apply_to(unknown)
    except TypeError:
        continue
    raise AssertionError(unknown)
"""

# Moves the clock past the cache's time, and makes the server seem down or refusing.
NODE_PROBE = """
import { playbook } from "./playbook.js";
const [realFetch, realNow, statuses] = [fetch, Date.now, []];
let late = 0, instead = async () => { throw new TypeError("fetch failed"); };
Date.now = () => realNow() + late;
console.warn = () => {};
globalThis.fetch = async (...request) => {
  const response = await (instead ?? realFetch)(...request);
  statuses.push(response.status);
  return response;
};
const later = async (answer) => {
  [late, instead] = [late + 60_000, answer];
  return (await playbook()).revision;
};
const cold = (await playbook()).revision;
[late, instead] = [60_000, null];
const served = await Promise.all(JSON.parse(process.argv[2]).map(playbook));
const revisions = [
  cold,
  await later(null),
  await later(async () => { throw new TypeError("fetch failed"); }),
  await later(async () => new Response("<html>A proxy's page</html>")),
  await later((url) => realFetch(url)),
];
console.log(JSON.stringify({ sides: served.map((one) => one.revision), revisions, statuses }));
"""


class ScriptedModel(BaseHTTPRequestHandler):
    """Answers OpenAI's two APIs. An agent is first told to look up an order that is not there."""

    systems: list[str] = []

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply: dict[str, Any] = {"id": "1", "model": asked["model"]}
        if self.path.endswith("/responses"):
            self.systems.append(asked["instructions"])
            text = {"type": "output_text", "text": ANSWER, "annotations": []}
            item: dict[str, Any] = {"type": "message", "role": "assistant", "content": [text]}
            if len(asked["input"]) == 1:
                item = {"type": "function_call", "name": "find_order", "call_id": "1"}
                item["arguments"] = '{"number": "9"}'
            reply["output"] = [item | {"id": "1", "status": "completed"}]
        else:
            self.systems.append(asked["messages"][0]["content"])
            message = {"role": "assistant", "content": ANSWER}
            reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments: Any) -> None:
        pass


class SnippetRunner:
    def __init__(self, port: int, password: str, env: dict[str, str], apps: Path) -> None:
        admin, app = (harness.create_token(env, role=role) for role in ("admin", "app"))
        self.api, self.apps, self.checks = harness.api_client(port, admin), apps, Checks()
        self.env = harness.environment(PLAYBOOK_DESK_TOKEN=app)
        self.browser = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
        token = re.findall(r'csrfmiddlewaretoken" value="(\w+)', self.browser.get("/login/").text)
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token[0]}
        self.browser.post("/login/", data=form)

    def send(self, method: str, path: str, **body: Any) -> Any:
        return harness.call(self.api, method, path, json=body)

    def snippets(self, way: str) -> list[str]:
        page = self.browser.get(f"/t/main{P}/connect/?with={way}&label=production").text
        found = re.findall(r'data-language="\w+">(.*?)</pre>', page, re.DOTALL)
        return [html.unescape(code) for code in found]

    def runs(self) -> list[Any]:
        return harness.everything(self.api, f"{P}/runs")

    def python(self, way: str, model_url: str, *, calls: int, more: str = "") -> list[Any]:
        """Run a page's snippets, and return the runs that they reported."""
        earlier = {run["id"] for run in self.runs()}
        ScriptedModel.systems.clear()
        env = self.env | {
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": "none",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
            "PYTHONPATH": str(harness.ROOT / "client"),
        }
        code = "\n".join([*self.snippets(way), more])
        printed = harness.run([str(self.apps / "bin/python"), "-c", code], env)
        self.checks.equal(f"{way}: the answer is printed", printed, ANSWER)
        sent = [
            (text.startswith("Help the customer."), text.count(RELEASED), TRIED in text)
            for text in ScriptedModel.systems
        ]
        self.checks.equal(
            f"{way}: each call has the release once", sent, [(True, 1, False)] * calls
        )
        return [run for run in self.runs() if run["id"] not in earlier]

    def typescript(self, folder: Path) -> None:
        checks, modules = self.checks, self.apps / "node_modules"
        for name, code in zip(("playbook", "app"), self.snippets("typescript"), strict=True):
            (folder / f"{name}.ts").write_text(code)
        (folder / "package.json").write_text('{"type": "module"}')
        (folder / "probe.js").write_text(NODE_PROBE)
        (folder / "node_modules").symlink_to(modules)
        flags = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"]
        harness.run([str(modules / ".bin/tsc"), *flags, "app.ts"], self.env, cwd=folder)
        printed = harness.run(["node", "app.js"], self.env, cwd=folder)
        checks.that("typescript: it prints the release", RELEASED in printed, printed)
        reported = [(run["revision"], run["unit"], run["score"]) for run in self.runs()]
        checks.equal("typescript: the run and its score arrive", reported, [(1, "user-7", 1)])

        started = self.send("POST", f"{P}/experiments", label="production", revision=2, share=0.3)
        probe = ["node", "probe.js", json.dumps(UNITS)]
        found = json.loads(harness.run(probe, self.env, cwd=folder))
        answers = (self.api.get(f"{P}/render?label=production&unit={unit}") for unit in UNITS)
        sides = [int(answer.headers["X-Playbook-Revision"]) for answer in answers]
        checks.equal("typescript: 200 units get the server's sides", found["sides"], sides)
        checks.equal("typescript: both sides occur", set(sides), {1, 2})
        checks.equal("typescript: one request, then a 304", found["statuses"][:2], [200, 304])
        checks.equal(
            "typescript: the fallback, a copy through two outages, and none after a refusal",
            found["revisions"],
            [None, 1, 1, 1, None],
        )
        self.send("POST", f"/experiments/{started['id']}/stop")

    def run(self, folder: Path, model_url: str) -> None:
        self.send("POST", "/playbooks", slug="shop", name="Shop")
        for text in (RELEASED, TRIED):
            self.send("POST", f"{P}/bullets", section="orders", content=text)
        self.send("PUT", f"{P}/labels/production", revision=1)
        self.typescript(folder)

        runs = self.python("langchain", model_url, calls=2, more=LANGCHAIN_FORMS)
        found = {(run["output"], run["revision"], run["score"]) for run in runs}
        self.checks.equal("langchain: both runs arrive", found, {(ANSWER, 1, None), (ANSWER, 1, 1)})
        runs = self.python("agents", model_url, calls=2)
        failed = [[(one["kind"], one["tool"]) for one in run["signals"]] for run in runs]
        self.checks.equal(
            "agents: the tool's failure arrives", failed, [[("tool_error", "find_order")]]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", type=Path, help="the folder that holds the frameworks")
    apps = parser.parse_args().apps.resolve()
    with (
        harness.scratch_folder() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel) as model,
    ):
        threading.Thread(target=model.serve_forever, daemon=True).start()
        env = harness.environment(PLAYBOOK_DESK_HOME=str(folder / "home"))
        with harness.launched(folder, env) as desk:
            trial = SnippetRunner(desk.port, desk.password, env, apps)
            trial.run(folder, f"http://127.0.0.1:{model.server_port}/v1")
    sys.exit(1 if trial.checks.failures else 0)


if __name__ == "__main__":
    main()
