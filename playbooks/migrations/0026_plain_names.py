import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# These now differ from the values of the same name in `domain`. Their tables stay as they are.
ROWS = ["Bullet", "Example", "Trial"]

RENAMED = {
    "Allowance": "RateLimitBucket",
    "Backing": "Endorsement",
    "BulletWorth": "BulletEffectRow",
    "Errand": "ClientTask",
    "Mailbox": "ClientSession",
    "Marks": "ExampleResult",
    "Passage": "PromptPart",
    "Rollout": "ModelCall",
}


def rename_constraint(
    model: str, old: str, new: str, fields: tuple[str, ...]
) -> migrations.SeparateDatabaseAndState:
    """Rename a unique constraint without building its index again."""
    statement = f"ALTER TABLE playbooks_{model} RENAME CONSTRAINT {{}} TO {{}}"
    return migrations.SeparateDatabaseAndState(
        [migrations.RunSQL(statement.format(old, new), statement.format(new, old))],
        [
            migrations.RemoveConstraint(model, old),
            migrations.AddConstraint(model, models.UniqueConstraint(fields=fields, name=new)),
        ],
    )


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0025_plain_experiment_trigger")]
    operations = [
        *(migrations.AlterModelTable(name, f"playbooks_{name.lower()}") for name in ROWS),
        *(migrations.RenameModel(name, f"{name}Row") for name in ROWS),
        migrations.AlterModelTable("BulletWorth", "playbooks_bulleteffect"),
        *(migrations.RenameModel(old, new) for old, new in RENAMED.items()),
        migrations.RenameField("clienttask", "mailbox", "session"),
        migrations.RenameField("job", "setup_data", "config_data"),
        migrations.RenameField("job", "assignment_data", "input_data"),
        rename_constraint("modelcall", "rollout_once", "model_call_once", ("key", "job")),
        rename_constraint("promptpart", "passage_once", "prompt_part_once", ("job", "digest")),
        pgtrigger.migrations.RemoveTrigger(
            model_name="bulletrow",
            name="note_transaction",
        ),
        migrations.AlterField(
            model_name="bulleteffectrow",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="effects",
                to="playbooks.job",
            ),
        ),
        migrations.AlterField(
            model_name="bulleteffectrow",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="effects",
                to="playbooks.bulletversion",
            ),
        ),
        migrations.AlterField(
            model_name="clientsession",
            name="job",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="session",
                to="playbooks.job",
            ),
        ),
        migrations.AlterField(
            model_name="clienttask",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tasks",
                to="playbooks.clientsession",
            ),
        ),
        migrations.AlterField(
            model_name="endorsement",
            name="operation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="endorsements",
                to="playbooks.operation",
            ),
        ),
        migrations.AlterField(
            model_name="endorsement",
            name="update",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="endorsements",
                to="playbooks.update",
            ),
        ),
        migrations.AlterField(
            model_name="exampleresult",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="example_results",
                to="playbooks.job",
            ),
        ),
        migrations.AlterField(
            model_name="modelcall",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="model_calls",
                to="playbooks.job",
            ),
        ),
        migrations.AlterField(
            model_name="promptpart",
            name="job",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="prompt_parts",
                to="playbooks.job",
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="bulletrow",
            trigger=pgtrigger.compiler.Trigger(
                name="note_transaction",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="NEW.changed_in = pg_current_xact_id()::text::bigint; RETURN NEW;",
                    hash="fadb1facb232c550ad4778023535c21bf9b49653",
                    operation="UPDATE",
                    pgid="pgtrigger_note_transaction_e38e5",
                    table="playbooks_bullet",
                    when="BEFORE",
                ),
            ),
        ),
    ]
