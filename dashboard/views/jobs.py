"""One job: its progress, its findings, its calls and its report."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, go, team_page
from dashboard.charts.jobs import epoch_scores, job_scores
from dashboard.downloads import report_download
from dashboard.views.common import page_of
from dashboard.views.tidying import worth_context
from playbooks.domain.calls import ModelRole
from playbooks.domain.job_options import JobKind
from playbooks.domain.jobs import JobStatus, Outcome
from playbooks.domain.roles import Ability
from playbooks.models import Job
from playbooks.selectors import calls, evaluations, jobs, playbooks
from playbooks.services.running.job_outcomes import trial_send_to_review
from playbooks.services.running.jobs import job_cancel, job_resume


@team_page(get=Ability.READ)
def show(request: TeamRequest, job_id: int) -> HttpResponse:
    """A poll names the stage that the page shows, and gets the findings only if it has moved on."""
    context = _about(request, job_id)
    job, result = context["job"], context["job"].result
    stage = f"{job.status}-{job.trials.count()}-{result.before is not None}-{len(result.epochs)}"
    context |= {"stage": stage, "has_no_worker": jobs.has_no_worker(job)}
    if request.htmx and request.GET.get("stage") == stage:
        return render(request, "jobs/_status.html", context)
    trials = jobs.trials_with_ops(job)
    context["faults"] = calls.student_faults(job)
    if job.kind == JobKind.VERIFIED_EVOLVE:
        context["trials"] = trials
        context["chart"] = job_scores(result, [trial.record for trial, _ in trials])
    elif job.kind == JobKind.TIDY and job.dataset and job.status == JobStatus.SUCCEEDED:
        context["trials"] = [pair for pair in trials if pair[0].record.outcome != Outcome.KEPT]
        context |= worth_context(request, job)
    else:
        context["trials"] = [pair for pair in trials if pair[0].record.outcome != Outcome.DROPPED]
        context["dropped"] = [
            row.record for row, _ in trials if row.record.outcome == Outcome.DROPPED
        ]
        context["epoch_chart"] = epoch_scores(result)
    if job.kind == JobKind.EVALUATE and result.before:
        context |= _evaluation(request, job)
    return render(request, "jobs/_swap.html" if request.htmx else "jobs/page.html", context)


def _about(request: TeamRequest, job_id: int) -> dict[str, Any]:
    job = jobs.job(request.actor, job_id)
    return {"job": job, "playbook": playbooks.playbook(request.actor, job.playbook.slug)}


def _evaluation(request: TeamRequest, job: Job) -> dict[str, Any]:
    show, side = request.GET.get("show", ""), "b" if request.GET.get("side") == "b" else "a"
    rows = evaluations.marks(job, show)
    if "expected" in request.GET:
        rows = evaluations.in_cell(
            rows, side, request.GET["expected"], request.GET.get("answered", "")
        )
    offered = list(evaluations.Show)[: 4 if job.options.compares else 2]
    return {
        "show": show,
        "side": side,
        "page": page_of(request, rows),
        "counts": [(name, evaluations.marks(job, name).count()) for name in offered],
        "matrix": job.dataset and job.dataset.labels and evaluations.confusion(job, side),
    }


@team_page(get=Ability.READ)
def call_list(request: TeamRequest, job_id: int) -> HttpResponse:
    context = _about(request, job_id)
    rows = calls.calls(
        context["job"],
        part=request.GET.get("part", ""),
        troubled="troubled" in request.GET,
        text=request.GET.get("q", ""),
    )
    context |= {"parts": list(ModelRole), "page": page_of(request, rows.defer("trace"))}
    return render(request, "jobs/calls.html", context)


@team_page(get=Ability.READ)
def call(request: TeamRequest, job_id: int, call_id: int) -> HttpResponse:
    context = _about(request, job_id)
    job = context["job"]
    row = calls.call(job, call_id)
    context |= {
        "call": row,
        "system": calls.system_messages(job, [row])[0],
        "previous": calls.calls(job).filter(pk__lt=row.pk).values_list("pk", flat=True).last(),
        "next": calls.calls(job).filter(pk__gt=row.pk).values_list("pk", flat=True).first(),
    }
    return render(request, "jobs/call.html", context)


@team_page(get=Ability.READ)
def report(request: TeamRequest, job_id: int) -> HttpResponse:
    return report_download(jobs.job(request.actor, job_id))


@team_page(post=Ability.EDIT)
def cancel(request: TeamRequest, job_id: int) -> HttpResponse:
    job = jobs.job(request.actor, job_id)
    if job.is_active:  # if it ended as they clicked, its page says so
        job_cancel(actor=request.actor, job=job)
    return go(request, "job", job_id)


@team_page(post=Ability.EDIT)
def resume(request: TeamRequest, job_id: int) -> HttpResponse:
    job_resume(actor=request.actor, job=jobs.job(request.actor, job_id))
    return go(request, "job", job_id)


@team_page(post=Ability.REVIEW)
def send_to_review(request: TeamRequest, job_id: int, number: int) -> HttpResponse:
    op = trial_send_to_review(
        actor=request.actor, job=jobs.job(request.actor, job_id), number=number
    )
    messages.success(request, "Sent to review.")
    return go(request, "op", op.pk)
