"""One job: its progress, its findings, its calls and its report."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.charts.jobs import epoch_scores, job_scores, round_scores
from dashboard.downloads import report_download
from dashboard.views.common import page_of
from dashboard.views.doubts import job_doubts
from dashboard.views.tidying import effect_context
from playbooks.content.selectors import playbooks
from playbooks.domain.calls import ModelRole
from playbooks.domain.errors import Conflict
from playbooks.domain.jobs import Outcome
from playbooks.domain.roles import Ability
from playbooks.jobs.kinds import job_kind
from playbooks.jobs.late_proposals import trial_send_to_review
from playbooks.jobs.lifecycle import (
    changed_models,
    job_cancel,
    job_resume,
    models_called_by,
    resume_refusal,
)
from playbooks.jobs.selectors import calls, evaluations, jobs
from playbooks.jobs.sweeping import has_no_worker
from playbooks.models import Job, Operation, OpStatus


@team_page(get=Ability.READ)
def show(request: TeamRequest, job_id: int) -> HttpResponse:
    """Show a job. A poll gets only the status, unless the job has passed the stage it names."""
    context = _about(request, job_id)
    job, result = context["job"], context["job"].result
    steps = len(result.epochs) + len(result.rounds)
    stage = f"{job.status}-{job.trials.count()}-{result.before is not None}-{steps}"
    models = models_called_by(job)
    context |= {
        "kind": job_kind(job.kind),
        "result": result,
        "models": models,
        "calls_builtin": any(choice.is_builtin for choice in models),
        "stage": stage,
        "has_no_worker": has_no_worker(job),
    }
    if request.htmx and job.is_active and request.GET.get("stage") == stage:
        return render(request, "jobs/_status.html", context)
    context |= _findings(request, job) | _next_step(job)
    return render(request, "jobs/_swap.html" if request.htmx else "jobs/page.html", context)


def _findings(request: TeamRequest, job: Job) -> dict[str, Any]:
    """Whatever the job has left so far. Its kind's template chooses what to show."""
    result, pairs = job.result, jobs.trials_with_ops(job)
    records = [row.record for row, _ in pairs]
    # One by one, a dropped reply keeps its place: it says what became of its cluster.
    dropped = [one for one in records if one.outcome is Outcome.DROPPED and not one.cluster]
    numbers = {one.number for one in dropped}
    found = {
        "faults": calls.student_faults(job),
        "fields": job_kind(job.kind).field_scores(job),
        "trials": [(row, op) for row, op in pairs if row.number not in numbers],
        "refused": [(row, op) for row, op in pairs if row.record.outcome is Outcome.REFUSED],
        "dropped": dropped,
        "chart": job_scores(result, records),
        "round_chart": round_scores(result),
        "epoch_chart": epoch_scores(result),
    }
    found |= job_kind(job.kind).page_context(job)
    if result.doubted_labels:
        found |= job_doubts(job)
    if job.effects.exists():
        found |= effect_context(request, job)
    if job.example_results.exists():
        found |= _evaluation(request, job)
    return found


def _next_step(job: Job) -> dict[str, Any]:
    waiting = Operation.objects.filter(proposal__job=job, status=OpStatus.PENDING).count()
    if not job.is_cut_short:
        return {"waiting": waiting}
    refusal = resume_refusal(job)
    return {
        "waiting": waiting,
        "can_resume": not refusal,
        "resume_refusal": refusal,
        "changed_models": list(changed_models(job).values()),
    }


def _about(request: TeamRequest, job_id: int) -> dict[str, Any]:
    job = jobs.job(request.actor, job_id)
    return {"job": job, "playbook": playbooks.playbook(request.actor, job.playbook.slug)}


def _evaluation(request: TeamRequest, job: Job) -> dict[str, Any]:
    show, side = request.GET.get("show", ""), "b" if request.GET.get("side") == "b" else "a"
    rows = evaluations.example_results(job, show)
    if "expected" in request.GET:
        rows = evaluations.in_cell(
            rows, side, request.GET["expected"], request.GET.get("answered", "")
        )
    has_side_b = job.options.compares and job.result.after is not None
    offered = list(evaluations.ResultFilter)[: 4 if has_side_b else 2]
    return {
        "has_side_b": has_side_b,
        "show": show,
        "side": side,
        "page": page_of(request, rows),
        "counts": [(name, evaluations.example_results(job, name).count()) for name in offered],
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
    try:
        job_resume(actor=request.actor, job=jobs.job(request.actor, job_id))
    except Conflict as error:  # their page was out of date
        messages.warning(request, str(error))
    return go(request, "job", job_id)


@team_page(post=Ability.REVIEW)
def send_to_review(request: TeamRequest, job_id: int, number: int) -> HttpResponse:
    job = jobs.job(request.actor, job_id)
    was_resumable = job.is_cut_short and not resume_refusal(job)
    try:
        op = trial_send_to_review(actor=request.actor, job=job, number=number)
    except Conflict as error:
        messages.warning(request, str(error))
        return go(request, "job", job_id)
    ended = f" Job {job.pk} can no longer be resumed." if was_resumable else ""
    messages.success(request, f"Sent to review.{ended}")
    return go(request, "op", op.pk)
