from typing import Any

from django.db import migrations
from pgmq import get_embedded_install_sql


def install_pgmq(apps: Any, schema_editor: Any) -> None:
    """Celery's default queue, as plain SQL: it needs no extension and no superuser."""
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass('pgmq.meta')")
        if cursor.fetchone()[0] is None:
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0001_initial")]
    operations = [migrations.RunPython(install_pgmq, migrations.RunPython.noop)]
