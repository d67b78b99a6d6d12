"""The review screen: one op at a time, with the proposal's queue beside it."""

from typing import Any

from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import push_url, reswap, retarget

from dashboard.access import TeamRequest, go, team_page
from dashboard.forms.bullets import BulletTextForm, RedoForm
from dashboard.views.common import page_of
from playbooks.domain.errors import Conflict, DeskError, Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.models import Operation, Proposal
from playbooks.selectors import datasets, jobs, live_items, operations, playbooks, review
from playbooks.services.reviewing.review import (
    op_accept,
    op_comment,
    op_redo,
    op_reject,
    op_reword,
    ops_decide,
    ops_undo,
)
from playbooks.services.running.job_upkeep import has_no_worker
from playbooks.services.running.jobs import job_start
from playbooks.services.running.kinds.verify import VerifyKind
from playbooks.services.search import meaning


@team_page(get=Ability.READ)
def proposals(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    rows = (
        operations.proposals(request.actor)
        .filter(playbook=playbook)
        .order_by(F("waiting").desc(), "-pk")
    )
    context = {"playbook": playbook, "page": page_of(request, rows)}
    return render(request, "review/proposals.html", context)


@team_page(get=Ability.READ)
def resume(request: TeamRequest, proposal_id: int) -> HttpResponse:
    """The first op that waits, or the summary when none does."""
    return _advance(request, operations.proposal(request.actor, proposal_id))


@team_page(get=Ability.READ)
def show(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    if "while" in request.GET and (job := jobs.latest_verify(op)) and job.is_active:
        context = {"verify_job": job, "op": op, "has_no_worker": has_no_worker(job)}
        return render(request, "review/_verifying.html", context)
    if "while" in request.GET:  # the poll has found its job ended
        return reswap(retarget(_screen(request, op.proposal, op), "#review"), "outerHTML")
    editing = "edit" in request.GET and request.actor.can(Ability.REVIEW)
    form = (
        BulletTextForm(initial={"content": op.edited_content or op.undone_edit or op.content})
        if editing
        else None
    )
    return _screen(request, op.proposal, op, form=form)


@team_page(post=Ability.REVIEW)
def accept(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    if "content" not in request.POST:
        try:
            op_accept(actor=request.actor, op=op)
        except Conflict as error:
            return _refused(request, op, error)
        return _decided(request, op, "Accepted.")
    form = BulletTextForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            op_accept(actor=request.actor, op=op, **form.cleaned_data)
            return _decided(request, op, "Accepted with your edit.")
    return _screen(request, op.proposal, operations.operation(request.actor, op_id), form=form)


@team_page(post=Ability.REVIEW)
def reject(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    try:
        op_reject(actor=request.actor, op=op, reason=request.POST.get("reason", ""))
    except Conflict as error:
        return _refused(request, op, error)
    return _decided(request, op, "Rejected.")


@team_page(post=Ability.REVIEW)
def redo(request: TeamRequest, op_id: int) -> HttpResponse:
    op = operations.operation(request.actor, op_id)
    form = RedoForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            op_redo(actor=request.actor, op=op, **form.cleaned_data)
            messages.success(request, "Redone on the current text. It waits for a decision again.")
            return go(request, "op", op_id)
    if isinstance(form.refusal, Conflict):  # the screen shows the newest text, so it may be retried
        retry = request.POST.copy()
        retry["revision"] = str(op.proposal.playbook.revision)
        return _screen(request, op.proposal, op, redo=RedoForm(retry), errors=[str(form.refusal)])
    return _screen(request, op.proposal, op, redo=form)


@team_page(post=Ability.EDIT)
def verify(request: TeamRequest, op_id: int) -> HttpResponse:
    """This op, with the text in the editor if one is open; or the ops that are ticked."""
    op = operations.operation(request.actor, op_id)
    playbook, available = op.proposal.playbook, list(datasets.datasets(request.actor))
    dataset = jobs.likely_dataset(playbook, available, request.POST.get("dataset"))
    form = BulletTextForm(request.POST) if "content" in request.POST else None
    if dataset is None:
        return _screen(request, op.proposal, op, form=form, errors=["Upload examples first."])
    if form and form.is_valid():
        with form.showing_refusals():
            op = op_reword(actor=request.actor, op=op, **form.cleaned_data)
    if form and form.errors:
        return _screen(request, op.proposal, op, form=form)
    options = {
        "ops": request.POST.getlist("ops") or [str(op.pk)],
        "runs_per_task": _runs_behind(op),
    }
    try:
        job = job_start(
            actor=request.actor,
            playbook=playbook,
            dataset=dataset,
            kind=VerifyKind.name,
            options=options,
        )
    except (Conflict, Invalid) as error:
        return _refused(request, op, error)
    return go(request, "op", min(job.options.ops) if op.pk not in job.options.ops else op.pk)


def _runs_behind(op: Operation) -> int:
    """New evidence should be no thinner than what it replaces."""
    return max(len(op.evidence.after.train.runs), 1) if op.evidence and op.evidence.after else 1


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
    ticked = set(request.POST.getlist("ops"))
    places = {op: place for place, op in enumerate(review.queue(request.actor, proposal).ops, 1)}
    chosen = [op for op in places if str(op.pk) in ticked]
    refused = ops_decide(actor=request.actor, ops=chosen, accept=decision == "accept")
    if done := len(chosen) - len(refused):
        messages.success(request, f"{decision.capitalize()}ed {counted(done, 'op')}.")
    errors = [f"Number {places[op]} was left as it is. {why}" for op, why in refused.items()]
    return _advance(request, proposal, errors=errors if chosen else ["Select some ops first."])


@team_page(post=Ability.REVIEW)
def undo(request: TeamRequest, op_id: int) -> HttpResponse:
    return _undo(request, [operations.operation(request.actor, op_id)])


@team_page(post=Ability.REVIEW)
def undo_latest(request: TeamRequest, proposal_id: int) -> HttpResponse:
    proposal = operations.proposal(request.actor, proposal_id)
    if ops := operations.latest_decision(request.actor, proposal):
        return _undo(request, ops)
    return _advance(request, proposal, errors=["You have no decision here to undo."])


def _undo(request: TeamRequest, ops: list[Operation]) -> HttpResponse:
    try:
        ops_undo(actor=request.actor, ops=ops)
    except Conflict as error:
        return _refused(request, ops[0], error)
    messages.success(request, f"Undone. {counted(len(ops), 'op')} back in the queue.")
    return go(request, "op", ops[0].pk)


def _decided(request: TeamRequest, op: Operation, message: str) -> HttpResponse:
    messages.success(request, f"{message} Press U to undo.")
    return _advance(request, op.proposal, after=op.position)


def _refused(request: TeamRequest, op: Operation, error: DeskError) -> HttpResponse:
    """Answered with 200, since htmx does not swap a 4xx."""
    op = operations.operation(request.actor, op.pk)
    return _screen(request, op.proposal, op, errors=[str(error)])


def _advance(
    request: TeamRequest, proposal: Proposal, *, after: int = 0, errors: list[str] | None = None
) -> HttpResponse:
    waiting = operations.next_pending(request.actor, proposal, after=after)
    if errors or (waiting is None and request.method != "POST"):
        return _screen(request, proposal, waiting, errors=errors)
    return go(request, "op", waiting.pk) if waiting else go(request, "review", proposal.pk)


def _screen(
    request: TeamRequest, proposal: Proposal, op: Operation | None, **context: Any
) -> HttpResponse:
    queue = review.queue(request.actor, proposal)
    card = op and review.card(request.actor, op, queue)
    if card and not card.can_edit and context.get("form") and not context["form"].is_bound:
        context["form"] = None
    playbook = playbooks.playbook(request.actor, proposal.playbook.slug)
    if card and card.redo_as and "redo" not in context:
        context["redo"] = RedoForm(
            initial={"content": card.redo_text, "revision": playbook.revision}
        )
    if card and card.can_accept and card.op.content:
        ignoring = [bullet.id for bullet in card.targets]
        context["neighbours"] = meaning.neighbours_of(
            playbook, card.op.final_content, ignoring=ignoring
        )
    if op:
        available = list(datasets.datasets(request.actor))
        measured_on = op.evidence.assumed.dataset if op.evidence else None
        context |= {
            "support": live_items.support(op),
            "datasets": available,
            "dataset": jobs.likely_dataset(playbook, available, measured_on),
            "verify_job": jobs.latest_verify(op),
        }
    context |= {
        "playbook": playbook,
        "proposal": proposal,
        "queue": queue,
        "card": card,
        "can_undo": any(other.decided_by_key == request.actor.key for other in queue.ops),
        "next_proposal": None if op else operations.proposals_waiting(request.actor).first(),
    }
    if not request.htmx:
        return render(request, "review/page.html", context)
    name, key = ("op", op.pk) if op else ("review", proposal.pk)
    address = reverse(name, args=[request.team.slug, key])
    return push_url(render(request, "review/_swap.html", context), address)
