"""Erasing a text from everything that a team stores."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import pgtrigger
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Collate, Now

from playbooks.domain.audit import Action, digest
from playbooks.domain.erasing import Eraser
from playbooks.domain.jobs import JobStatus
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.models import (
    AuditEvent,
    AuditHead,
    AuditPayload,
    Dataset,
    Job,
    Playbook,
    Signature,
    StagedImport,
)
from playbooks.selectors.occurrences import Hit, Occurrences, files_holding, hits
from playbooks.selectors.stored_text import TABLES, Table
from playbooks.services.audit import audit_record
from playbooks.services.custody.erased_traces import Traces, update_column
from playbooks.services.running.jobs import LEASE, wake_worker


@transaction.atomic
def text_erase(*, actor: Actor, eraser: Eraser, reason: str = "") -> Occurrences:
    """Returns where the text was. If it was nowhere, that is audited and nothing else changes."""
    actor.require(Ability.ADMINISTER)
    team_id = actor.team_id
    _lock(team_id)
    found, traces = Occurrences(eraser), Traces(team_id, eraser)
    rewritten: dict[int, str] = {}
    for table in TABLES:
        if table.model is AuditPayload:  # so that no event is added behind the search
            AuditHead.objects.select_for_update().get(team_id=team_id)
        if files := files_holding(table, team_id, eraser):
            table.rows(team_id).filter(pk__in=files).delete()
        found.note_files(table, team_id, files)
        for suspects in hits(table, team_id, eraser, lock=True):
            found.note(table, suspects)
            batch = [hit for hit in suspects if hit.new]
            _write(table, [replace(h, new=h.new | traces.follow(table.model, h)) for h in batch])
            if table.model is AuditPayload:
                rewritten |= _digests_by_sequence(batch)
        found.note_kept(table, team_id)
    if found.count:
        traces.remove()
        Playbook.objects.filter(team_id=team_id).update(erasures=F("erasures") + 1)
        _restart_jobs(team_id)
    after = {
        "records": {place.name: place.count for place in found.places.values()} or 0,
        "files_deleted": len(found.files),
        "reason": eraser.text(clean_paragraph(reason)),
    }
    audit_record(actor, Action.TEXT_ERASED, "a text", after=after, rewritten=rewritten)
    return found


def _lock(team_id: int) -> None:
    """Whoever copies text from one table to another holds one of these."""
    unfinished = Job.objects.filter(playbook__team_id=team_id).exclude(status=JobStatus.SUCCEEDED)
    for rows in (
        unfinished,
        StagedImport.objects.filter(team_id=team_id),
        Signature.objects.filter(playbook__team_id=team_id).order_by(Collate("text", "C")),
        Playbook.objects.filter(team_id=team_id).order_by("slug"),
        unfinished,  # with any that began while we waited
        Dataset.objects.filter(team_id=team_id).order_by("pk"),
    ):
        list(rows.select_for_update(no_key=True, of=["self"]).values_list("pk"))


def _write(table: Table, batch: list[Hit]) -> None:
    """An append-only table is opened for these statements, on this connection alone."""
    columns: dict[str, dict[Any, Any]] = defaultdict(dict)
    for hit in batch:
        for column, value in hit.new.items():
            columns[column][hit.pk] = value
    meta = table.model._meta
    is_guarded = any(t.name == "append_only" for t in getattr(meta, "triggers", ()))
    opened = pgtrigger.ignore(f"{meta.label}:append_only") if is_guarded else nullcontext()
    with opened, transaction.atomic():  # after a failure, the savepoint lets it be closed again
        for column, values in columns.items():
            update_column(table.model, column, values)


def _digests_by_sequence(payloads: list[Hit]) -> dict[int, str]:
    bodies = {hit.pk: hit.new["body"] for hit in payloads}
    events = AuditEvent.objects.filter(pk__in=bodies).values_list("pk", "sequence")
    return {sequence: digest(bodies[pk]) for pk, sequence in events}


def _restart_jobs(team_id: int) -> None:
    """A worker has the text in memory. It loses its claim, and the next attempt reads anew."""
    running = Job.objects.filter(playbook__team_id=team_id, status=JobStatus.RUNNING)
    for job_id, kind in running.values_list("pk", "kind"):
        wake_worker(job_id, kind)
    running.update(status=JobStatus.QUEUED, queued_at=Now(), lease_until=Now() + LEASE)
