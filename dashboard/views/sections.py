"""Sections: their figures, names and order."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.versions import posted_version
from playbooks.content import sections
from playbooks.content.selectors import browsing, content, playbooks
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.versions import version_of
from playbooks.models import Playbook


@team_page(get=Ability.READ, post=Ability.EDIT)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    error = None
    if request.method == "POST":
        try:
            messages.success(request, _change(request, playbook))
            return go(request, "sections", slug)
        except (Conflict, Invalid) as refusal:
            error = refusal
    stats = browsing.section_stats(playbook)
    figures = ("bullets", "helpful", "harmful", "tokens")
    total = browsing.SectionStats("", *(sum(getattr(s, name) for s in stats) for name in figures))
    context = {
        "playbook": playbook,
        "stats": stats,
        "total": total,
        "version": version_of(content.section_names(playbook)),
        "error": error,
        "renaming": request.POST.get("name") if error else request.GET.get("rename"),
        "can_reshape": request.actor.can(Ability.REVIEW if playbook.edits_wait else Ability.EDIT),
    }
    return render(request, "playbook/sections.html", context)


def _change(request: TeamRequest, playbook: Playbook) -> str:
    actor, version = request.actor, posted_version(request.POST)
    name, typed = (request.POST.get(field, "") for field in ("name", "typed"))
    match request.POST.get("action"):
        case "add":
            sections.section_add(actor=actor, playbook=playbook, name=typed)
            return "Section added."
        case "rename":
            sections.section_rename(
                actor=actor, playbook=playbook, name=name, new_name=typed, version=version
            )
            return "Section renamed."
        case "up" | "down" as way:
            steps = -1 if way == "up" else 1
            sections.section_move(
                actor=actor, playbook=playbook, name=name, steps=steps, version=version
            )
            return "Section moved."
        case "remove":
            sections.section_remove(actor=actor, playbook=playbook, name=name, version=version)
            return "Section removed."
    raise Invalid("Say what to do with the section.")
