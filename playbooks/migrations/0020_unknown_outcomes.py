from django.db import migrations


class Migration(migrations.Migration):
    """A stored run with no score and no failure had counted as a success."""

    dependencies = [("playbooks", "0019_run_scores")]

    operations = [
        migrations.RunSQL(
            """UPDATE playbooks_run SET stored_at = at,
                outcome = CASE WHEN score IS NULL AND outcome = 1 THEN NULL ELSE outcome END""",
            "UPDATE playbooks_run SET outcome = 1 WHERE outcome IS NULL",
        )
    ]
