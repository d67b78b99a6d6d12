import pgtrigger.migrations
from django.db import migrations

# Queues each new run and outcome for the experiments that it belongs to. In an insert, each field
# of OLD is null. It is plain SQL, since pgtrigger's functions abort a subtransaction for each row,
# which makes a large insert take quadratic time.
TRIGGER = """
    CREATE FUNCTION playbooks_queue_run() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO playbooks_uncountedrun (experiment_id, unit, is_candidate, at, runs, scored, total)
        SELECT id, NEW.unit, revision = NEW.revision, NEW.at, (TG_OP = 'INSERT')::int,
            (NEW.outcome IS NOT NULL)::int - (OLD.outcome IS NOT NULL)::int,
            coalesce(NEW.outcome, 0) - coalesce(OLD.outcome, 0)
        FROM playbooks_experiment
        WHERE playbook_id = NEW.playbook_id AND status = 'running' AND started_at <= NEW.at
            AND NEW.revision IN (baseline, revision) AND coalesce(NEW.label, label) = label;
        RETURN NULL;
    END $$;
    CREATE TRIGGER queue_for_experiments AFTER INSERT OR UPDATE OF outcome ON playbooks_run
    FOR EACH ROW WHEN (NEW.unit <> '' AND NEW.revision IS NOT NULL)
    EXECUTE FUNCTION playbooks_queue_run();
"""


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0024_labeling_queue")]
    operations = [
        pgtrigger.migrations.RemoveTrigger(model_name="run", name="queue_for_experiments"),
        migrations.RunSQL([TRIGGER], "DROP FUNCTION playbooks_queue_run CASCADE"),
    ]
