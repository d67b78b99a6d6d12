import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0015_outdated_embeddings")]

    operations = [
        migrations.AddField(
            model_name="export",
            name="format",
            field=models.CharField(blank=True, max_length=16),
        ),
        migrations.AddField(
            model_name="export",
            name="digest",
            field=models.CharField(default="", max_length=16),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="export",
            name="counts",
            field=models.JSONField(default=dict),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="importrecord",
            name="dropped_version",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="stagedimport",
            name="counts_from",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.CreateModel(
            name="ImportedCopy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("counts", models.JSONField()),
                ("digests", models.JSONField()),
                ("at", models.DateTimeField(auto_now=True)),
                (
                    "export",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="copies",
                        to="playbooks.export",
                    ),
                ),
                (
                    "playbook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported_copies",
                        to="playbooks.playbook",
                    ),
                ),
            ],
        ),
    ]
