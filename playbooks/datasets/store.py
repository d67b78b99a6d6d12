"""How the dataset services write: in place until a job has used a version, then to a new one."""

from dataclasses import asdict

from playbooks.db import insert_many
from playbooks.domain.errors import Conflict
from playbooks.domain.examples import Example
from playbooks.domain.roles import Ability, Actor
from playbooks.formats.example_files import DatasetDraft
from playbooks.models import Dataset, ExampleRow, QueueItem, Run, Update, Upload


def lock_latest(actor: Actor, dataset: Dataset) -> Dataset:
    """Lock and return the latest version, so that no edit or new job takes it until we commit."""
    actor.require(Ability.EDIT, dataset.team_id)
    versions = Dataset.objects.select_for_update().filter(team=dataset.team_id, slug=dataset.slug)
    # Editors queue at the first version, since the latest may be another once they have waited.
    if not versions.filter(deleted_at=None).order_by("version").first():
        raise Conflict(f"Dataset {dataset} has been renamed or deleted.")
    return versions.latest("version")


def release_claims(dataset: Dataset, **which: int) -> None:
    """Let the runs and updates that its examples were made from be made into examples again."""
    for model in (Run, Update, QueueItem):
        claims = model.objects.filter(playbook__team=dataset.team_id, example_in=dataset.slug)
        claims.filter(**which).update(example_in="", example_position=None)


def write_changes(
    actor: Actor,
    dataset: Dataset,
    before: dict[int, Example],
    after: dict[int, Example],
    draft: DatasetDraft,
) -> None:
    """Make the locked `dataset` hold `after`, the draft's examples by position.

    If a job has used it, the object becomes the next version, and the job's row stays as it was.
    """
    if dataset.jobs.exists():
        dataset.pk = None
        dataset.version, dataset.created_by = dataset.version + 1, actor.name
        before = {}
    dataset.positions_used = max(dataset.positions_used, max(before | after) + 1)
    summarise(dataset, draft)
    dataset.save()
    outdated = [position for position, old in before.items() if after.get(position) is not old]
    dataset.examples.filter(position__in=outdated).delete()
    insert_examples(dataset, {p: new for p, new in after.items() if before.get(p) is not new})


def summarise(dataset: Dataset, draft: DatasetDraft) -> None:
    dataset.input_columns = list(draft.columns.inputs)
    dataset.labels, dataset.splits = draft.labels, draft.splits
    dataset.has_own_splits = draft.has_own_splits
    dataset.findings = [asdict(finding) for finding in draft.findings]


def insert_examples(dataset: Dataset, examples: dict[int, Example]) -> None:
    # Most datasets have neither, and leaving them to their default is quicker.
    has_more = any(example.alternatives or example.checks for example in examples.values())
    rows = []
    for position, example in examples.items():
        row = {
            "dataset_id": dataset.pk,
            "position": position,
            "line": example.line,
            "inputs": example.inputs,
            "expected": example.expected,
            "split": example.split.value,
        }
        if has_more:
            row["alternatives"] = list(example.alternatives)
            row["checks"] = [asdict(check) for check in example.checks]
        rows.append(row)
    insert_many(ExampleRow, rows)


def use_up(upload: Upload | None) -> None:
    """Delete the upload, or raise Conflict if it is gone, so that a form sent twice adds once."""
    if upload and not Upload.objects.filter(pk=upload.pk).delete()[0]:
        raise Conflict("This upload has been saved already.")
