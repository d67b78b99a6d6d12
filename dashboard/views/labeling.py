"""The labeling queue, and how a judge compares with its labels."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.answers import offered_labels
from dashboard.views.common import posted
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.answer_controls import answer_from, controls_for
from playbooks.domain.answers import as_json
from playbooks.domain.errors import Conflict, Invalid, NotFound
from playbooks.domain.fitting import UnusualAnswer
from playbooks.domain.roles import Ability
from playbooks.formats.run_content import gist_of
from playbooks.jobs.kinds.check_judge import CheckJudgeKind, is_judged
from playbooks.jobs.lifecycle import job_start
from playbooks.models import Playbook, QueueItem
from playbooks.programs import selectors as program_selectors
from playbooks.traffic import labeling, queue
from playbooks.traffic.selectors import queue_items
from playbooks.traffic.selectors.agreement import score_agreement
from playbooks.traffic.selectors.queue_items import Destination, QueueCard

LABELS_WITH_KEYS = 9


@team_page(get=Ability.LABEL, post=Ability.LABEL)
def page(request: TeamRequest, slug: str) -> HttpResponse:
    """The item that this person holds. Posting brings back those that they have skipped."""
    playbook = playbooks.playbook(request.actor, slug)
    if posted(request) is not None:
        queue.skips_forget(actor=request.actor, playbook=playbook)
        return go(request, "labeling", slug)
    return _page(request, playbook)


@team_page(post=Ability.LABEL)
def decide(request: TeamRequest, slug: str, item_id: int) -> HttpResponse:
    playbook, action = playbooks.playbook(request.actor, slug), request.POST.get("action")
    item, answer = queue_items.item(playbook, item_id), None
    try:
        if action == "skip":
            labeling.item_skip(actor=request.actor, item=item)
        elif action == "undo":
            labeling.item_undo(actor=request.actor, item=item)
        else:
            answer = None if action == "right" else _typed_answer(request, item)
            is_meant = action == "meant"
            labeling.item_answer(actor=request.actor, item=item, answer=answer, is_meant=is_meant)
    except (Conflict, NotFound) as error:
        return _page(request, playbook, errors=[f"Nothing was saved. {error}"])
    except Invalid as error:
        return _page(request, playbook, refused=item, error=error, answer=answer)
    return go(request, "labeling", slug)


@team_page(post=Ability.EDIT)
def set_dataset(request: TeamRequest, slug: str) -> HttpResponse:
    playbook, name = playbooks.playbook(request.actor, slug), request.POST.get("name", "").strip()
    try:
        labeling.destination_set(actor=request.actor, playbook=playbook, slug=name)
    except Invalid as error:
        return _page(request, playbook, errors=[str(error)])
    messages.success(request, f"Answers now go to {name}.")
    return go(request, "labeling", slug)


@team_page(get=Ability.READ, post=Ability.EDIT)
def judge(request: TeamRequest, slug: str) -> HttpResponse:
    playbook, kind = playbooks.playbook(request.actor, slug), CheckJudgeKind()
    context: dict[str, Any] = {"playbook": playbook}
    if posted(request) is not None:
        try:
            job = job_start(actor=request.actor, playbook=playbook, dataset=None, kind=kind.name)
            return go(request, "job", job.pk)
        except Invalid as error:
            context["errors"] = [str(error)]
    config = program_selectors.program(playbook).config
    context |= {"scores": score_agreement(playbook), "judge": is_judged(config) and config.judge}
    if last := playbook.jobs.filter(kind=kind.name).order_by("pk").last():
        is_outdated = (last.config.judge, last.config.metric_options) != (
            config.judge,
            config.metric_options,
        )
        context |= kind.page_context(last) | {"job": last, "is_outdated": is_outdated}
    return render(request, "labeling/judge.html", context)


def _typed_answer(request: TeamRequest, item: QueueItem) -> str:
    if "expected" in request.POST or not (item.run_id or item.doubt_id):
        return request.POST.get("expected", "")
    card = queue_items.card(request.actor, item)
    others = _others(card, queue_items.destination(request.actor, item.playbook))
    typed = {name: request.POST.get(name, "") for name in request.POST}
    return answer_from(card.output, controls_for(card.output, others), typed)


def _others(card: QueueCard, where: Destination) -> list[str]:
    return [] if card.doubt else where.answers


def _page(
    request: TeamRequest,
    playbook: Playbook,
    *,
    errors: list[str] | None = None,
    refused: QueueItem | None = None,
    error: Invalid | None = None,
    answer: str | None = None,
) -> HttpResponse:
    """Show the next item, with a `refused` answer if that item is still this person's."""
    actor = request.actor
    taken = (
        queue.Taken(None)
        if playbook.archived_at
        else queue.item_take(actor=actor, playbook=playbook)
    )
    where, latest = queue_items.destination(actor, playbook), queue_items.latest_by(actor, playbook)
    context: dict[str, Any] = {
        "playbook": playbook,
        "errors": errors
        or ([f"Nothing was saved. {error}"] if error and refused != taken.item else []),
        "where": where,
        "progress": queue_items.progress(where),
        "answered": queue_items.answered(playbook).filter(decided_by_key=actor.key).count(),
        "has_more": taken.has_more,
        "latest": latest,
        "latest_input": gist_of(queue_items.card(actor, latest).input) if latest else "",
        "datasets": datasets.datasets(actor).values_list("slug", flat=True),
    }
    if taken.item is None:
        context["skipped"] = queue_items.skipped(actor, playbook).count()
        context["has_runs"] = playbook.runs.exists()
        return render(request, "labeling/page.html", context)
    card, typed = queue_items.card(actor, taken.item), request.POST if refused == taken.item else {}
    labels = offered_labels(card.doubt.latest.labels if card.doubt else where.labels)
    as_text = "text" in request.GET or "expected" in typed
    controls = [] if as_text else controls_for(card.output, _others(card, where))
    context |= {
        "card": card,
        "labels": [] if controls else labels,
        "controls_show_it": bool(controls) and not typed and as_json(card.output) is not None,
        "has_keys": len(labels) <= LABELS_WITH_KEYS,
        "controls": [(control, typed.get(control.name, control.text)) for control in controls],
        "typed": typed.get("expected", card.output),
        "error": error if typed else None,
        "unusual": (answer or card.output) if typed and isinstance(error, UnusualAnswer) else "",
    }
    return render(request, "labeling/page.html", context)
