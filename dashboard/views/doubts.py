"""Correcting or keeping a doubted label, from its job's page or its dataset's."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.answers import MOST_ANSWERS_LISTED
from dashboard.views.common import go_back
from playbooks.datasets.doubts import doubt_correct, doubt_keep
from playbooks.datasets.selectors import doubts
from playbooks.datasets.selectors.doubts import Doubt
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.roles import Ability
from playbooks.models import Dataset, Job


def job_doubts(job: Job) -> dict[str, Any]:
    """What `datasets/_doubts.html` needs on a job's page."""
    found = doubts.of_job(job)
    return _context(found, found[0].latest, job) if found else {}


def dataset_doubts(latest: Dataset) -> dict[str, Any]:
    """What `datasets/_doubts.html` needs on a dataset's page."""
    return _context([doubt for doubt in doubts.of_dataset(latest) if doubt.is_open], latest)


@team_page(post=Ability.EDIT)
def correct(request: TeamRequest, doubt_id: int) -> HttpResponse:
    expected = request.POST.get("expected", "")
    return _decide(
        request,
        doubt_id,
        lambda doubt: doubt_correct(actor=request.actor, doubt=doubt, expected=expected),
    )


@team_page(post=Ability.EDIT)
def keep(request: TeamRequest, doubt_id: int) -> HttpResponse:
    return _decide(request, doubt_id, lambda doubt: doubt_keep(actor=request.actor, doubt=doubt))


def _decide(request: TeamRequest, doubt_id: int, decide: Callable[[Doubt], Doubt]) -> HttpResponse:
    """Answer with the doubt's row as it is now, and in it any refusal, beside what was typed."""
    refusal = {}
    try:
        doubt = decide(doubts.doubt(request.actor, doubt_id))
    except (Conflict, Invalid) as error:
        doubt = doubts.doubt(request.actor, doubt_id)
        refusal = {"error": str(error), "typed": request.POST.get("expected", "")}
    if not (request.htmx or refusal):
        messages.success(request, f"The label of line {doubt.example.line} is {doubt.status}.")
        return go_back(request, "dataset", doubt.latest.slug)
    context = _context([doubt], doubt.latest) | refusal | {"doubt": doubt, "is_answer": True}
    if not request.htmx:
        return render(request, "datasets/doubt.html", context)
    response = render(request, "datasets/_doubt_decided.html", context)
    return trigger_client_event(response, "doubt-decided")


def _context(found: list[Doubt], latest: Dataset, job: Job | None = None) -> dict[str, Any]:
    return {
        "doubts": found,
        "label_choices": latest.labels if len(latest.labels) <= MOST_ANSWERS_LISTED else [],
        "job_to_repeat": doubts.job_to_repeat(latest, job),
    }
