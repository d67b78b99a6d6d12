from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from dashboard.auth.access import TeamRequest, go, team_page
from playbooks.content.selectors import content, playbooks
from playbooks.domain.roles import Ability
from playbooks.jobs.kinds import evolving_kinds, traffic_kinds
from playbooks.jobs.selectors import jobs
from playbooks.releases.selectors.first_steps import FirstSteps, first_steps
from playbooks.review.selectors import inbox, operations

DISMISSED = "first_steps_dismissed"  # a cookie, for the path of one team


@team_page(get=Ability.ENTER)
def home(request: TeamRequest) -> HttpResponse:
    every = list(playbooks.playbooks(request.actor))
    if not request.actor.can(Ability.READ):
        live = [playbook for playbook in every if not playbook.archived_at]
        return render(request, "labeling/home.html", {"playbooks": live})
    is_guided = request.actor.can(Ability.EDIT) and DISMISSED not in request.COOKIES
    context = {
        "steps": _steps(request) if is_guided else None,
        "proposals": operations.proposals_waiting(request.actor)[:5],
        "imports": inbox.imports_waiting(request.actor),
        "instruction_edits": content.edits_waiting(request.actor),
        "waiting": sum(playbook.waiting for playbook in every if not playbook.archived_at),  # type: ignore[attr-defined]
        "playbooks": [playbook for playbook in every if not playbook.archived_at],
        "archived": [playbook for playbook in every if playbook.archived_at],
        "jobs": jobs.jobs(request.actor).exclude(kind__in=traffic_kinds())[:5],
    }
    return render(request, "home/page.html", context)


def _steps(request: TeamRequest) -> FirstSteps | None:
    return first_steps(request.actor, evolving_kinds=evolving_kinds())


@team_page(post=Ability.EDIT)
def dismiss_first_steps(request: TeamRequest) -> HttpResponse:
    response = go(request, "home")
    response.set_cookie(
        DISMISSED,
        "1",
        max_age=timedelta(days=400),  # the longest that browsers keep one
        path=reverse("home", args=[request.team.slug]),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
    return response
