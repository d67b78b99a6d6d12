from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.charts import trends as charts
from dashboard.charts.outcomes import outcome_rates
from dashboard.forms.filters import TrendForm
from playbooks.content.selectors import content, playbooks, trends
from playbooks.domain.roles import Ability
from playbooks.traffic.selectors import runs


def votes_context(form: TrendForm, trend: trends.Trend) -> dict[str, Any]:
    """Return the votes chart's context. With only a starting balance, it shows running totals."""
    only_balance = not any(day.helpful or day.harmful for day in trend.days)
    running_total = "counts" in form.given or (only_balance and "counts" not in form.data)
    if running_total:
        form.data = {**dict(form.data.items()), "counts": "total"}  # so that the menu says so
    figure = charts.votes(trend, running_total=running_total) if trend.has_votes else None
    return {"form": form, "trend": trend, "figure": figure, "running_total": running_total}


@team_page(get=Ability.READ)
def votes(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = TrendForm(request.GET, section=content.section_names(playbook))
    trend = trends.of_playbook(playbook, *form.range, section=form.given.get("section", ""))
    context = {
        "playbook": playbook,
        "turning": trends.turning_harmful(playbook),
        "recent_days": trends.RECENT_DAYS,
        "fewest_harmful": trends.FEWEST_HARMFUL,
        **votes_context(form, trend),
    }
    return render(request, "trends/votes.html", context)


@team_page(get=Ability.READ)
def bullets(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    voted = trends.voted_bullets(playbook)
    context = {
        "playbook": playbook,
        "figure": charts.bullets(voted) if voted else None,
        "unvoted": playbook.bullet_count - len(voted),
    }
    return render(request, "trends/bullets.html", context)


@team_page(get=Ability.READ)
def size(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = TrendForm(request.GET)
    revisions = trends.sizes(playbook, *form.range)
    figure = charts.sizes(revisions, playbook.token_budget) if revisions else None
    return render(
        request, "trends/size.html", {"playbook": playbook, "form": form, "figure": figure}
    )


@team_page(get=Ability.READ)
def outcomes(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    found = runs.outcomes(playbook)
    context = {
        "playbook": playbook,
        "outcomes": found,
        "figure": outcome_rates(found.by_revision) if found.by_revision else None,
        "run_days": settings.RUN_DAYS,
    }
    return render(request, "trends/outcomes.html", context)
