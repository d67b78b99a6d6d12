from typing import Any

from django.db import migrations, models


def mark_redone(apps: Any, schema_editor: Any) -> None:
    """A job's op that was redone used to be told by its author. Give it back to the job."""
    ops = apps.get_model("playbooks", "Operation").objects
    redone = ops.exclude(proposal__job=None).exclude(author_key__startswith="job:")
    for pk, job_id in list(redone.values_list("pk", "proposal__job")):
        ops.filter(pk=pk).update(was_redone=True, author_key=f"job:{job_id}")


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0011_fill_bans_and_merges")]

    operations = [
        migrations.AddField(
            model_name="operation", name="was_redone", field=models.BooleanField(default=False)
        ),
        migrations.RunPython(mark_redone, migrations.RunPython.noop),
    ]
