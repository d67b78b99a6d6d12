"""Whom the running product contacts, by the system calls of all its processes. It needs strace.

.venv/bin/python -m benchmarks.operations.contacts

The embedding model must be in the cache already, as it is after a first start.
"""

import os
import re
import signal
import time
from collections import Counter
from pathlib import Path

from benchmarks.operations import tickets
from benchmarks.support import harness, routing
from benchmarks.support.harness import MANAGE, Checks, ServerProcess, call

_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"')
IDLE_SECONDS = 30


def main() -> None:
    checks = Checks()
    with harness.scratch_folder() as folder, tickets.TicketStudent() as student:
        env, trace = harness.environment(PLAYBOOK_DESK_HOME=str(folder / "home")), folder / "trace"
        strace = f"strace -f --seccomp-bpf -e trace=connect,sendto,sendmsg,sendmmsg -o {trace}"
        command = [*strace.split(), *MANAGE, "start", "--port", "0"]
        with (
            routing.ModelServer(0) as receiver,
            ServerProcess("start", command, folder, env) as desk,
        ):
            desk.wait_for("Ready:")
            port = desk.port
            api = harness.api_client(port, harness.create_token(env))
            call(api, "POST", "/webhooks", json={"name": "hook", "url": receiver.url})
            student.connect(api)
            tickets.upload(api)
            job = harness.ended_job(api, tickets.start_job(api, "routing"))
            checks.equal("a job ran", job["status"], "succeeded")
            call(api, "POST", "/context", json={"query": "A question about a payment"})
            run = {"signals": [], "trace_url": "http://127.0.0.1:9/never-called"}
            call(api, "POST", "/playbooks/routing/runs", json=run)
            time.sleep(IDLE_SECONDS)
            launcher = Path(f"/proc/{desk.pid}/task/{desk.pid}/children").read_text()
            os.kill(int(launcher), signal.SIGTERM)  # strace passes no signal on
            desk.wait_for("Stopped.")
        found = Counter((host, int(to)) for to, host in _ADDRESS.findall(trace.read_text()))
    names = {port: "itself", student.server_port: "the connection"}
    names[receiver.server_port] = "the webhook"
    for (host, to), count in found.items():
        print(f"{host}:{to}  {names.get(to, 'UNKNOWN')}, {count} times")
    checks.equal("it contacted those three alone", set(found), {("127.0.0.1", to) for to in names})
    checks.exit()


if __name__ == "__main__":
    main()
