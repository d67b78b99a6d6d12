"""One list of all that waits for review in the team."""

from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.filters import InboxFilterForm
from dashboard.forms.versions import shown_decision, shown_versions
from dashboard.views.common import go_back, page_of, page_size
from playbooks.content.selectors import content, playbooks
from playbooks.domain.errors import Conflict, Forbidden, Invalid
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.models import Operation
from playbooks.review import decisions
from playbooks.review.selectors import accepted, inbox, operations
from playbooks.serving import search

PAGE_SIZE = 50


@team_page(get=Ability.READ, post=Ability.REVIEW)
def index(request: TeamRequest) -> HttpResponse:
    errors = _decide(request) if request.method == "POST" else None
    if errors == []:
        return go_back(request, "inbox")
    active = playbooks.playbooks(request.actor).filter(archived_at=None)
    form = InboxFilterForm(request.GET, playbook=active.values_list("slug", flat=True))
    waiting = inbox.waiting(request.actor, inbox.InboxFilters(**form.given))
    ops = operations.without_cases(waiting, most=inbox.MOST)
    size = page_size(request, PAGE_SIZE, most=inbox.MOST)
    page = page_of(request, _grouped(ops), size)
    shown = inbox.by_playbook([op for group in page for op in group])
    last = accepted.undoable(request.actor)
    context = {
        "form": form,
        "count": len(ops) if len(ops) < inbox.MOST else waiting.count(),
        "listed": len(ops),
        "page": page,
        "groups": [[inbox.row(op) for op in group] for group in page],
        "last": last,
        "last_playbooks": sorted({op.proposal.playbook.name for op in last}),
        "most_listed": inbox.MOST,
        "stale": {
            pk for own in shown for pk in operations.stale_ids(own[0].proposal.playbook, own)
        },
        "imports": inbox.imports_waiting(request.actor),
        "instruction_edits": content.edits_waiting(request.actor),
        "errors": errors,
    }
    return render(request, "inbox/page.html", context)


def _grouped(ops: list[Operation]) -> list[list[Operation]]:
    """Paraphrases together, at the place of the strongest of them."""
    adds = inbox.by_playbook([op for op in ops if op.type == OpType.ADD])
    groups = [group for own in adds for group in search.paraphrases(own)]
    groups += [[op] for op in ops if op.type != OpType.ADD]
    place = {op.pk: index for index, op in enumerate(ops)}
    return sorted(groups, key=lambda group: place[group[0].pk])


def _decide(request: TeamRequest) -> list[str]:
    """Carry out the posted decision, and return why any op could not be decided."""
    actor, decision = request.actor, request.POST.get("decision", "")
    ticked = shown_versions(request.POST.getlist("ops"))
    group = shown_versions(request.POST.get("choose", "").split())  # the one to keep comes first
    ops = _named(request, ticked)
    try:
        if choice := _named(request, list(group)[:1]):
            over = _named(request, list(group)[1:])
            decisions.op_choose(actor=actor, op=choice[0], over=over, versions=group)
            messages.success(
                request, f"Accepted one, and rejected {counted(len(over), 'paraphrase')}."
            )
            return []
        if decision == "undo":
            version = shown_decision(request.POST)
            if not (last := accepted.still_accepted(actor, version)):
                return [accepted.NO_LONGER_STANDS]
            decisions.ops_undo(actor=actor, ops=last, version=str(version))
            messages.success(request, f"Undone. {counted(len(last), 'change')} back in the inbox.")
            return []
    except (Conflict, Forbidden, Invalid) as error:
        return [str(error)]
    if decision not in ("accept", "reject") or not ops:
        return ["Select some changes first."]
    reason = request.POST.get("reason", "")
    refused = decisions.ops_decide(
        actor=actor, ops=ops, accept=decision == "accept", versions=ticked, reason=reason
    )
    if done := len(ops) - len(refused):
        messages.success(request, f"{decision.capitalize()}ed {counted(done, 'change')}.")
    return [f"Change {op.pk} was left as it is. {why}" for op, why in refused.items()]


def _named(request: TeamRequest, ids: Iterable[int]) -> list[Operation]:
    """Return these ops in the order of proposal, which their evidence assumed."""
    return list(operations.operations(request.actor).filter(pk__in=list(ids)))
