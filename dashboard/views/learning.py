"""What live traffic has reported, what became of it, and how much of it is learned from."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.answers import offered_labels
from dashboard.forms.learning import LearningForm, LiveExampleForm
from dashboard.views.common import go_back, page_of, posted
from playbooks.content.selectors import feedback, playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.learning import FEWEST_CALLS
from playbooks.domain.roles import Ability
from playbooks.domain.runs import as_text
from playbooks.domain.versions import version_of
from playbooks.models import Playbook, Run, Update
from playbooks.programs import selectors as program_selectors
from playbooks.traffic.live_examples import example_from_live
from playbooks.traffic.selectors import learning, live_items, runs
from playbooks.traffic.selectors.run_lists import SCANNED, failed_without_signals
from playbooks.traffic.updates import learning_set, update_retry

PAGE_SIZE = 25


@team_page(get=Ability.READ)
def failures(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    page = page_of(request, live_items.signatures(playbook), PAGE_SIZE)
    rows, scored_badly = live_items.failures(list(page)), failed_without_signals(playbook).count()
    bad = {"scored_badly": scored_badly, "is_at_least": scored_badly == SCANNED}
    return _page(request, playbook, "failures", page=page, rows=rows, **bad)


@team_page(get=Ability.READ)
def told(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    page = page_of(request, live_items.told(playbook), PAGE_SIZE)
    outcomes = learning.update_outcomes(page)
    return _page(request, playbook, "told", page=page, rows=[(u, outcomes[u.pk]) for u in page])


@team_page(get=Ability.READ)
def comments(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    page = page_of(request, feedback.reports(playbook).exclude(comment=""), PAGE_SIZE)
    keyed = runs.by_key(playbook, [report.run_key for report in page])
    rows = [(report, keyed.get(report.run_key)) for report in page]
    return _page(request, playbook, "comments", page=page, rows=rows)


@team_page(get=Ability.READ, post=Ability.ADMINISTER)
def settings(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    now = learning.settings_of(playbook).model_dump()
    form = LearningForm(posted(request), initial=now, version=version_of(now))
    if form.is_valid():
        with form.showing_refusals():
            learning_set(
                actor=request.actor,
                playbook=playbook,
                changes=form.cleaned_data,
                version=form.version,
            )
            messages.success(request, "Saved.")
            return go(request, "learning-settings", slug)
    return _page(request, playbook, "settings", form=form)


@team_page(post=Ability.EDIT)
def retry(request: TeamRequest, slug: str, update_id: int) -> HttpResponse:
    update = live_items.update(playbooks.playbook(request.actor, slug), update_id)
    update_retry(actor=request.actor, update=update)
    messages.success(request, "A new update has started.")
    return go_back(request, "learning", slug)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def example_of_run(request: TeamRequest, slug: str, run_id: int) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    run = runs.run(playbook, run_id)
    return _example(request, playbook, run, as_text(run.output, indent=2))


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def example_of_update(request: TeamRequest, slug: str, update_id: int) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    update = live_items.update(playbook, update_id)
    return _example(request, playbook, update, update.interaction.output)


def _example(
    request: TeamRequest, playbook: Playbook, item: Run | Update, output: str
) -> HttpResponse:
    """Save a run or an update as an example, or show the whole form with what is wrong."""
    known = {"inputs": item.input_text, "slug": live_items.dataset_for(playbook)}
    form = LiveExampleForm(
        known | request.POST.dict() if request.method == "POST" else None, initial=known
    )
    form.offer_labels(datasets.labels(request.actor, form["slug"].value()))
    if form.is_valid():
        with form.showing_refusals():
            dataset = example_from_live(
                actor=request.actor,
                item=item,
                dataset_slug=form.cleaned_data["slug"],
                input_text=form.cleaned_data["inputs"],
                expected=form.cleaned_data["expected"],
                is_meant=form.is_meant,
            )
            messages.success(request, f"Saved as an example in {dataset}.")
            if "inputs" in request.POST:
                return go(request, "dataset", dataset.slug)
            return go_back(request, "learning", playbook.slug)
    context = {"form": form, "output": output, "datasets": datasets.datasets(request.actor)}
    return render(request, "learning/example.html", {"playbook": playbook, **context})


def _page(request: TeamRequest, playbook: Playbook, name: str, **context: Any) -> HttpResponse:
    policy, spent = learning.settings_of(playbook), learning.calls_today(playbook)
    dataset_slug = live_items.dataset_for(playbook)
    context |= {
        "playbook": playbook,
        "policy": policy,
        "spent": spent,
        "is_spent": policy.daily_calls - spent < FEWEST_CALLS,
        "teacher": program_selectors.program(playbook).config.teacher,
        "dataset_slug": dataset_slug,
        "labels": offered_labels(datasets.labels(request.actor, dataset_slug)),
    }
    return render(request, f"learning/{name}.html", context)
