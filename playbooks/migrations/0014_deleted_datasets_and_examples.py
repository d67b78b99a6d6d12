import json
from typing import Any

from django.db import migrations, models


def texts_in(value: Any) -> set[str]:
    """Each text that an example made from this input could have as one of its own."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    parts = [text, *(fields.values() if isinstance(fields, dict) else ())]
    texts = (p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts)
    return {" ".join(text.split()) for text in texts}


def find_examples(apps: Any, schema_editor: Any) -> None:
    """Point each run or update at the example with its input. Without one, it has none."""
    datasets = apps.get_model("playbooks", "Dataset").objects
    for model, path in (("Run", "input"), ("Update", "job__assignment_data")):
        items = apps.get_model("playbooks", model).objects.exclude(example_in="")
        for team, slug in items.values_list("playbook__team", "example_in").order_by().distinct():
            latest = datasets.filter(team=team, slug=slug).order_by("version").last()
            rows = latest.examples.order_by("-position") if latest else ()
            held = [({" ".join(t.split()) for t in r.inputs.values()}, r.position) for r in rows]
            theirs = items.filter(playbook__team=team, example_in=slug)
            for pk, value in theirs.values_list("pk", path):
                if model == "Update":
                    value = (value.get("interaction") or {}).get("input", "")
                texts = texts_in(value)
                position = next((position for inputs, position in held if inputs <= texts), None)
                items.filter(pk=pk).update(
                    example_position=position, example_in="" if position is None else slug
                )


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0013_provider_replies")]

    operations = [
        migrations.AddField(
            model_name="dataset", name="deleted_at", field=models.DateTimeField(null=True)
        ),
        migrations.AddField(
            model_name="run", name="example_position", field=models.PositiveIntegerField(null=True)
        ),
        migrations.AddField(
            model_name="update",
            name="example_position",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("example_in", ""), _negated=True),
                fields=["example_in"],
                name="labeled_runs",
            ),
        ),
        migrations.RunPython(find_examples, migrations.RunPython.noop),
    ]
