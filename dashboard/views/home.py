from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, team_page
from playbooks.domain.roles import Ability
from playbooks.selectors import jobs, operations, playbooks


@team_page(get=Ability.READ)
def home(request: TeamRequest) -> HttpResponse:
    context = {
        "proposals": operations.proposals_waiting(request.actor)[:50],
        "playbooks": playbooks.playbooks(request.actor),
        "jobs": jobs.jobs(request.actor)[:5],
    }
    return render(request, "home/page.html", context)
