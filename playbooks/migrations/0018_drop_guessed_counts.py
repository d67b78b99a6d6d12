from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0017_fill_file_copies")]

    operations = [
        migrations.RemoveConstraint(model_name="export", name="one_export"),
        migrations.RemoveField(model_name="export", name="last_vote"),
        migrations.RemoveField(model_name="importrecord", name="helpful"),
        migrations.RemoveField(model_name="importrecord", name="harmful"),
        migrations.AddConstraint(
            model_name="export",
            constraint=models.UniqueConstraint(fields=("playbook", "digest"), name="exported_once"),
        ),
    ]
