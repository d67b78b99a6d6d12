"""Importing and exporting playbook files."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.downloads import playbook_download
from dashboard.forms.playbooks import ImportForm
from dashboard.forms.versions import posted_version
from dashboard.ui.outdated import naming_changes
from dashboard.views.common import posted
from playbooks.content import imports
from playbooks.content.selectors import playbooks
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.formats.playbook_files import EXPORT_NOTES
from playbooks.review.selectors import inbox


@team_page(get=Ability.READ, post=Ability.EDIT)
def index(request: TeamRequest, slug: str = "") -> HttpResponse:
    """Offer an import into one playbook, or into those that the files are named for."""
    playbook = playbooks.playbook(request.actor, slug) if slug else None
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            name, data = form.packed()
            mirror, encoding = form.cleaned_data["mirror"], form.cleaned_data["encoding"]
            draft = imports.import_draft(
                actor=request.actor,
                playbook=playbook,
                name=name,
                data=data,
                mirror=mirror,
                encoding=encoding,
            )
            return go(request, "import", imports.import_stage(actor=request.actor, draft=draft).pk)
    context = {"playbook": playbook, "form": form, "formats": EXPORT_NOTES.items()}
    return render(request, "files/playbook.html" if playbook else "files/team.html", context)


@team_page(get=Ability.READ)
def export(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    return playbook_download(request.actor, playbook, request.GET.get("format", "native"))


@team_page(get=Ability.READ, post=Ability.EDIT)
def preview(request: TeamRequest, import_id: UUID) -> HttpResponse:
    staged = inbox.staged_import(request.actor, import_id)
    if request.method == "POST":
        with naming_changes(request, playbooks.playbooks(request.actor)):
            version = posted_version(request.POST)
            parts = imports.import_submit(
                actor=request.actor, staged=staged, version=version, counts_from=_answers(request)
            )
        if staged.waiting:
            messages.success(request, "Sent for review. Nothing changes until it is accepted.")
            return go(request, "inbox")
        return _applied(request, parts)
    parts = imports.import_preview(staged)
    context = {
        "staged": staged,
        "parts": parts,
        "version": imports.preview_version(parts),
        "is_own": any(part.playbook.bars(request.actor, staged.author_key) for part in parts),
        "is_archived": any(part.playbook.archived_at for part in parts),
        "will_wait": any(part.playbook.edits_wait for part in parts),
        "changes": any(map(_has_effect, parts)),
    }
    return render(request, "files/preview.html", context)


@team_page(post=Ability.REVIEW)
def decide(request: TeamRequest, import_id: UUID) -> HttpResponse:
    staged = inbox.staged_import(request.actor, import_id)
    if request.POST.get("decision") == "accept":
        with naming_changes(request, playbooks.playbooks(request.actor)):
            version = posted_version(request.POST)
            parts = imports.import_accept(
                actor=request.actor, staged=staged, version=version, counts_from=_answers(request)
            )
        return _applied(request, parts)
    reason = request.POST.get("reason", "")
    imports.import_reject(actor=request.actor, staged=staged, reason=reason)
    messages.success(request, "Import rejected.")
    return go(request, "inbox")


def _answers(request: TeamRequest) -> dict[str, str]:
    """Where each playbook's counts come from, by its slug."""
    fields = ((name.partition("."), request.POST[name]) for name in request.POST)
    return {slug: str(value) for (field, _, slug), value in fields if field == "counts_from"}


def _has_effect(part: imports.PlaybookImport) -> bool:
    plan = part.plan
    return bool(plan.comparison or plan.tallies or plan.counting.choices or not part.playbook.pk)


def _applied(request: TeamRequest, parts: list[imports.PlaybookImport]) -> HttpResponse:
    if len(parts) > 1:
        messages.success(request, f"Imported {counted(len(parts), 'playbook')}.")
        return go(request, "home")
    counts = ", ".join(f"{count:,} {what}" for what, count in parts[0].plan.counts.items())
    messages.success(request, f"Imported: {counts}.")
    return go(request, "bullets", parts[0].playbook.slug)
