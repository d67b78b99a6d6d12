"""Tidy without examples, its schedule, and the bullets' effects on a job's page."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.charts.effects import effect_chart
from dashboard.forms.jobs import TidyScheduleForm
from dashboard.views.common import page_of, posted
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.effects import EffectFinding
from playbooks.domain.roles import Ability
from playbooks.jobs.kinds.tidy import TidyKind
from playbooks.jobs.lifecycle import job_start
from playbooks.jobs.selectors import effects
from playbooks.jobs.tidy_schedules import tidy_schedule_set
from playbooks.models import Job

CHARTED = 5000


@team_page(post=Ability.EDIT)
def by_votes(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    job = job_start(actor=request.actor, playbook=playbook, dataset=None, kind=TidyKind.name)
    return go(request, "job", job.pk)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def schedule(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    current = effects.tidy_schedule(playbook)
    available = {dataset.slug: dataset for dataset in datasets.datasets(request.actor)}
    form = TidyScheduleForm(posted(request), datasets=available.values(), schedule=current)
    if form.is_valid():
        with form.showing_refusals():
            given = dict(form.cleaned_data)
            given["dataset"] = available.get(given["dataset"])
            is_on = tidy_schedule_set(
                actor=request.actor, playbook=playbook, version=form.version, **given
            )
            messages.success(request, "Scheduled." if is_on else "The schedule is off.")
            return go(request, "tidy-schedule", slug)
    context = {"playbook": playbook, "form": form, "schedule": current}
    return render(request, "jobs/schedule.html", context)


def effect_context(request: TeamRequest, job: Job) -> dict[str, Any]:
    counts, show = effects.finding_counts(job), request.GET.get("show", "")
    page = page_of(request, effects.effects(job, show))
    charted = effects.effects(job).exclude(effect=None)[:CHARTED]
    return {
        "show": show,
        "page": page,
        "findings": [(finding, counts[finding]) for finding in EffectFinding if counts[finding]],
        "effects": list(zip(page, effects.proposed_for(job, list(page)), strict=True)),
        "effect_chart": effect_chart(list(charted)),
    }
