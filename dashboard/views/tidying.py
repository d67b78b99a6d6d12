"""Tidy without examples, its schedule, and the worth of the bullets on a job's page."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, go, team_page
from dashboard.charts.worth import worth_chart
from dashboard.forms.jobs import TidyScheduleForm
from dashboard.views.common import page_of, posted
from playbooks.domain.roles import Ability
from playbooks.domain.worth import Finding
from playbooks.models import Job
from playbooks.selectors import datasets, playbooks, worths
from playbooks.services.running.jobs import job_start
from playbooks.services.running.kinds.tidy import TidyKind
from playbooks.services.running.tidy_schedules import tidy_schedule_set

CHARTED = 5000


@team_page(post=Ability.EDIT)
def by_votes(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    job = job_start(actor=request.actor, playbook=playbook, dataset=None, kind=TidyKind.name)
    return go(request, "job", job.pk)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def schedule(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    current = worths.tidy_schedule(playbook)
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


def worth_context(request: TeamRequest, job: Job) -> dict[str, Any]:
    counts, show = worths.finding_counts(job), request.GET.get("show", "")
    page = page_of(request, worths.worths(job, show))
    measured = worths.worths(job).exclude(effect=None)[:CHARTED]
    return {
        "show": show,
        "page": page,
        "findings": [(finding, counts[finding]) for finding in Finding if counts[finding]],
        "worths": list(zip(page, worths.proposed_for(job, list(page)), strict=True)),
        "worth_chart": worth_chart(list(measured)),
    }
