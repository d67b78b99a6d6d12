from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, go, team_page
from dashboard.charts.jobs import job_scores
from dashboard.forms.jobs import JobForm
from dashboard.views.common import page_of, posted
from playbooks.domain.roles import Ability
from playbooks.selectors import datasets, jobs, playbooks
from playbooks.services.jobs import job_cancel, job_start
from playbooks.services.proposals import trial_send_to_review


@team_page(get=Ability.READ, post=Ability.EDIT)
def of_playbook(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    available = list(datasets.datasets(request.actor))
    earlier = jobs.jobs(request.actor).filter(playbook=playbook)
    likely = earlier.values_list("dataset__slug", flat=True).first() or (
        max(available, key=lambda dataset: dataset.pk).slug if available else ""
    )
    initial = {"dataset": request.GET.get("dataset", likely)}
    form = JobForm(posted(request), datasets=available, initial=initial)
    if form.is_valid():
        with form.showing_refusals():
            dataset = datasets.dataset(request.actor, form.cleaned_data["dataset"])
            job = job_start(
                actor=request.actor, playbook=playbook, dataset=dataset, options=form.options()
            )
            return go(request, "job", job.pk)
    context = {
        "playbook": playbook,
        "form": form,
        "has_datasets": bool(available),
        "setup": playbooks.program(playbook).setup,
        "page": page_of(request, earlier, 20),
    }
    return render(request, "jobs/list.html", context)


@team_page(get=Ability.READ)
def show(request: TeamRequest, job_id: int) -> HttpResponse:
    """A poll names the stage that the page shows, and gets the findings only if it has moved on."""
    job = jobs.job(request.actor, job_id)
    stage = f"{job.status}-{job.trials.count()}-{job.result.before is not None}"
    context = {
        "playbook": playbooks.playbook(request.actor, job.playbook.slug),
        "job": job,
        "stage": stage,
    }
    if request.htmx and request.GET.get("stage") == stage:
        return render(request, "jobs/_status.html", context)
    trials = jobs.trials_with_ops(job)
    context["trials"] = trials
    context["chart"] = job_scores(job.result, [trial.record for trial, _ in trials])
    return render(request, "jobs/_swap.html" if request.htmx else "jobs/page.html", context)


@team_page(post=Ability.EDIT)
def cancel(request: TeamRequest, job_id: int) -> HttpResponse:
    job = jobs.job(request.actor, job_id)
    if job.is_active:  # if it ended as they clicked, its page says so
        job_cancel(actor=request.actor, job=job)
    return go(request, "job", job_id)


@team_page(post=Ability.REVIEW)
def send_to_review(request: TeamRequest, job_id: int, number: int) -> HttpResponse:
    op = trial_send_to_review(
        actor=request.actor, job=jobs.job(request.actor, job_id), number=number
    )
    messages.success(request, "Sent to review.")
    return go(request, "op", op.pk)
