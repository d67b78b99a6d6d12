"""The rows that a job stores beside its result: one for each example, or for each bullet."""

from collections.abc import Mapping, Sequence
from typing import Any

from playbooks.datasets.selectors import datasets
from playbooks.domain.answers import bare
from playbooks.domain.effects import BulletEffect
from playbooks.engine.clusters import answered_label
from playbooks.engine.gate import CASE_CHARS
from playbooks.engine.results import Result
from playbooks.models import BulletVersion, Job
from playbooks.models.content import valid_at

Row = dict[str, Any]


def example_result_rows(
    job: Job, positions: Sequence[int], sides: Sequence[Sequence[Result]], labels: Sequence[str]
) -> list[Row]:
    assert job.dataset is not None  # a job has used it, so its rows stay as they are
    ids = dict(datasets.examples(job.dataset).values_list("position", "pk"))
    label_of = {bare(label): label for label in labels}

    def columns(side: str, result: Result) -> Row:
        return {
            f"{side}_data": [answer.model_dump() for answer in result.answers(CASE_CHARS)],
            f"{side}_score": float(result.mean),
            f"{side}_label": answered_label(result.worst, label_of) if labels else "",
        }

    return [
        {"job_id": job.pk, "example_id": ids[position]} | columns("a", a) | columns("b", b)
        for position, a, b in zip(positions, sides[0], sides[-1], strict=True)
    ]


def effect_rows(job: Job, effects: Mapping[str, BulletEffect]) -> list[Row]:
    versions = BulletVersion.objects.filter(valid_at(job.revision), playbook=job.playbook)
    version_of = dict(versions.values_list("bullet__key", "pk"))

    def row(key: str, effect: BulletEffect) -> Row:
        change = effect.effect
        return {
            "job_id": job.pk,
            "version_id": version_of[key],
            "finding": effect.finding,
            "examples": change.count if change else 0,
            "effect": change and round(change.mean * change.count, 6),
            "low": change and change.low * change.count,
            "high": change and change.high * change.count,
        }

    return [row(key, effect) for key, effect in effects.items()]
