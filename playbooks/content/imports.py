"""Importing playbook files: stage, preview, then apply as one revision a playbook."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from playbooks.audit.record import audit_record
from playbooks.content.playbooks import playbook_create
from playbooks.content.quality import prompt_text
from playbooks.content.revisions import (
    playbook_lock,
    require_may_accept,
    require_room,
    require_unarchived,
    revision_write,
)
from playbooks.content.selectors.documents import import_plan, surely_new
from playbooks.content.selectors.file_origins import namesake
from playbooks.content.votes import ledger_write
from playbooks.db import insert_many
from playbooks.domain import importing
from playbooks.domain.audit import Action, digest
from playbooks.domain.comparison import changes_between
from playbooks.domain.counting import Copy
from playbooks.domain.documents import Document, mark_of
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph, make_storable
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.formats.playbook_files import read_playbooks
from playbooks.models import ImportRecord, Playbook, StagedImport, VoteKind

STAGED_FOR = timedelta(days=1)


@dataclass(frozen=True)
class PlaybookImport:
    """What an import does to one playbook, which is not stored yet if the import makes it."""

    playbook: Playbook
    document: Document
    plan: importing.ImportPlan


def import_stage(*, actor: Actor, draft: StagedImport) -> StagedImport:
    """Store a draft for its preview, or raise if its file cannot be read."""
    actor.require(Ability.EDIT, draft.playbook.team_id if draft.playbook else None)
    for destination, _ in _destinations(draft):
        require_unarchived(destination)
    draft.save()
    return draft


def import_draft(
    *,
    actor: Actor,
    playbook: Playbook | None,
    name: str,
    data: bytes,
    mirror: bool = False,
    encoding: str = "",
) -> StagedImport:
    """Return an unsaved import, to stage for a preview or to submit at once."""
    return StagedImport(
        team_id=actor.team_id,
        playbook=playbook,
        name=make_storable(name)[:255],
        data=data,
        mirror=mirror,
        encoding=encoding,
        author=actor.name,
        author_key=actor.key,
    )


def import_preview(staged: StagedImport) -> list[PlaybookImport]:
    parts = []
    for playbook, document in _destinations(staged):
        answer = staged.counts_from.get(playbook.slug, "")
        plan = import_plan(playbook, document, mirror=staged.mirror, counts_from=answer)
        parts.append(PlaybookImport(playbook, document, plan))
    return parts


def preview_version(parts: list[PlaybookImport]) -> str:
    """Return a version of what the import does to each playbook, and of whether that waits."""
    return version_of(
        [
            [
                p.playbook.slug,
                p.playbook.pk,
                p.playbook.edits_wait,
                p.plan.comparison.version,
                p.plan.counting.version,
            ]
            for p in parts
        ]
    )


@transaction.atomic
def import_submit(
    *,
    actor: Actor,
    staged: StagedImport,
    version: Version | None = None,
    counts_from: Mapping[str, str] | None = None,
) -> list[PlaybookImport]:
    """Apply the import; or, if a playbook's policy says so, leave it `waiting` for a reviewer.

    `counts_from` answers, by slug, where a file's counts come from. Raises CountsUnclear if an
    answer is needed and none is given.
    """
    actor.require(Ability.EDIT, staged.team_id)
    staged.waiting = _claim(staged).waiting
    if staged.waiting:
        raise Conflict("This import already waits for a reviewer.")
    locked = _locked_destinations(staged)
    _require_previewed(staged, version)
    staged.counts_from |= counts_from or {}
    if not any(playbook.edits_wait for playbook, _ in locked):
        return _apply(actor, staged, locked)
    staged.waiting, staged.author, staged.author_key = True, actor.name, actor.key
    staged.save()
    after = {"file": staged.name}
    audit_record(actor, Action.IMPORT_PROPOSED, "an import", after=after, playbook=staged.playbook)
    return import_preview(staged)


@transaction.atomic
def import_accept(
    *,
    actor: Actor,
    staged: StagedImport,
    version: Version | None = None,
    counts_from: Mapping[str, str] | None = None,
) -> list[PlaybookImport]:
    actor.require(Ability.REVIEW, staged.team_id)
    staged = _claim_waiting(staged)
    locked = _locked_destinations(staged)
    for playbook, _ in locked:
        require_may_accept(actor, playbook, staged.author_key)
    _require_previewed(staged, version)
    staged.counts_from |= counts_from or {}
    return _apply(actor, staged, locked)


@transaction.atomic
def import_reject(*, actor: Actor, staged: StagedImport, reason: str = "") -> None:
    actor.require(Ability.REVIEW, staged.team_id)
    _claim_waiting(staged).delete()
    after = {"file": staged.name, "from": staged.author, "reason": clean_paragraph(reason)}
    audit_record(actor, Action.IMPORT_REJECTED, "an import", after=after, playbook=staged.playbook)


def imports_prune() -> None:
    StagedImport.objects.filter(waiting=False, created_at__lt=timezone.now() - STAGED_FOR).delete()


def document_write(
    actor: Actor,
    playbook: Playbook,
    document: Document,
    summary: str,
    *,
    mirror: bool = False,
    counts_from: str = "",
) -> tuple[importing.ImportPlan, int | None]:
    """Bring a document into a locked playbook. There is no revision if no text changes."""
    plan = import_plan(playbook, document, mirror=mirror, counts_from=counts_from)
    plan.counting.require_answer()
    revision = None
    if plan.comparison:
        created = {key: e.created_at for key, e in plan.entries.items() if e.created_at}
        changes = changes_between(plan.current, plan.target)
        revision = revision_write(actor, playbook, changes, summary, created=created)
    ledger_write(playbook, plan.tallies, kind=VoteKind.IMPORT, origin=actor.name)
    _remember(playbook, plan)
    if plan.counting.chosen:
        _remember_copy(playbook, plan.counting.chosen.copy)
    playbook.extras |= document.extras
    if document.description:
        playbook.imported_description = mark_of(document.description)
    if document.instruction:
        playbook.imported_instruction = mark_of(document.instruction)
    playbook.save(update_fields=["extras", "imported_description", "imported_instruction"])
    return plan, revision


def _apply(
    actor: Actor, staged: StagedImport, destinations: list[tuple[Playbook, Document]]
) -> list[PlaybookImport]:
    parts, revisions = [], []
    # Existing playbooks are written before any is made, since making one locks the audit chain.
    for playbook, document in sorted(destinations, key=lambda pair: pair[0].pk is None):
        if playbook.pk is None:
            playbook = playbook_create(actor=actor, slug=playbook.slug, name=playbook.name)
        summary = f"Imported {staged.name}"
        answer = staged.counts_from.get(playbook.slug, "")
        plan, revision = document_write(
            actor, playbook, document, summary, mirror=staged.mirror, counts_from=answer
        )
        parts.append(PlaybookImport(playbook, document, plan))
        revisions.append(revision)
    for part, revision in zip(parts, revisions, strict=True):
        if revision or part.plan.tallies:
            source = {"file": staged.name, "format": part.document.format, "from": staged.author}
            if part.plan.counting.choices and part.plan.counting.chosen:
                source["counts_from"] = part.plan.counting.chosen.name
            audit_record(
                actor,
                Action.PLAYBOOK_IMPORTED,
                f"playbook {part.playbook.slug}",
                after=source | part.plan.counts,
                playbook=part.playbook,
                revision=revision,
            )
    StagedImport.objects.filter(pk=staged.pk).delete()
    return parts


def _remember(playbook: Playbook, plan: importing.ImportPlan) -> None:
    ids = dict(playbook.bullets.values_list("key", "pk"))
    never: dict[str, Any] = {"marks": {}, "extras": {}, "dropped_version": None}
    stored = ImportRecord.objects.filter(bullet__playbook=playbook).values_list("bullet_id", *never)
    earlier = {pk: dict(zip(never, values, strict=True)) for pk, *values in stored}
    changed = {}
    for key, entry in plan.entries.items():
        was = earlier.get(ids[key], never)
        marks, extras = was["marks"] | importing.remembered(entry), was["extras"] | entry.extras
        if (record := never | {"marks": marks, "extras": extras}) != was:
            changed[ids[key]] = record
    for gone in (d.bullet for d in plan.comparison.bullets if d.type is OpType.REMOVE):
        changed[ids[gone.id]] = earlier.get(ids[gone.id], never) | {"dropped_version": gone.version}
    ImportRecord.objects.filter(bullet_id__in=changed.keys() & earlier.keys()).delete()
    now = timezone.now()
    insert_many(ImportRecord, [{"bullet_id": pk, "at": now, **r} for pk, r in changed.items()])


def _remember_copy(playbook: Playbook, copy: Copy) -> None:
    which: dict[str, Any] = {"export_id": copy.export and copy.export.id, "number": copy.number}
    playbook.imported_copies.update_or_create(
        **which, defaults={"counts": copy.counts, "digests": copy.digests}
    )


def _destinations(staged: StagedImport) -> list[tuple[Playbook, Document]]:
    documents = read_playbooks(bytes(staged.data), staged.name, settings.LIMITS, staged.encoding)
    for document in documents:
        prompt_text(document.instruction or "", "instruction")  # refuses one past the limit
    if staged.playbook:
        playbook, document = staged.playbook, importing.combined(documents)
        might_overfill = playbook.bullet_count + len(document.entries) > settings.LIMITS.bullets
        if might_overfill and not staged.mirror:  # the plan would take seconds to find out
            require_room(playbook, surely_new(playbook, document))
        return [(playbook, document)]
    by_slug: dict[str, list[Document]] = defaultdict(list)
    existing = list(Playbook.objects.filter(team=staged.team).defer("extras"))
    for document in documents:
        # A name with no Latin letter still gets a slug of its own, and the same one every time.
        slug = slugify(document.name)[:64] or f"imported-{digest(document.name)[:6]}"
        found = namesake(existing, document, slug)
        by_slug[found.slug if found else slug].append(document)
    stored = {playbook.slug: playbook for playbook in existing}
    return [
        (
            stored.get(slug)
            or Playbook(team=staged.team, slug=slug, name=files[0].name[:200] or slug),
            importing.combined(files),
        )
        for slug, files in sorted(by_slug.items())  # in one order, as they are locked in it
    ]


def _require_previewed(staged: StagedImport, version: Version | None) -> None:
    """Refuse an import that no longer does what was previewed. The caller holds the locks."""
    if version is not None:
        if staged.playbook:
            staged.playbook.refresh_from_db()
        require_version(version, preview_version(import_preview(staged)), "What this import does")


def _locked_destinations(staged: StagedImport) -> list[tuple[Playbook, Document]]:
    return [(playbook_lock(p) if p.pk else p, document) for p, document in _destinations(staged)]


def _claim(staged: StagedImport) -> StagedImport:
    """Lock and return the stored row, so that two clicks apply it once. A draft has no row."""
    if not staged.created_at:
        return staged
    if (row := StagedImport.objects.select_for_update().filter(pk=staged.pk).first()) is None:
        raise Conflict("This import has already been applied or rejected.")
    return row


def _claim_waiting(staged: StagedImport) -> StagedImport:
    if not (row := _claim(staged)).waiting:
        raise Conflict("This import has not been sent to review.")
    return row
