"""A playbook's proposals, and each as a whole: its result, one diff, and Accept all."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import reswap, retarget

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.versions import shown_versions
from dashboard.views.common import page_of
from dashboard.views.review_screens import screen, still_verifying, verify_start
from playbooks.content.selectors import content, playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Conflict, Forbidden, Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.jobs.selectors import jobs
from playbooks.models import Proposal
from playbooks.review.decisions import proposal_accept
from playbooks.review.selectors import operations, review
from playbooks.review.selectors.accepted import reach
from playbooks.review.selectors.proposal_diff import proposal_diff
from playbooks.review.selectors.proposal_result import joint_checks, whole_result


@team_page(get=Ability.READ)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    rows = (
        operations.proposals(request.actor)
        .filter(playbook=playbook)
        .order_by(F("waiting").desc(), "-pk")
    )
    edits = content.edits_waiting(request.actor).filter(playbook=playbook)
    context = {"playbook": playbook, "page": page_of(request, rows), "instruction_edits": edits}
    return render(request, "review/proposals.html", context)


@team_page(get=Ability.READ)
def show(request: TeamRequest, proposal_id: int) -> HttpResponse:
    proposal = operations.proposal(request.actor, proposal_id)
    if "while" not in request.GET:
        return overview(request, proposal)
    if (job := jobs.latest_verify_in(proposal)) and job.is_active:
        return still_verifying(request, job)
    return reswap(retarget(overview(request, proposal), "#review"), "outerHTML")


@team_page(post=Ability.REVIEW)
def accept_all(request: TeamRequest, proposal_id: int) -> HttpResponse:
    proposal = operations.proposal(request.actor, proposal_id)
    seen = shown_versions(request.POST.getlist("ops"))
    try:
        accepted = proposal_accept(actor=request.actor, proposal=proposal, versions=seen)
    except (Conflict, Forbidden, Invalid) as error:
        return overview(request, proposal, seen=seen, errors=[str(error)])
    messages.success(request, f"Accepted {counted(len(accepted), 'change')}. Press U to undo.")
    return go(request, "review", proposal.pk)


@team_page(post=Ability.EDIT)
def verify(request: TeamRequest, proposal_id: int) -> HttpResponse:
    """Verify as one change the proposal's accepted ops, or those that wait."""
    proposal = operations.proposal(request.actor, proposal_id)
    queue = review.queue(request.actor, proposal)
    ops = queue.accepted if request.POST.get("which") == "accepted" else queue.pending
    available = list(datasets.datasets(request.actor))
    dataset = jobs.likely_dataset(proposal.playbook, available, request.POST.get("dataset"))
    if dataset is None or not ops:
        error = "There are no such changes any more." if dataset else "Upload examples first."
        return overview(request, proposal, errors=[error])
    try:
        verify_start(request, ops[0], [op.pk for op in ops], dataset)
    except (Conflict, Invalid) as error:
        return overview(request, proposal, errors=[str(error)])
    return go(request, "review", proposal.pk)


def overview(
    request: TeamRequest,
    proposal: Proposal,
    *,
    seen: Mapping[int, int] | None = None,
    errors: list[str] | None = None,
) -> HttpResponse:
    """The proposal's screen. `seen` holds the versions that a refused Accept all carried."""
    queue = review.queue(request.actor, proposal)
    changed = {} if seen is None else operations.changed_since(queue.ops, seen)
    others = operations.proposals_waiting(request.actor)
    context: dict[str, Any] = {
        "playbook": playbooks.playbook(request.actor, proposal.playbook.slug),
        "whole": whole_result(proposal, queue.ops),
        "joint_checks": joint_checks(queue),
        "diff": proposal_diff(request.actor, proposal.playbook, queue),
        "reach": reach(proposal.playbook, queue.accepted),
        "changed": changed,
        "errors": None if changed else errors,
        "verify_job": jobs.latest_verify_in(proposal),
        "next_proposal": None if queue.pending else others.first(),
    }
    return screen(request, proposal, queue, None, context)
