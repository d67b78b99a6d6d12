"""What was derived from an erased text: vectors, sizes, and digests that would confirm a guess."""

import json
import re
import secrets
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db import connection
from django.db.models import F, Field, JSONField, Model, Q, Sum, TextField
from django.db.models.functions import Cast

from playbooks import background, models
from playbooks.content.revisions import derived_columns
from playbooks.domain.audit import digest
from playbooks.domain.bullets import Bullet
from playbooks.domain.erasing import Eraser
from playbooks.domain.examples import Example
from playbooks.domain.programs import ProgramConfig
from playbooks.domain.signals import by_signature
from playbooks.formats.trace_files import MADE_UP_KEY
from playbooks.maintenance.occurrences import BATCH, Hit, is_shared
from playbooks.models.content import LIVE

_DIGEST = re.compile(r"\b[0-9a-f]{64}\b")
_APPLIED = frozenset({"content", "edited_content", "section", "tags"})  # what an op would write


class DerivedData:
    def __init__(self, team_id: int, eraser: Eraser) -> None:
        self._team_id, self._eraser = team_id, eraser
        self._changed: dict[type[Model], list[Any]] = defaultdict(list)
        self._embedded: set[str] = set()  # the digests of texts that may have a vector
        self._signatures: dict[str, str] = {}  # of erased failures, as they were and are
        self._reworded_ops: list[int] = []
        self._successors: dict[str, str] = {}  # for the digests that job records hold

    def follow(self, model: type[Model], hit: Hit) -> dict[str, Any]:
        """Take note of a row's erasure. Returns its other columns that change with it."""
        self._changed[model].append(hit.pk)
        old, new = hit.old, hit.new
        if model in (models.BulletVersion, models.Operation):
            self._embedded.update(digest(old[c]) for c in new if isinstance(old[c], str))
        if model is models.Operation and not _APPLIED.isdisjoint(new):
            self._reworded_ops.append(hit.pk)
        if model is models.ExampleRow and "inputs" in new:
            was, now = (Example(0, side["inputs"], "").input_key for side in (old, new))
            self._successors[was] = now  # so that what a teacher saw still counts as seen
        if model is models.Job and "config_data" in new:
            self._successors[ProgramConfig.model_validate(old["config_data"]).scoring_digest] = (
                _unknown()
            )
        if model is models.Run:
            self.note_signatures(hit)
        # No later job may take what is left for a model's answer.
        return {"key": _unknown()} if model is models.ModelCall else {}

    def note_signatures(self, hit: Hit) -> bool:
        """Take note of what a report's signatures become. Returns whether any was not known."""
        known = len(self._signatures)
        if "signals" in hit.new:
            for signals in zip(hit.old["signals"], hit.new["signals"], strict=True):
                [was], [now] = (by_signature([signal]) for signal in signals)
                self._signatures[was] = now
        return len(self._signatures) > known

    def remove(self) -> None:
        self._recompute_bullets()
        self._forget_imports()
        self._delete_vectors()
        self._rename_prompt_parts()
        self._reword_signatures()
        self._rename_imported_runs()
        models.QueueItem.objects.filter(run__in=self._changed[models.Run]).update(fingerprint="")
        self._replace_digests(models.TrialRow, "data", "job__playbook__team")
        for column in ("input_data", "result_data"):
            self._replace_digests(models.Job, column, "playbook__team")
        self._replace_digests(models.Proposal, "evidence_data", "playbook__team")
        for column in ("evidence_data", "exposed"):
            self._replace_digests(models.Operation, column, "proposal__playbook__team")
        models.Operation.objects.filter(pk__in=self._reworded_ops).update(version=F("version") + 1)

    def _reword_signatures(self) -> None:
        """Reword signatures whose masking hid the text from search: "Jane Doe,42" is "jane #"."""
        rows = models.Signature.objects.filter(
            playbook__team_id=self._team_id, text__in=self._signatures
        )
        reworded = {
            pk: self._eraser.tagged(text, self._signatures[text])
            for pk, text in rows.values_list("pk", "text")
            if _words(text) - _words(self._signatures[text]) and not is_shared(pk, self._eraser)
        }
        update_column(models.Signature, "text", reworded)

    def _rename_imported_runs(self) -> None:
        """Give random keys to the erased runs whose keys an import made from their digests."""
        runs = models.Run.objects.filter(
            pk__in=self._changed[models.Run], key__regex=f"^{MADE_UP_KEY}[0-9a-f]{{24}}$"
        )
        rows = list(runs.values_list("pk", "playbook_id", "key"))
        keys = {(playbook, key): MADE_UP_KEY + _unknown()[:24] for _, playbook, key in rows}
        update_column(models.Run, "key", {pk: keys[playbook, key] for pk, playbook, key in rows})
        for model in (models.RunScore, models.Feedback):
            naming = model.objects.filter(run_key__in=[key for _, key in keys])
            renamed = {
                pk: keys[playbook, key]
                for pk, playbook, key in naming.values_list("pk", "playbook_id", "run_key")
                if (playbook, key) in keys
            }
            update_column(model, "run_key", renamed)

    def _recompute_bullets(self) -> None:
        changed, playbook_ids = self._changed[models.BulletVersion], set()
        for start in range(0, len(changed), BATCH):
            versions = models.BulletVersion.objects.filter(pk__in=changed[start : start + BATCH])
            rows = list(versions.values_list("pk", "playbook_id", "bullet__key", "content"))
            playbook_ids |= {playbook_id for _, playbook_id, _, _ in rows}
            derived = {pk: derived_columns(Bullet(key, "", text)) for pk, _, key, text in rows}
            for column in derived[changed[start]]:
                values = {pk: columns[column] for pk, columns in derived.items()}
                update_column(models.BulletVersion, column, values)
        for playbook_id in playbook_ids:
            live = models.BulletVersion.objects.filter(LIVE, playbook_id=playbook_id)
            total = live.aggregate(tokens=Sum("tokens", default=0))
            models.Playbook.objects.filter(pk=playbook_id).update(**total)
            background.after_commit(background.EMBED_PLAYBOOK, playbook_id)

    def _forget_imports(self) -> None:
        """Clear the digests by which imports remember what a file said of the erased texts."""
        changed = self._changed
        renamed = models.Section.objects.filter(versions__in=changed[models.SectionVersion])
        versions = models.BulletVersion.objects.filter(
            Q(pk__in=changed[models.BulletVersion]) | Q(section__in=renamed)
        )
        records = models.ImportRecord.objects.filter(bullet__in=versions.values("bullet"))
        left = {
            pk: {name: mark for name, mark in marks.items() if name == "pinned"}
            for pk, marks in records.values_list("pk", "marks")
        }
        update_column(models.ImportRecord, "marks", left)
        for model, mark in (
            (models.DescriptionVersion, "imported_description"),
            (models.InstructionVersion, "imported_instruction"),
        ):
            owners = model.objects.filter(pk__in=changed[model]).values_list("playbook", flat=True)
            models.Playbook.objects.filter(pk__in=owners).update(**{mark: ""})

    def _delete_vectors(self) -> None:
        """Delete the erased texts' vectors, unless a bullet of any team still has that text."""
        used = models.BulletVersion.objects.filter(digest__in=self._embedded)
        unused = self._embedded.difference(used.values_list("digest", flat=True))
        models.Embedding.objects.filter(digest__in=unused).delete()

    def _rename_prompt_parts(self) -> None:
        """Give random digests to erased prompt parts, and random keys to the calls with them."""
        prompt_parts = models.PromptPart.objects.filter(pk__in=self._changed[models.PromptPart])
        names: dict[int, dict[str, str]] = defaultdict(dict)
        by_id = {}
        for pk, job_id, old in prompt_parts.values_list("pk", "job_id", "digest"):
            names[job_id][old] = by_id[pk] = _unknown()
        update_column(models.PromptPart, "digest", by_id)
        for job_id, new in names.items():
            for column in ("preamble", "playbook"):
                calls = models.ModelCall.objects.filter(job_id=job_id, **{f"{column}__in": new})
                renamed = {pk: new[old] for pk, old in calls.values_list("pk", column)}
                update_column(models.ModelCall, column, renamed)
                update_column(models.ModelCall, "key", {pk: _unknown() for pk in renamed})

    def _replace_digests(self, model: type[Model], column: str, team: str) -> None:
        if not self._successors:
            return
        rows = model._default_manager.filter(**{team: self._team_id, f"{column}__isnull": False})
        changed = {
            pk: json.loads(new)
            for pk, old in rows.values_list("pk", Cast(column, TextField())).iterator(BATCH)
            if (new := _DIGEST.sub(lambda d: self._successors.get(d[0], d[0]), old)) != old
        }
        update_column(model, column, changed)


def update_column(model: type[Model], column: str, values: Mapping[Any, Any]) -> None:
    """Set a column to these values, by row id. `bulk_update` would take a millisecond a row."""
    if not values:
        return
    meta, quoted = model._meta, connection.ops.quote_name
    field = meta.get_field(column)
    assert isinstance(field, Field)
    as_text = json.dumps if isinstance(field, JSONField) else str
    command = f"""
        UPDATE {meta.db_table} AS stored
        SET {quoted(column)} = given.value::{field.db_type(connection)}
        FROM unnest(%s::{meta.pk.db_type(connection)}[], %s::text[]) AS given (id, value)
        WHERE stored.{meta.pk.column} = given.id"""
    with connection.cursor() as cursor:
        cursor.execute(command, [list(values), [as_text(value) for value in values.values()]])


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _unknown() -> str:
    """Return a random string in the shape of a digest."""
    return secrets.token_hex(32)
