import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("playbooks", "0023_run_labels"),
    ]

    operations = [
        migrations.CreateModel(
            name="QueueItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.SmallIntegerField()),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("likeness", models.FloatField(default=0)),
                ("held_by", models.CharField(blank=True, max_length=64)),
                ("held_until", models.DateTimeField(null=True)),
                ("skipped_by", models.JSONField(default=list)),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("right", "right"),
                            ("corrected", "corrected"),
                            ("written", "written"),
                            ("closed", "closed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("answer", models.TextField(blank=True)),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("decided_by_key", models.CharField(blank=True, max_length=64)),
                ("decided_at", models.DateTimeField(null=True)),
                ("example_in", models.CharField(blank=True, max_length=64)),
                ("example_position", models.PositiveIntegerField(null=True)),
                ("made_example", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField(
            model_name="playbook",
            name="labeling_dataset",
            field=models.CharField(blank=True, db_default="", max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="is_triaged",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AlterField(
            model_name="invitation",
            name="role",
            field=models.CharField(
                choices=[
                    ("labeler", "labeler"),
                    ("viewer", "viewer"),
                    ("editor", "editor"),
                    ("reviewer", "reviewer"),
                    ("admin", "admin"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="role",
            field=models.CharField(
                choices=[
                    ("labeler", "labeler"),
                    ("viewer", "viewer"),
                    ("editor", "editor"),
                    ("reviewer", "reviewer"),
                    ("admin", "admin"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="role",
            field=models.CharField(
                choices=[
                    ("labeler", "labeler"),
                    ("viewer", "viewer"),
                    ("editor", "editor"),
                    ("reviewer", "reviewer"),
                    ("admin", "admin"),
                    ("app", "app"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("outcome__isnull", False)),
                fields=["playbook", "outcome", "-id"],
                name="runs_worst_first",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("is_triaged", False)),
                fields=["playbook", "outcome", "-id"],
                name="runs_to_triage",
            ),
        ),
        migrations.AddField(
            model_name="queueitem",
            name="doubt",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="queue_item",
                to="playbooks.labeldoubt",
            ),
        ),
        migrations.AddField(
            model_name="queueitem",
            name="playbook",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="queue",
                to="playbooks.playbook",
            ),
        ),
        migrations.AddField(
            model_name="queueitem",
            name="run",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="queue_item",
                to="playbooks.run",
            ),
        ),
        migrations.AddIndex(
            model_name="queueitem",
            index=models.Index(fields=["playbook", "decision"], name="queue_by_decision"),
        ),
        migrations.AddIndex(
            model_name="queueitem",
            index=models.Index(
                condition=models.Q(("example_in", ""), _negated=True),
                fields=["example_in", "example_position"],
                name="queue_by_example",
            ),
        ),
    ]
