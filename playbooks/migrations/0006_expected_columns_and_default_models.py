from django.db import migrations, models

TO_LIST = """
    ALTER TABLE playbooks_dataset
    ALTER COLUMN expected_columns TYPE jsonb USING jsonb_build_array(expected_columns)"""
TO_TEXT = """
    ALTER TABLE playbooks_dataset
    ALTER COLUMN expected_columns TYPE text USING expected_columns ->> 0"""
# A clone has its source's program and no event of its own, so the values count too.
MARK_CHOSEN = """
    UPDATE playbooks_program AS program SET has_chosen_models = true
    FROM playbooks_playbook AS playbook
    WHERE playbook.id = program.playbook_id AND (
        program.student_id IS NOT NULL
        OR program.teacher_id IS NOT NULL
        OR program.instruction <> ''
        OR EXISTS (
            SELECT FROM playbooks_auditevent AS event
            WHERE event.team_id = playbook.team_id
            AND event.playbook = playbook.slug
            AND event.action = 'program.changed'
        )
    )"""


class Migration(migrations.Migration):
    dependencies = [
        ("playbooks", "0005_rounds"),
    ]

    operations = [
        migrations.RenameField("dataset", "expected_column", "expected_columns"),
        migrations.RunSQL(
            TO_LIST,
            TO_TEXT,
            state_operations=[
                migrations.AlterField("dataset", "expected_columns", models.JSONField())
            ],
        ),
        migrations.AddField("program", "has_chosen_models", models.BooleanField(default=False)),
        migrations.RunSQL(MARK_CHOSEN, migrations.RunSQL.noop),
    ]
