"""Schemathesis against our own API: no request may be answered with a 500.

    python3 -m venv /tmp/schemathesis && /tmp/schemathesis/bin/pip install schemathesis==4.32.5
    .venv/bin/python -m benchmarks.inputs.api_fuzz /tmp/schemathesis/bin/st

Generated URLs are never contacted: no worker runs, the routes that would call one are left out,
and the web server is barred from the network. It exits 1 on a server error or a wrong answer shape.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.support.scratch import scratch_desk
from benchmarks.support.web_server import web_server

CALLS_OUT = "/(try|test|redeliver)$"
SLUG = "support"  # of the playbook, the dataset and the label
EXAMPLES = "text,label\n" + "".join(f"Parcel {n},team {n % 2}\n" for n in range(20))


def furnish(api: httpx2.Client) -> dict[str, Any]:
    """One of each thing, and the parameters that name them."""

    def make(path: str, **body: Any) -> Any:
        return api.post(path, json=body).raise_for_status().json()

    playbook = f"/playbooks/{SLUG}"
    make("/playbooks", slug=SLUG, name="Support")
    webhook = make("/webhooks", name="Never sent", url=str(api.base_url))
    bullet = make(f"{playbook}/bullets", section="rules", content="Weigh each parcel first.")
    op = {"type": "ADD", "section": "rules", "content": "Quote prices in euros."}
    proposal = make(f"{playbook}/proposals", ops=[op])
    api.post("/datasets", data={"slug": SLUG}, files={"file": EXAMPLES}).raise_for_status()
    return {
        **dict.fromkeys(("path.slug", "path.name", "body.dataset"), SLUG),
        "path.bullet_id": bullet["id"],
        "path.op_id": proposal["operations"][0]["id"],
        "path.job_id": make(f"{playbook}/jobs", kind="evaluate", dataset=SLUG)["id"],
        "path.webhook_id": webhook["id"],
        "path.position": 1,
    }


def fuzz(command: list[str], parameters: dict[str, Any], options: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        lines = [f'"{name}" = {json.dumps(value)}' for name, value in parameters.items()]
        Path(folder, "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        return subprocess.run([*command, *options], cwd=folder).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("st", type=Path, help="schemathesis's command")
    parser.add_argument("--examples", type=int, default=50, help="for each route, in each round")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--port", type=int, default=0)
    given = parser.parse_args()
    with scratch_desk(), web_server(given.port, ALLOW_PRIVATE_URLS="1") as server:
        from playbooks.accounts import teams
        from playbooks.audit.selectors import first_break
        from playbooks.domain.roles import Actor, Role

        team = teams.team_create(slug="fuzzed")
        _, token = teams.token_create(actor=Actor.operator(team.pk), role=Role.ADMIN)
        url, headers = f"{server.url}/api/v1", {"Authorization": f"Bearer {token}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api:
            things = furnish(api)
        command = [
            *(str(given.st.absolute()), "run", f"{url}/openapi.json", "--origin", server.url),
            *("--header", f"Authorization: Bearer {token}", "--exclude-path-regex", CALLS_OUT),
            *("--checks", "not_a_server_error,response_schema_conformance"),
            *("--max-examples", str(given.examples), "--seed", str(given.seed)),
            *("--phases", "coverage,fuzzing", "--max-redirects", "0", "--request-timeout", "60"),
            *("--suppress-health-check", "all", "--warnings", "off", "--continue-on-failure"),
        ]
        # With real ids a request gets past the 404; with generated ones it tries the look-up.
        rounds = [fuzz(command, things, ["--exclude-method", "DELETE"]), fuzz(command, {}, [])]
        faults = [server.crashes, first_break(team), not all(rounds) and "Schemathesis failed."]
    sys.exit("\n".join(str(fault) for fault in faults if fault) or 0)


if __name__ == "__main__":
    main()
