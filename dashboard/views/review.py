"""The review screen: one op at a time, with the proposal's queue beside it."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import reswap, retarget

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.bullets import BulletTextForm, RedoForm
from dashboard.forms.versions import posted_version, shown_decision, shown_version, shown_versions
from dashboard.views import proposals
from dashboard.views.review_screens import screen, still_verifying, verify_start
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Conflict, DeskError, Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.jobs.selectors import jobs
from playbooks.models import Operation, Proposal
from playbooks.review.decisions import (
    op_accept,
    op_comment,
    op_redo,
    op_reject,
    op_reword,
    ops_decide,
    ops_undo,
)
from playbooks.review.selectors import accepted, operations, review
from playbooks.serving import search
from playbooks.traffic.selectors import live_items


@team_page(get=Ability.READ)
def show(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    if "while" in request.GET and (job := jobs.latest_verify(op)) and job.is_active:
        return still_verifying(request, job)
    if "while" in request.GET:  # the poll has found its job ended
        return reswap(retarget(_screen(request, op), "#review"), "outerHTML")
    editing = "edit" in request.GET and request.actor.can(Ability.REVIEW)
    form = (
        BulletTextForm(initial={"content": op.edited_content or op.undone_edit or op.content})
        if editing
        else None
    )
    return _screen(request, op, form=form)


@team_page(post=Ability.REVIEW)
def accept(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    version = shown_version(request.POST)
    if "content" not in request.POST:
        try:
            op_accept(actor=request.actor, op=op, version=version)
        except Conflict as error:
            return _refused(request, op, error)
        return _decided(request, op, "Accepted.")
    form = BulletTextForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            op_accept(actor=request.actor, op=op, version=version, **form.cleaned_data)
            return _decided(request, op, "Accepted with your edit.")
    return _screen(request, operations.operation(request.actor, op_id), form=form)


@team_page(post=Ability.REVIEW)
def reject(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    version, reason = shown_version(request.POST), request.POST.get("reason", "")
    try:
        op_reject(actor=request.actor, op=op, version=version, reason=reason)
    except Conflict as error:
        return _refused(request, op, error, reason=reason)
    return _decided(request, op, "Rejected.")


@team_page(post=Ability.REVIEW)
def redo(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    form = RedoForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            version = shown_version(request.POST)
            op_redo(actor=request.actor, op=op, version=version, **form.cleaned_data)
            messages.success(request, "Redone on the current text. It waits for a decision again.")
            return go(request, "op", op_id)
    if isinstance(form.refusal, Conflict):  # the screen shows the newest text, so it may be retried
        retry = request.POST.copy()
        retry["revision"] = str(op.proposal.playbook.revision)
        op = operations.operation(request.actor, op_id)
        return _screen(request, op, redo=RedoForm(retry), errors=[str(form.refusal)])
    return _screen(request, op, redo=form)


@team_page(post=Ability.EDIT)
def verify(request: TeamRequest, op_id: int) -> HttpResponse:
    """Start verifying the ticked ops, or this one with the text in its editor."""
    op = operations.operation(request.actor, op_id)
    playbook, available = op.proposal.playbook, list(datasets.datasets(request.actor))
    dataset = jobs.likely_dataset(playbook, available, request.POST.get("dataset"))
    form = BulletTextForm(request.POST) if "content" in request.POST else None
    if dataset is None:
        return _screen(request, op, form=form, errors=["Upload examples first."])
    if form and form.is_valid():
        with form.showing_refusals():
            version = shown_version(request.POST)
            op = op_reword(actor=request.actor, op=op, version=version, **form.cleaned_data)
    if form and form.errors:
        return _screen(request, op, form=form)
    ids = list(shown_versions(request.POST.getlist("ops"))) or [op.pk]
    try:
        job = verify_start(request, op, ids, dataset)
    except (Conflict, Invalid) as error:
        return _refused(request, op, error)
    return go(request, "op", min(job.options.ops) if op.pk not in job.options.ops else op.pk)


@team_page(post=Ability.EDIT)
def comment(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    op_comment(actor=request.actor, op=op, text=request.POST.get("text", ""))
    if not request.htmx:
        return go(request, "op", op_id)
    return render(request, "review/_comments.html", {"op": op})


@team_page(post=Ability.REVIEW)
def decide_selected(request: TeamRequest, proposal_id: int) -> HttpResponse:
    proposal = operations.proposal(request.actor, proposal_id)
    decision = request.POST.get("decision")
    if decision not in ("accept", "reject"):
        raise Invalid("Say whether to accept or reject the selected ops.")
    ticked = shown_versions(request.POST.getlist("ops"))
    places = {op: place for place, op in enumerate(review.queue(request.actor, proposal).ops, 1)}
    chosen = [op for op in places if op.pk in ticked]
    refused = ops_decide(
        actor=request.actor,
        ops=chosen,
        accept=decision == "accept",
        versions=ticked,
        reason=request.POST.get("reason", ""),
    )
    if done := len(chosen) - len(refused):
        messages.success(request, f"{decision.capitalize()}ed {counted(done, 'change')}.")
    errors = [f"Number {places[op]} was left as it is. {why}" for op, why in refused.items()]
    return _advance(request, proposal, errors=errors if chosen else ["Select some changes first."])


@team_page(post=Ability.REVIEW)
def undo(request: TeamRequest, op_id: int) -> HttpResponse:
    return _undo(request, [operations.operation(request.actor, op_id)])


@team_page(post=Ability.REVIEW)
def undo_latest(request: TeamRequest, proposal_id: int) -> HttpResponse:
    proposal = operations.proposal(request.actor, proposal_id)
    if not (ops := accepted.still_accepted(request.actor, shown_decision(request.POST))):
        return _advance(request, proposal, errors=[accepted.NO_LONGER_STANDS])
    return _undo(request, ops)


def _undo(request: TeamRequest, ops: list[Operation]) -> HttpResponse:
    try:
        ops_undo(actor=request.actor, ops=ops, version=posted_version(request.POST))
    except Conflict as error:
        return _refused(request, ops[0], error)
    messages.success(request, f"Undone. {counted(len(ops), 'change')} back in the queue.")
    if len(ops) > 1 and "whole" in request.POST:
        return go(request, "review", ops[0].proposal_id)
    return go(request, "op", ops[0].pk)


def _decided(request: TeamRequest, op: Operation, message: str) -> HttpResponse:
    messages.success(request, f"{message} Press U to undo.")
    return _advance(request, op.proposal, after=op.position)


def _refused(request: TeamRequest, op: Operation, error: DeskError, **context: Any) -> HttpResponse:
    """Show the op again with the error, as a 200, since htmx does not swap a 4xx."""
    op = operations.operation(request.actor, op.pk)
    return _screen(request, op, errors=[str(error)], **context)


def _advance(
    request: TeamRequest, proposal: Proposal, *, after: int = 0, errors: list[str] | None = None
) -> HttpResponse:
    waiting = operations.next_pending(request.actor, proposal, after=after)
    if errors and waiting:
        return _screen(request, waiting, errors=errors)
    if errors:
        return proposals.overview(request, proposal, errors=errors)
    return go(request, "op", waiting.pk) if waiting else go(request, "review", proposal.pk)


def _screen(request: TeamRequest, op: Operation, **context: Any) -> HttpResponse:
    queue = review.queue(request.actor, op.proposal)
    card = review.card(request.actor, op, queue)
    if not card.can_edit and context.get("form") and not context["form"].is_bound:
        context["form"] = None
    playbook = playbooks.playbook(request.actor, op.proposal.playbook.slug)
    if card.redo_as and "redo" not in context:
        context["redo"] = RedoForm(
            initial={"content": card.redo_text, "revision": playbook.revision}
        )
    if card.can_accept and op.content:
        ignoring = [bullet.id for bullet in card.targets]
        context["neighbours"] = search.neighbours_of(playbook, op.final_content, ignoring=ignoring)
    context |= {
        "playbook": playbook,
        "card": card,
        "support": live_items.support(op),
        "verify_job": jobs.latest_verify(op),
    }
    return screen(request, op.proposal, queue, op, context)
