"""What a proposal's screen and an op's share: the frame that htmx swaps, and Verify."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import push_url

from dashboard.auth.access import TeamRequest
from playbooks.datasets.selectors import datasets
from playbooks.jobs.kinds.verify import VerifyKind
from playbooks.jobs.lifecycle import job_start
from playbooks.jobs.selectors import jobs
from playbooks.jobs.sweeping import has_no_worker
from playbooks.models import Dataset, Job, Operation, Proposal
from playbooks.review.selectors import accepted
from playbooks.review.selectors.review import Queue


def screen(
    request: TeamRequest,
    proposal: Proposal,
    queue: Queue,
    op: Operation | None,
    context: dict[str, Any],
) -> HttpResponse:
    """The op's screen, or without one the proposal's: as a page, or as the part that htmx swaps."""
    available = list(datasets.datasets(request.actor))
    evidence = op.evidence if op else proposal.evidence
    measured_on = evidence.assumed.dataset if evidence else None
    name, key = ("op", op.pk) if op else ("review", proposal.pk)
    address = reverse(name, args=[request.team.slug, key])
    context |= {
        "proposal": proposal,
        "queue": queue,
        "address": address,
        "datasets": available,
        "dataset": jobs.likely_dataset(proposal.playbook, available, measured_on),
        "undoable": accepted.undoable(request.actor, proposal),
    }
    if not request.htmx:
        return render(request, "review/page.html", context)
    return push_url(render(request, "review/_swap.html", context), address)


def verify_start(request: TeamRequest, op: Operation, ids: Sequence[int], dataset: Dataset) -> Job:
    """Verify those ops as one change, in no fewer runs than the evidence of `op` took."""
    runs = len(op.evidence.after.train.runs) if op.evidence and op.evidence.after else 0
    return job_start(
        actor=request.actor,
        playbook=op.proposal.playbook,
        dataset=dataset,
        kind=VerifyKind.name,
        options={"ops": ids, "runs_per_task": max(runs, 1)},
    )


def still_verifying(request: TeamRequest, job: Job) -> HttpResponse:
    """The answer to a screen's poll while its Verify job goes on."""
    context = {"verify_job": job, "address": request.path, "has_no_worker": has_no_worker(job)}
    return render(request, "review/_verifying.html", context)
