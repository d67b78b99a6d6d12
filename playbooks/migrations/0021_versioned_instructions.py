import django.db.models.deletion
from django.db import migrations, models

# Jobs gave every revision the program's one instruction, so it holds from the first.
FILL = """
    INSERT INTO playbooks_instructionversion (playbook_id, text, valid_from)
    SELECT playbook_id, instruction, 0 FROM playbooks_program
"""


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0020_unknown_outcomes")]
    operations = [
        migrations.AddField(
            model_name="playbook",
            name="imported_instruction",
            field=models.CharField(blank=True, db_default="", max_length=16),
        ),
        migrations.CreateModel(
            name="InstructionEdit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("revision", models.PositiveIntegerField()),
                ("author", models.CharField(max_length=200)),
                ("author_key", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "playbook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="instruction_edits",
                        to="playbooks.playbook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InstructionVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("valid_from", models.PositiveIntegerField()),
                ("valid_to", models.PositiveIntegerField(null=True)),
                ("text", models.TextField()),
                (
                    "playbook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="playbooks.playbook",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("valid_to__isnull", True)),
                        fields=("playbook",),
                        name="one_instruction",
                    )
                ],
            },
        ),
        migrations.RunSQL(FILL),
        migrations.RemoveField(model_name="program", name="instruction"),
    ]
