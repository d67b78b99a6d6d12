from uuid import UUID

from django.db.models import QuerySet

from playbooks.domain.roles import Actor
from playbooks.models import Dataset, Example, Upload
from playbooks.selectors.common import one


def datasets(actor: Actor) -> QuerySet[Dataset]:
    """The latest version of each."""
    rows = Dataset.objects.filter(team_id=actor.team_id)
    return rows.order_by("slug", "-version").distinct("slug")


def dataset(actor: Actor, slug: str) -> Dataset:
    return one(datasets(actor).filter(slug=slug), f"dataset “{slug}”")


def examples(dataset: Dataset, *, split: str = "") -> QuerySet[Example]:
    rows = dataset.examples.order_by("position")
    return rows.filter(split=split) if split else rows


def upload(actor: Actor, upload_id: UUID) -> Upload:
    rows = Upload.objects.filter(team_id=actor.team_id, pk=upload_id)
    return one(rows, "such upload any more. It was saved, or it waited for over a day")
