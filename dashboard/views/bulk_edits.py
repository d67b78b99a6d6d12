"""Changing many bullets at once: by selection, by merging, or as text."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.bullets import OutlineForm, PlacedBulletForm, ticked_bullets
from dashboard.forms.versions import posted_version
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.ui.outdated import naming_changes
from dashboard.views.common import go_back, posted, tell_outcome
from playbooks.content.selectors import content, playbooks
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.domain.versions import Outdated
from playbooks.formats import outline
from playbooks.models import Playbook, Proposal
from playbooks.review import text_edits
from playbooks.review.bullet_edits import BulkAction, bullets_as_seen, bullets_change, bullets_merge

# A browser may triple a text's size in sending it, and the request must stay under its limit.
OUTLINE_BYTES = 300_000


@team_page(post=Ability.EDIT)
def change(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    if (action := request.POST.get("action", "")) not in list(BulkAction):
        raise Invalid("Say what to do with the selected bullets.")
    seen = ticked_bullets(request.POST.getlist("bullets"))
    if action == BulkAction.DELETE:
        selected = bullets_as_seen(playbook, seen)
        if question := ask(request, questions.delete_bullets(playbook, selected)):
            return question
    outcome = bullets_change(
        actor=request.actor,
        playbook=playbook,
        seen=seen,
        action=BulkAction(action),
        value=request.POST.get("section" if action == "move" else "tag", ""),
    )
    changed = 0 if isinstance(outcome, Proposal) else len(outcome.before)
    verb = "Deleted" if action == BulkAction.DELETE else "Changed"
    tell_outcome(request, outcome, f"{verb} {counted(changed, 'bullet')}.")
    return go_back(request, "playbook", slug)


@team_page(post=Ability.EDIT)
def merge(request: TeamRequest, slug: str) -> HttpResponse:
    """Show the merge form for a selection, or merge it once the text is posted too."""
    playbook = playbooks.playbook(request.actor, slug)
    seen = ticked_bullets(request.POST.getlist("bullets"))
    live = content.live_bullets(playbook, seen)
    sources = [live[key] for key in seen if key in live]
    if len(seen) < 2 or not sources:
        raise Invalid("Select two or more bullets to merge.")
    initial = vars(max(sources, key=lambda bullet: bullet.helpful))
    form = PlacedBulletForm(request.POST if "content" in request.POST else None, initial=initial)
    if form.is_valid():
        with form.showing_refusals():
            outcome = bullets_merge(
                actor=request.actor, playbook=playbook, seen=seen, **form.cleaned_data
            )
            tell_outcome(request, outcome, "Merged. The new bullet has their votes.")
            if isinstance(outcome, Proposal):
                return go(request, "bullets", slug)
            return go(request, "bullet", slug, outcome.id)
    context = {
        "playbook": playbook,
        "form": form,
        "sources": sources,
        "section_names": content.section_names(playbook),
    }
    return render(request, "playbook/merge.html", context)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def as_text(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    section = request.GET.get("section", "")
    context: dict[str, Any] = {"playbook": playbook, "section": section}
    form = OutlineForm(posted(request))
    if not form.is_bound:
        # The tokens are at hand, and spare loading a text that is plainly too long.
        if section or playbook.tokens <= OUTLINE_BYTES / 4:
            text = outline.write(text_edits.text_shown(playbook, playbook.revision, section))
            if len(text.encode()) <= OUTLINE_BYTES:
                context["form"] = OutlineForm(initial={"text": text, "revision": playbook.revision})
        return render(request, "playbook/outline.html", context)
    if form.is_valid():
        edit = text_edits.TextEdit(section=section, **form.cleaned_data)
        with form.showing_refusals():
            # Only the very text that was previewed is applied; any other is previewed first.
            if request.POST.get("apply") == edit.digest:
                try:
                    return _apply_text(request, playbook, edit)
                except Outdated as error:
                    context["outdated"] = error
            comparison = text_edits.text_plan(playbook, edit).comparison
            context |= {"comparison": comparison, "previewed": edit.digest}
    context["warned_at"] = (
        playbook.revision if isinstance(form.refusal, Conflict) else form["warned_at"].value()
    )
    return render(request, "playbook/outline.html", context | {"form": form})


def _apply_text(
    request: TeamRequest, playbook: Playbook, edit: text_edits.TextEdit
) -> HttpResponse:
    with naming_changes(request, [playbook]):
        waiting = text_edits.text_apply(
            actor=request.actor, playbook=playbook, edit=edit, version=posted_version(request.POST)
        )
    tell_outcome(request, waiting, "Your changes are saved.")
    return go(request, "bullets", playbook.slug)
