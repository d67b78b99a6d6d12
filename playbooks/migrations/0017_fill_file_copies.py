from typing import Any

from django.db import migrations
from django.db.models import Sum


def count_exports(apps: Any, playbook: Any) -> None:
    """An export named a place in the ledger, and now holds its counts."""
    votes = apps.get_model("playbooks", "Vote").objects.filter(playbook=playbook)
    for export in playbook.exports.all():
        cast = votes.filter(pk__lte=export.last_vote).values_list("bullet__key")
        sums = cast.annotate(Sum("helpful"), Sum("harmful"))
        counts = {key: [int(up), int(down)] for key, up, down in sums if up or down}
        playbook.exports.filter(pk=export.pk).update(digest=str(export.pk), counts=counts)


def gather_imports(apps: Any, playbook: Any) -> None:
    """All that was imported so far is taken as one file."""
    records = apps.get_model("playbooks", "ImportRecord").objects.filter(bullet__playbook=playbook)
    rows = records.values_list("bullet__key", "marks__counts", "helpful", "harmful")
    if counts := {key: said or [up, down] for key, said, up, down in rows}:
        copy = playbook.imported_copies.create(number=1, counts=counts, digests=[])
        playbook.imported_copies.filter(pk=copy.pk).update(at=records.latest("at").at)


def fill(apps: Any, schema_editor: Any) -> None:
    for playbook in apps.get_model("playbooks", "Playbook").objects.only("pk"):
        count_exports(apps, playbook)
        gather_imports(apps, playbook)


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0016_file_copies")]
    operations = [migrations.RunPython(fill)]
