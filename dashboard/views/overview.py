"""A playbook's first page."""

from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from dashboard.auth.access import TeamRequest, team_page
from dashboard.charts import trends as charts
from dashboard.forms.filters import BulletFilterForm, TrendForm
from playbooks.content.selectors import playbooks, trends
from playbooks.domain.roles import Ability
from playbooks.jobs.kinds import file_kinds, traffic_kinds
from playbooks.releases.selectors.overview import overview
from playbooks.review.selectors import operations


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    if request.GET.keys() & {*BulletFilterForm.base_fields, "page", "size"}:
        # A link to some of the bullets, as people have bookmarked and shared them.
        return redirect(reverse("bullets", args=[request.team.slug, slug], query=request.GET))
    trend = trends.of_playbook(playbook, *TrendForm(QueryDict()).range)
    has_recent_votes = any(day.helpful or day.harmful for day in trend.days)
    context = {
        "playbook": playbook,
        "overview": overview(
            playbook,
            waiting=playbook.waiting,  # type: ignore[attr-defined]
            hidden_kinds=[*traffic_kinds(), *file_kinds()],
        ),
        "proposals": operations.proposals_waiting(request.actor).filter(playbook=playbook)[:3],
        "figure": charts.votes(trend, running_total=False) if has_recent_votes else None,
        "turning": trends.turning_harmful(playbook, most=3),
    }
    return render(request, "playbook/overview.html", context)
