"""Default options against pasting the same rows into the teacher once, scored on other rows.

.venv/bin/python -m benchmarks.real_model.against_paste queues --banking77 train.csv \\
    --base-url URL --student MODEL --teacher MODEL
.venv/bin/python -m benchmarks.real_model.against_paste claims --base-url URL …

The key, if the server needs one, is read from BENCHMARK_API_KEY.
"""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import openai

from benchmarks.real_model import tasks
from benchmarks.support import banking
from benchmarks.support.product import Product, conclude, started
from playbooks.domain.job_options import JobOptions
from playbooks.engine.plans import FOLDS_BELOW

BULLET_CHARS = 300
WITHIN = 0.02
PASTE = """\
Below are the instruction that another model gets, and examples with the answers that we expect. \
The answers follow a house policy. Work out the policy, and write it as at most {most} bullets of \
at most {chars} characters each, which will be put in that model's prompt so that it answers new \
inputs right. Reply with the bullets alone, each on a line that starts with "- "."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("queues", "claims"))
    parser.add_argument("--banking77", type=Path, help="Its train.csv, for queues.")
    parser.add_argument("--base-url")
    parser.add_argument("--scoring-url", help="Another server for the unseen rows.")
    parser.add_argument("--student", default="student")
    parser.add_argument("--teacher", default="teacher")
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument(
        "--list-inputs",
        choices=("rows", "unseen"),
        help="Only print these inputs as JSON, for a server that must know them beforehand.",
    )
    arguments = parser.parse_args()
    if arguments.task == "queues" and not arguments.banking77:
        parser.error("queues needs --banking77")
    if not (arguments.base_url or arguments.list_inputs):
        parser.error("--base-url is required")
    return arguments


def pasted(
    task: tasks.BenchmarkTask, rows: Sequence[Any], arguments: argparse.Namespace
) -> list[str]:
    """Return the bullets from one reading of these examples. It has as much room as a job."""
    key = os.environ.get("BENCHMARK_API_KEY") or "none"
    client = openai.OpenAI(base_url=arguments.base_url, api_key=key, timeout=1800)
    examples = "\n".join(f"{row['inputs']['text']}\t{row['expected']}" for row in rows)
    system = PASTE.format(most=JobOptions().max_proposals, chars=BULLET_CHARS)
    reply = client.chat.completions.create(
        model=arguments.teacher,
        messages=[
            {"role": "system", "content": system},
            {"role": "user", "content": f"{task.instruction}\n\n{examples}"},
        ],
    )
    lines = (reply.choices[0].message.content or "").splitlines()
    return [line.removeprefix("- ") for line in lines if line.startswith("- ")]


def connect(product: Product, arguments: argparse.Namespace) -> None:
    for slug, url, model in (
        ("student", arguments.base_url, arguments.student),
        ("teacher", arguments.base_url, arguments.teacher),
        ("scored", arguments.scoring_url or arguments.base_url, arguments.student),
    ):
        body = {"slug": slug, "base_url": url, "model": model, "timeout": 600}
        body |= {"api_key": os.environ.get("BENCHMARK_API_KEY", "")}
        product.call("POST", "/connections", json=body | {"concurrency": arguments.concurrency})


def score(product: Product, task: tasks.BenchmarkTask, name: str, bullets: Sequence[Any]) -> float:
    """Print and return the score of these bullets, each a section and a text, on unseen rows."""
    playbook = product.playbook(f"scored-{name}", student="scored", **task.program)
    for section, content in bullets:
        body = {"section": section, "content": content, "override_reason": "As it was written."}
        product.call("POST", f"{playbook}/bullets", json=body)
    job, _ = product.job(playbook, "evaluate", "unseen", split="train")
    mean = float(job["result"]["before"]["train"])
    rows = product.every(f"/jobs/{job['id']}/examples")
    whole = sum(row["a"][0]["score"] == 1 for row in rows) / len(rows)
    said = f"{name}: {mean:.1%} on {len(rows)} unseen rows, {whole:.1%} wholly right"
    print(f"{said}, with {len(bullets)} bullets", flush=True)
    return mean


def report(product: Product, task: tasks.BenchmarkTask, job: Any) -> list[tuple[str, str]]:
    """Print what the job proposed, and return it as sections and texts."""
    result, usage = job["result"], job["usage"]
    ops = product.every("/playbooks/ours/operations")
    print(result["summary"], dict(Counter(op["evidence"]["verdict"] for op in ops)))
    print(f"{usage['student_calls']:,} student and {usage['teacher_calls']} teacher calls")
    doubted = {doubt["input"] for doubt in result["doubted_labels"]}
    print(f"It doubted {len(doubted)} labels, {len(doubted & set(task.wrong))} of them spoiled.")
    if ops:
        print("As a whole:", product.call("GET", f"/proposals/{job['proposal']}")["evidence"])
    for op in ops:
        print(f"- {op['content']}")
    return [(op["section"], op["content"]) for op in ops]


def main() -> None:
    arguments = parse_arguments()
    if arguments.task == "queues":
        task = tasks.queues(banking.read(arguments.banking77), arguments.seed)
    else:
        task = tasks.claims(arguments.seed)
    if arguments.list_inputs:
        json.dump([text for text, _ in getattr(task, arguments.list_inputs)], sys.stdout)
        return
    with started() as product, ThreadPoolExecutor() as pool:
        connect(product, arguments)
        print(product.dataset("rows", banking.as_csv(task.rows)), flush=True)
        product.dataset("unseen", banking.as_csv([(*r, "train") for r in task.unseen], "split"))
        # The rows that the job's teacher may see: with folds, those of validation too.
        shown = ("train", "validation") if len(task.rows) < FOLDS_BELOW else ("train",)
        rows = [r for r in product.every("/datasets/rows/examples") if r["split"] in shown]

        def peers() -> float:
            score(product, task, "none", [])
            bullets = [("policy", text) for text in pasted(task, rows, arguments)]
            return score(product, task, "paste", bullets)

        paste = pool.submit(peers)
        models = {"student": "student", "teacher": "teacher"}
        playbook = product.playbook("ours", **task.program, **models)
        job, _ = product.job(playbook, "verified_evolve", "rows", concurrency=arguments.concurrency)
        ours = score(product, task, "ours", report(product, task, job))
        conclude({"within 2 points of one paste, or above it": ours >= paste.result() - WITHIN})


if __name__ == "__main__":
    main()
