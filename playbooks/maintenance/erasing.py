"""Erasing a text from everything that a team stores."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import pgtrigger
from django.db import transaction
from django.db.models import F, Model
from django.db.models.functions import Collate, Now

from playbooks.audit.record import audit_record
from playbooks.domain.audit import Action, digest
from playbooks.domain.erasing import Eraser
from playbooks.domain.jobs import JobStatus
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.jobs.lifecycle import LEASE, wake_worker
from playbooks.maintenance.derived_data import DerivedData, update_column
from playbooks.maintenance.occurrences import (
    BATCH,
    Hit,
    Occurrences,
    Search,
    batches,
    files_holding,
    hits,
    offload_if_large,
    rest,
)
from playbooks.maintenance.stored_text import TABLES, TextTable
from playbooks.models import (
    AuditEvent,
    AuditHead,
    AuditPayload,
    Dataset,
    Feedback,
    Job,
    Playbook,
    Run,
    RunScore,
    Signature,
    StagedImport,
)

# What apps report. Nothing else changes its text, so it can be erased without the team's locks.
_REPORTS = (Run, RunScore, Feedback)


def text_erase(*, actor: Actor, eraser: Eraser, reason: str = "") -> Occurrences:
    """Erase the text and return where it was. If it was nowhere, only that is audited."""
    actor.require(Ability.ADMINISTER)
    return offload_if_large(actor.team_id, partial(_erase, actor, eraser, reason))


def _erase(actor: Actor, eraser: Eraser, reason: str) -> Occurrences:
    """The search and the bulk of the reports come first, so that locks are held briefly."""
    team_id = actor.team_id
    found, derived, search = (
        Occurrences(eraser),
        DerivedData(team_id, eraser),
        Search(team_id, eraser),
    )
    done: dict[type[Model], set[Any]] = defaultdict(set)
    for table in TABLES:
        suspects = search.suspects(table)
        if table.model in _REPORTS:
            for ids in batches(sorted(suspects)[BATCH:]):
                began = time.monotonic()
                done[table.model] |= _erase_reports(table, eraser, ids, found, derived)
                rest(time.monotonic() - began)
        found.note_kept(table, team_id)
    for table in TABLES:  # what was written meanwhile
        search.suspects(table)
    _erase_the_rest(
        actor, eraser, reason, lambda t: search.suspects(t) - done[t.model], found, derived
    )
    return found


@transaction.atomic
def _erase_reports(
    table: TextTable, eraser: Eraser, ids: Sequence[Any], found: Occurrences, derived: DerivedData
) -> set[Any]:
    """Erase these rows and return their ids, but for the first run of each erased signature.

    That one goes with its signature, so that an erasure that fails can be repeated in full.
    """
    [suspects] = hits(table, eraser, ids, lock=True)
    ready = [hit for hit in suspects if not derived.note_signatures(hit)]
    found.note(table, ready)
    _write(table, [hit for hit in ready if hit.new])
    return {hit.pk for hit in ready}


@transaction.atomic
def _erase_the_rest(
    actor: Actor,
    eraser: Eraser,
    reason: str,
    left_in: Callable[[TextTable], set[Any]],
    found: Occurrences,
    derived: DerivedData,
) -> None:
    team_id = actor.team_id
    _lock(team_id)
    rewritten: dict[int, str] = {}
    for table in TABLES:
        if table.model is AuditPayload:  # so that no event is added behind the search
            AuditHead.objects.select_for_update().get(team_id=team_id)
        if files := files_holding(table, team_id, eraser):
            table.rows(team_id).filter(pk__in=files).delete()
        found.note_files(table, team_id, files)
        for suspects in hits(table, eraser, left_in(table), lock=True):
            found.note(table, suspects)
            batch = [hit for hit in suspects if hit.new]
            _write(table, [replace(h, new=h.new | derived.follow(table.model, h)) for h in batch])
            if table.model is AuditPayload:
                rewritten |= _digests_by_sequence(batch)
    if found.count:
        derived.remove()
        Playbook.objects.filter(team_id=team_id).update(erasures=F("erasures") + 1)
        _restart_jobs(team_id)
    after = {
        "records": {place.name: place.count for place in found.places.values()} or 0,
        "files_deleted": len(found.files),
        "reason": eraser.text(clean_paragraph(reason)),
    }
    audit_record(actor, Action.TEXT_ERASED, "a text", after=after, rewritten=rewritten)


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


def _write(table: TextTable, batch: list[Hit]) -> None:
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
