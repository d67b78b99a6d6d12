"""One verified evolve by us, by a plain loop and by Ax, against one scripted model server.

python3 -m venv ax && ax/bin/pip install 'axllm[runtime-quickjs]==25.4.6'
.venv/bin/python -m benchmarks.jobs.ax_speed --python ax/bin/python
"""

import argparse
import json
import re
import statistics
import subprocess
import time

import httpx2

from benchmarks.support import routing
from benchmarks.support.product import conclude, started

TRAIN, VALIDATION, PROPOSALS, LATENCY = 40, 20, 4, 0.05
FORMULA = (1 + PROPOSALS) * (TRAIN + VALIDATION)
TICKETS = routing.tickets(TRAIN + VALIDATION)

# Runs in Ax's environment, and times the evolve alone.
AX = """
import json, sys, time
from axllm import OpenAICompatibleClient, agent
from axllm.runtime_quickjs import AxQuickJsCodeRuntime

url, splits, proposals = json.load(sys.stdin)
model = OpenAICompatibleClient(base_url=url, api_key="none", model="scripted")
program = agent("question:string -> answer:string", {"runtime": {"language": "JavaScript"}})

def metric(case):
    return float(case["prediction"]["output"]["answer"] == case["task"]["expected"])

options = {"verify": True, "maxProposals": proposals, "runtime": AxQuickJsCodeRuntime()}
began = time.monotonic()
result = program.playbook({"studentAI": model, "teacherAI": model}).evolve(
    splits, options | {"metric": metric}
)
kept = sum(outcome["accepted"] for outcome in result["outcomes"])
print(json.dumps([time.monotonic() - began, kept]))
"""


def play_ax(messages: routing.Messages) -> str:
    """Each of Ax's stages, told by the fields that it asks for."""
    system, user = messages[0]["content"], messages[-1]["content"]
    wanted = system.partition("generate new fields:")[2].partition("\n")[0]
    if "Javascript Code" in wanted:
        ticket = user.partition("\n")[0].removeprefix("Question: ")
        team, topic = routing.route(system, ticket), ticket.split()[0]
        cluster = f"/*\nRouteError: {topic}\n*/"  # or all wrong answers would be one
        return f'Javascript Code: {cluster}\nfinal("x", {{"team": "{team}"}})'
    if team_given := re.search(r'"team": "(\w+)"', user) if "`Answer`" in wanted else None:
        return f"Answer: {team_given[1]}"
    if not (found := re.search(r"RouteError: (\w+)", user)):
        return "Summary: Nothing of note."
    error, rule = found[0], routing.rule(found[1])
    if "Weakness Description" in wanted:
        fields = "Weakness Description: A topic is misrouted.\nRoot Cause: No rule."
        return f'{fields}\nProposed Guidance: {rule}\nEvidence Quotes: ["{error}"]'
    if "Operations" in wanted:
        add = {"type": "ADD", "section": "routing", "content": rule}
        return f"Reasoning: As reflected.\nOperations: {json.dumps([add])}"
    names = ("Reasoning", "Error Identification", "Root Cause Analysis", "Correct Approach")
    return "".join(f"{name}: {error}\n" for name in (*names, "Key Insight")) + "Bullet Tags: []"


def by_ax(python: str, server: routing.ModelServer) -> tuple[float, int]:
    tasks = [{"input": {"question": ticket}, "expected": team} for ticket, team in TICKETS]
    given = [server.url, {"train": tasks[:TRAIN], "validation": tasks[TRAIN:]}, PROPOSALS]
    server.script = play_ax
    output = subprocess.check_output([python, "-c", AX], input=json.dumps(given), text=True)
    server.script = routing.play
    seconds, kept = json.loads(output)
    return seconds, kept


def by_loop(server: routing.ModelServer) -> float:
    """One call a rollout, one after another, and no teacher."""
    began = time.monotonic()
    with httpx2.Client() as client:
        for ticket, _ in TICKETS * (1 + PROPOSALS):
            messages = [{"role": "system", "content": ""}, {"role": "user", "content": ticket}]
            client.post(f"{server.url}/chat/completions", json={"messages": messages})
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="of an environment that has axllm")
    arguments = parser.parse_args()
    with routing.ModelServer(LATENCY) as server, started() as product:
        connection = {"slug": "scripted", "base_url": server.url, "model": "scripted"}
        product.call("POST", "/connections", json=connection)
        product.dataset("tickets", routing.as_csv(train=TRAIN, validation=VALIDATION))
        playbook = product.playbook("routing", student="scripted")
        runs = [
            product.job(playbook, "verified_evolve", "tickets", max_proposals=PROPOSALS, fresh=True)
            for _ in range(5)
        ]
        loop = by_loop(server)
        server.requests.clear()
        ax, ax_kept = by_ax(arguments.python, server)
    job, times = runs[0][0], [seconds for _, seconds in runs]
    ours, kept = statistics.median(times), job["result"]["kept"]
    calls = job["usage"]["student_calls"]
    print(f"ours  {ours:5.2f} s, the median of {', '.join(f'{t:.2f}' for t in times)}")
    print(f"      {calls} student and {job['usage']['teacher_calls']} teacher calls, kept {kept}")
    print(f"loop  {loop:5.2f} s, {FORMULA} calls: {loop / ours:.1f} times ours")
    print(f"Ax    {ax:5.2f} s, {len(server.requests)} calls, kept {ax_kept}: {ax / ours:.1f} times")
    conclude(
        {
            "both kept every proposal": kept == ax_kept == PROPOSALS,
            "20 times faster than Ax": ax >= 20 * ours,
            "5 times faster than the loop": loop >= 5 * ours,
            "at most 8 passes over the examples": calls <= 8 * len(TICKETS),
        }
    )


if __name__ == "__main__":
    main()
