from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.domain.audit import Action
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_paragraph, make_storable
from playbooks.formats.examples import Draft, read_table
from playbooks.models import Dataset, Example, Upload
from playbooks.services.audit import audit_record
from playbooks.services.common import unless_taken

UPLOADS_KEPT = timedelta(days=1)


def upload_stage(*, actor: Actor, name: str, data: bytes) -> Upload:
    """Keep a file for its preview, provided that it can be read."""
    actor.require(Ability.EDIT)
    read_table(data, settings.LIMITS)
    return Upload.objects.create(team_id=actor.team_id, name=make_storable(name)[:255], data=data)


def uploads_prune() -> None:
    Upload.objects.filter(created_at__lt=timezone.now() - UPLOADS_KEPT).delete()


@transaction.atomic
def dataset_create(
    *, actor: Actor, slug: str, draft: Draft, note: str = "", upload: Upload | None = None
) -> Dataset:
    actor.require(Ability.EDIT, upload.team_id if upload else None)
    check_slug(slug)
    with unless_taken(f"dataset “{slug}”"):
        dataset = Dataset.objects.create(
            team_id=actor.team_id,
            slug=slug,
            note=clean_paragraph(note),
            input_columns=list(draft.columns.inputs),
            expected_column=draft.columns.expected,
            labels=draft.labels,
            splits=draft.splits,
            warnings=draft.warnings,
            created_by=actor.name,
        )
    rows = (
        Example(
            dataset=dataset,
            position=position,
            line=example.line,
            inputs=example.inputs,
            expected=example.expected,
            split=example.split,
        )
        for position, example in enumerate(draft.examples)
    )
    Example.objects.bulk_create(rows, batch_size=5000)
    if upload:
        upload.delete()
    after = {"count": dataset.count, **dataset.splits}
    audit_record(actor, Action.DATASET_CREATED, f"dataset {slug}", after=after)
    return dataset
