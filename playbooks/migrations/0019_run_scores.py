import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("playbooks", "0018_drop_guessed_counts"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="metadata",
            field=models.JSONField(db_default={}),
        ),
        migrations.AddField(
            model_name="run",
            name="stored_at",
            field=models.DateTimeField(
                db_default=django.db.models.functions.datetime.Now(), db_index=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="unit",
            field=models.CharField(blank=True, db_default="", max_length=200),
        ),
        migrations.AlterField(
            model_name="run",
            name="outcome",
            field=models.FloatField(null=True),
        ),
        migrations.CreateModel(
            name="RunScore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_key", models.CharField(max_length=200)),
                ("score", models.FloatField()),
                ("comment", models.TextField(blank=True)),
                ("expected", models.JSONField(null=True)),
                (
                    "source",
                    models.CharField(choices=[("app", "app"), ("judge", "judge")], max_length=16),
                ),
                ("origin", models.CharField(max_length=200)),
                ("at", models.DateTimeField(db_index=True)),
                (
                    "playbook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scores",
                        to="playbooks.playbook",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["playbook", "run_key"], name="scores_by_run")],
            },
        ),
    ]
