"""Bring stored JSON and model calls to the one shape that the code reads.

The digests are spelt out here, since the code that makes them may change.
"""

import hashlib
import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import lru_cache
from typing import Any

from django.db import migrations
from django.db.models import F, Func, TextField
from django.db.models.functions import Cast

Json = dict[str, Any]

BATCH = 200
MODEL = {"slug": "builtin", "model": "", "identity": "builtin", "kind": "chat"}
SERVING = {"mode": "full", "k": 5, "max_tokens": None}
METRIC_OPTIONS: Json = {
    "threshold": 0.7,
    "tolerance": 0.0,
    "relative": False,
    "fields": [],
    "pattern": "",
    "rubric": "",
}


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def config_digest(fields: Json) -> str:
    return sha256(json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


def without(defaults: Json, fields: Json) -> Json:
    return {name: value for name, value in fields.items() if (name, value) not in defaults.items()}


def scoring_digests(config: Json) -> tuple[str, str]:
    """Return a program's digest as it was, without most defaults, and as it is, with them all."""
    options = METRIC_OPTIONS | config.get("metric_options", {})
    options |= {name: float(options[name]) for name in ("threshold", "tolerance")}
    student, judge = MODEL | config["student"], config.get("judge")
    now = {
        "instruction": config["instruction"],
        "student": student,
        "metric": config["metric"],
        "serving": SERVING | config["serving"],
        "metric_options": options,
        "judge": None if judge is None else MODEL | judge,
        "target": config.get("target", "actor"),
    }
    short = now | {
        "student": {name: student[name] for name in ("slug", "model", "identity")},
        "metric_options": without(METRIC_OPTIONS, options),
        "judge": judge and without(MODEL, judge),
    }
    was = without({"metric_options": {}, "judge": None, "target": "actor"}, short)
    return config_digest(was), config_digest(now)


def input_key(inputs: dict[str, str]) -> str:
    texts = (unicodedata.normalize("NFC", inputs[name]).casefold() for name in sorted(inputs))
    return sha256(json.dumps([" ".join(text.split()) for text in texts]))


def batches(rows: Any) -> Iterator[list[Any]]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        last = batch[-1].pk
        yield batch


def rewrite(rows: Any, columns: list[str], change: Callable[[Any], None]) -> None:
    """Let `change` alter each row's columns in place, and save the rows that it did alter."""
    for batch in batches(rows):
        changed = []
        for row in batch:
            was = deepcopy([getattr(row, column) for column in columns])
            change(row)
            if was != [getattr(row, column) for column in columns]:
                changed.append(row)
        rows.model.objects.bulk_update(changed, columns)


def fill_failed(answers: list[Json]) -> None:
    for answer in answers:
        if answer.get("failed") is None:
            answer["failed"] = answer["score"] < 1


class EvidenceUpgrade:
    def __init__(self, apps: Any) -> None:
        self._jobs = apps.get_model("playbooks", "Job").objects
        self._examples = apps.get_model("playbooks", "ExampleRow").objects
        self._inputs_by_line = lru_cache(maxsize=2)(self._read_inputs)
        self._digests = dict(
            scoring_digests(job.config_data)
            for batch in batches(self._jobs.only("config_data"))
            for job in batch
        )

    def __call__(self, evidence: Json | None, job_id: int | None) -> None:
        """A digest that no job's program explains was erased, and goes on matching nothing."""
        if not evidence:
            return
        assumed = evidence.get("assumed", {})
        if assumed.get("setup") in self._digests:
            assumed["setup"] = self._digests[assumed["setup"]]
        for case in evidence.get("cases", ()):
            fill_failed(case["before"] + case["after"])
            if not case.get("key"):
                case["key"] = self._key(case, assumed.get("job") or job_id)

    def _key(self, case: Json, job_id: int | None) -> str:
        """Find the case's example by its line, and among several on one line by its text."""
        on_line = self._inputs_by_line(job_id).get(case["line"], [])
        start = case["input"].removesuffix("…")
        texts = {
            next(iter(inputs.values()))
            if len(inputs) == 1
            else json.dumps(inputs, ensure_ascii=False): inputs
            for inputs in on_line
        }
        alike = (inputs for text, inputs in texts.items() if text.startswith(start))
        found = texts.get(case["input"]) or next(alike, None) or next(iter(on_line), None)
        return input_key(found) if found else ""

    def _read_inputs(self, job_id: int | None) -> dict[int, list[dict[str, str]]]:
        by_line = defaultdict(list)
        if job := self._jobs.filter(pk=job_id, dataset__isnull=False).first():
            rows = self._examples.filter(dataset=job.dataset_id).order_by("position")
            for line, inputs in rows.values_list("line", "inputs"):
                by_line[line].append({name: inputs[name] for name in job.dataset.input_columns})
        return by_line


def upgrade_records(apps: Any, schema_editor: Any) -> None:
    upgrade = EvidenceUpgrade(apps)

    def rows(model: str) -> Any:
        return apps.get_model("playbooks", model).objects.all()

    def upgrade_job(job: Any) -> None:
        if "spared" in job.input_data:
            job.input_data["excluded_ids"] = job.input_data.pop("spared")
        for evidence in (*job.input_data.get("earlier", ()), job.result_data.get("check")):
            upgrade(evidence, job.pk)

    rewrite(rows("Job"), ["input_data", "result_data"], upgrade_job)
    rewrite(rows("TrialRow"), ["data"], lambda row: upgrade(row.data.get("evidence"), row.job_id))
    for measured in (
        rows("Proposal").annotate(proposed_by=F("job")),
        rows("Operation").annotate(proposed_by=F("proposal__job")),
    ):
        rewrite(
            measured.filter(evidence_data__isnull=False),
            ["evidence_data"],
            lambda row: upgrade(row.evidence_data, row.proposed_by),
        )
    rewrite(
        rows("ExampleResult"),
        ["a_data", "b_data"],
        lambda row: fill_failed(row.a_data + row.b_data),
    )


def retire_blanks(apps: Any, schema_editor: Any) -> None:
    """Give each blank that was stored as an answer a random key, so that no job reuses it."""
    calls = apps.get_model("playbooks", "ModelCall").objects
    random_key = Cast(Func(function="gen_random_uuid", output_field=TextField()), TextField())
    for batch in batches(calls.filter(output="", fault="").only("pk")):
        calls.filter(pk__in=[call.pk for call in batch]).update(key=random_key)


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0026_plain_names")]
    operations = [migrations.RunPython(upgrade_records), migrations.RunPython(retire_blanks)]
