"""One bullet's history and votes, and withdrawing or reinstating it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.filters import TrendForm
from dashboard.views.common import page_of
from dashboard.views.trends import votes_context
from playbooks.content.selectors import browsing, feedback, history, playbooks, trends
from playbooks.content.withdrawals import bullet_reinstate, bullet_withdraw
from playbooks.domain.roles import Ability
from playbooks.domain.text import listed
from playbooks.jobs.selectors import effects
from playbooks.traffic.selectors import runs


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    story = history.story(playbook, bullet_id)
    form = TrendForm(request.GET)
    (row,) = browsing.rows_of(playbook, [story.latest])
    page = page_of(request, feedback.against(story.row), 10)
    run_ids = runs.ids_by_key(playbook, [report.run_key for report in page])
    context = {
        "playbook": playbook,
        "story": story,
        "bullet": row.bullet,
        "flags": row.flags,
        "page": page,
        "harmful": [(report, run_ids.get(report.run_key)) for report in page],
        "op": story.brought_by,
        "latest_effect": effects.latest_effect(story.latest),
        **votes_context(form, trends.of_bullet(playbook, story.row, *form.range)),
    }
    return render(request, "bullet/page.html", context)


@team_page(post=Ability.REVIEW)
def withdraw(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    reason = request.POST.get("reason", "")
    bullet_withdraw(actor=request.actor, playbook=playbook, bullet_id=bullet_id, reason=reason)
    messages.success(request, "Withdrawn from the playbook and from every release.")
    return go(request, "bullet", slug, bullet_id)


@team_page(post=Ability.REVIEW)
def reinstate(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    back = bullet_reinstate(actor=request.actor, playbook=playbook, bullet_id=bullet_id)
    told = (
        f"Back in the playbook: {listed(back)}." if back else "No bullet returns to the playbook."
    )
    messages.success(request, f"Reinstated. {told}")
    return go(request, "bullet", slug, bullet_id)
