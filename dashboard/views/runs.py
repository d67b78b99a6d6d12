"""The runs that apps have reported: listing and importing them, and acting on a selection."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.filters import RunFilterForm
from dashboard.forms.traffic import TraceFileForm
from dashboard.views.common import number, page_of, posted
from playbooks.content.selectors import feedback, playbooks
from playbooks.domain.errors import Conflict
from playbooks.domain.job_options import MOST_RUNS
from playbooks.domain.roles import Ability
from playbooks.domain.text import clip, counted, one_line
from playbooks.formats.run_content import answer_of, gist_of
from playbooks.jobs.kinds.learn_from_runs import LearnFromRunsKind
from playbooks.jobs.lifecycle import job_start
from playbooks.models import Run
from playbooks.programs import selectors as program_selectors
from playbooks.traffic.imports import runs_import
from playbooks.traffic.queue import runs_enqueue
from playbooks.traffic.selectors import live_items, runs
from playbooks.traffic.selectors.run_lists import PAGE_SIZE, RunFilters, run_page

SHOWN_CHARS = 200


@team_page(get=Ability.READ)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    """List the runs. A page that a filter leaves short asks for more, saying how many it `has`."""
    playbook, form = playbooks.playbook(request.actor, slug), RunFilterForm(request.GET)
    signature_id = number(request.GET, "signature")
    filters = RunFilters(
        **{name: form.given[name] for name in ("q", "show", "unit") if name in form.given},
        revision=form.cleaned_data.get("revision"),
        signature=live_items.signature(playbook, signature_id) if signature_id else None,
        worst_first="order" in form.given,
    )
    has = min(number(request.GET, "has") or 0, PAGE_SIZE - 1) if request.htmx else 0
    page = run_page(playbook, filters, request.GET.get("after", ""), PAGE_SIZE - has)
    context = {
        "playbook": playbook,
        "form": form,
        "filters": filters,
        "is_filtered": filters != RunFilters() or "after" in request.GET,
        "rows": [_row(run) for run in page.runs],
        "after": page.after,
        "has": has + len(page.runs),
        "is_full": has + len(page.runs) == PAGE_SIZE,
        "run_days": settings.RUN_DAYS,
        "teacher": program_selectors.program(playbook).config.teacher,
    }
    return render(request, "runs/_rows.html" if request.htmx else "runs/list.html", context)


def _row(run: Run) -> tuple[Run, str, str]:
    texts = gist_of(run.input), answer_of(run.output)
    given, output = (one_line(clip(text, SHOWN_CHARS)) for text in texts)
    return run, given, output


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str, run_id: int) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    run = runs.run(playbook, run_id)
    context = {
        "playbook": playbook,
        "run": run,
        "output": answer_of(run.output),
        "used": runs.bullets_used(run),
        "scores": playbook.scores.filter(run_key=run.key).order_by("-at", "-pk")[:20],
        "labeling": playbook.queue.filter(run=run).exclude(example_in="").first(),
        "page": page_of(request, feedback.on_run(run)),
    }
    return render(request, "runs/page.html", context)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def import_file(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = TraceFileForm(posted(request), request.FILES or None)
    context: dict[str, Any] = {"playbook": playbook, "form": form}
    if form.is_valid():
        with form.showing_refusals():
            data = form.cleaned_data["file"].read()
            context["imported"] = runs_import(
                actor=request.actor, playbook=playbook, data=data, choices=form.choices
            )
            context["form"] = TraceFileForm()
    return render(request, "runs/import.html", context)


@team_page(post=Ability.EDIT)
def learn(request: TeamRequest, slug: str) -> HttpResponse:
    job = job_start(
        actor=request.actor,
        playbook=playbooks.playbook(request.actor, slug),
        dataset=None,
        kind=LearnFromRunsKind.name,
        options={"runs": _selected(request)},
    )
    return go(request, "job", job.pk)


@team_page(post=Ability.EDIT)
def label(request: TeamRequest, slug: str) -> HttpResponse:
    playbook, ids = playbooks.playbook(request.actor, slug), _selected(request)
    count = runs_enqueue(actor=request.actor, playbook=playbook, run_ids=ids)
    left = (
        f" Left out for having a label or no input: {len(ids) - count}." if count < len(ids) else ""
    )
    messages.success(request, f"Put {counted(count, 'run')} first in the queue.{left}")
    return go(request, "labeling", slug)


def _selected(request: TeamRequest) -> list[int]:
    ids = {int(text[:18]) for text in request.POST.getlist("runs") if text.isdecimal()}
    if not 0 < len(ids) <= MOST_RUNS:
        raise Conflict(f"Select from 1 to {MOST_RUNS} runs first.")
    return sorted(ids)
