from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("playbooks", "0007_doubted_labels"),
    ]

    operations = [
        migrations.AddField(
            model_name="stagedimport",
            name="encoding",
            field=models.CharField(blank=True, db_default="", default="", max_length=20),
        ),
    ]
