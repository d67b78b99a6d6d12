from typing import Any

import numpy as np
import regex
from django.db import migrations

from playbooks.domain.audit import digest

NOT_LATIN = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]", regex.VERSION1)
CHUNK = 1000


def forget_outdated(apps: Any, schema_editor: Any) -> None:
    """Delete the cached vectors that would now come out otherwise. They are made again on use."""
    embeddings = apps.get_model("playbooks", "Embedding").objects
    for model in list(embeddings.values_list("model", flat=True).distinct()):
        rows = embeddings.filter(model=model)
        if abs(np.linalg.norm(np.frombuffer(rows[0].vector, np.float32)) - 1) > 0.001:
            rows.delete()
    digests = set()
    for name in ("BulletVersion", "Operation"):
        rows = apps.get_model("playbooks", name).objects.filter(content__regex=r"[^\x01-\x7f]")
        texts = rows.values_list("content", flat=True)
        digests |= {digest(text) for text in texts if NOT_LATIN.search(text)}
    outdated = list(digests)
    for start in range(0, len(outdated), CHUNK):
        embeddings.filter(digest__in=outdated[start : start + CHUNK]).delete()


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0014_deleted_datasets_and_examples")]

    operations = [migrations.RunPython(forget_outdated, migrations.RunPython.noop)]
