"""Renaming and deleting a dataset, with all its versions and all that names it."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.selectors.playbooks import free_slug
from playbooks.datasets.selectors import datasets
from playbooks.datasets.store import lock_latest, release_claims
from playbooks.db import unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.roles import Actor
from playbooks.domain.text import check_slug, listed
from playbooks.models import Dataset, Playbook, QueueItem, Run, TidySchedule, Update, Upload


@transaction.atomic
def dataset_rename(*, actor: Actor, dataset: Dataset, slug: str) -> Dataset:
    labeled_into = Playbook.objects.filter(team=dataset.team_id, labeling_dataset=dataset.slug)
    list(labeled_into.select_for_update(no_key=True).order_by("slug"))  # before the dataset's lock
    dataset = lock_latest(actor, dataset)
    check_slug(slug)
    if slug == (old := dataset.slug):
        return dataset
    team = dataset.team_id
    if Dataset.objects.filter(team=team, slug=slug).exists():
        raise Invalid(f"There is already a dataset “{slug}”.", field="slug")
    with unless_taken(f"dataset “{slug}”"):
        _versions(dataset).update(slug=slug)
    Upload.objects.filter(team=team, joins=old).update(joins=slug)
    TidySchedule.objects.filter(playbook__team=team, dataset=old).update(dataset=slug)
    labeled_into.update(labeling_dataset=slug)
    for model in (Run, Update, QueueItem):
        model.objects.filter(playbook__team=team, example_in=old).update(example_in=slug)
    audit_record(
        actor, Action.DATASET_RENAMED, f"dataset {slug}", before={"slug": old}, after={"slug": slug}
    )
    dataset.slug = slug
    return dataset


@transaction.atomic
def dataset_delete(*, actor: Actor, dataset: Dataset) -> None:
    """Delete the dataset. Versions that jobs used stay under another slug, read-only, unlisted."""
    dataset = lock_latest(actor, dataset)
    check_deletable(dataset)
    release_claims(dataset)
    Upload.objects.filter(team=dataset.team_id, joins=dataset.slug).delete()
    _versions(dataset).filter(jobs=None).delete()
    kept_as, _ = free_slug(actor, f"{dataset.slug[:48]}-deleted", Dataset, fallback="deleted")
    kept = _versions(dataset).update(slug=kept_as, deleted_at=timezone.now())
    audit_record(
        actor,
        Action.DATASET_DELETED,
        f"dataset {dataset}",
        before={"version": dataset.version, "count": dataset.count},
        after={"kept_for_jobs_as": kept_as} if kept else None,
    )


def check_deletable(dataset: Dataset) -> None:
    if playbooks := datasets.playbooks_tidied_on(dataset):
        raise Conflict(
            f"Dataset {dataset} is in the tidy schedule of {listed(playbooks)}. "
            "Choose another there first."
        )


def _versions(dataset: Dataset) -> QuerySet[Dataset]:
    return Dataset.objects.filter(team=dataset.team_id, slug=dataset.slug)
