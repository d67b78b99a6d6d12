from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, team_page
from dashboard.audit_entries import entry_for
from dashboard.views.common import page_of
from playbooks.domain.roles import Ability
from playbooks.selectors import audit, playbooks


@team_page(get=Ability.READ)
def history(request: TeamRequest, slug: str = "") -> HttpResponse:
    """The whole team's events, or one playbook's."""
    playbook = playbooks.playbook(request.actor, slug) if slug else None
    page = page_of(request, audit.events(request.actor, playbook=playbook))
    context = {"playbook": playbook, "page": page, "entries": [entry_for(event) for event in page]}
    return render(request, "audit/playbook.html" if playbook else "audit/team.html", context)
