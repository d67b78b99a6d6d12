"""One example: read in full, fixed, added or deleted. The list's filters stay in the address."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.datasets import ExampleForm
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import number, posted
from playbooks.datasets.edits import (
    example_add_typed,
    example_delete,
    example_edit,
    example_version,
)
from playbooks.datasets.selectors import datasets
from playbooks.domain.examples import clean_value
from playbooks.domain.fitting import fitting_answer
from playbooks.domain.roles import Ability
from playbooks.models import Dataset
from playbooks.traffic.selectors import queue_items


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def add(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    form = ExampleForm(posted(request), dataset, None)
    if form.is_valid():
        with form.showing_refusals():
            row = example_add_typed(
                actor=request.actor,
                dataset=dataset,
                inputs=form.inputs(),
                expected=form.cleaned_data["expected"],
                is_meant=form.is_meant,
            )
            return _done(
                request, dataset, row.dataset, f"Saved as line {row.line}, in {row.split}."
            )
    context = {"dataset": dataset, "form": form, "latest": datasets.versions(dataset)[0]}
    return render(request, "datasets/example.html", context)


@team_page(get=Ability.READ, post=Ability.EDIT)
def edit(request: TeamRequest, slug: str, position: int) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug, number(request.GET, "version"))
    example, latest = datasets.example(dataset, position).as_value(), datasets.versions(dataset)[0]
    form = ExampleForm(posted(request), dataset, example)
    if form.is_valid():
        with form.showing_refusals():
            changes = form.changes()
            if (answer := clean_value(changes.get("expected", ""))) and not form.is_meant:
                held = datasets.example_values(dataset).values()
                changes["expected"] = fitting_answer(answer, held, dataset.labels)
            row = example_edit(actor=request.actor, dataset=dataset, position=position, **changes)
            return _done(request, dataset, row.dataset, "Example saved.")
    is_current = dataset.version == latest.version and not dataset.deleted_at
    is_editable = request.actor.can(Ability.EDIT) and is_current
    context = {"dataset": dataset, "example": example, "position": position, "latest": latest}
    context["labeling"] = queue_items.labeling_of(dataset, position)
    return render(request, "datasets/example.html", context | {"form": is_editable and form})


@team_page(post=Ability.EDIT)
def delete(request: TeamRequest, slug: str, position: int) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    example = datasets.example(dataset, position).as_value()
    if question := ask(request, questions.delete_example(dataset, example)):
        return question
    version = example_version(example)  # the one that the question showed
    now = example_delete(actor=request.actor, dataset=dataset, position=position, version=version)
    return _done(request, dataset, now, "Example deleted.")


def _done(request: TeamRequest, before: Dataset, now: Dataset, message: str) -> HttpResponse:
    if now.version != before.version:
        message += f" This is version {now.version}; jobs keep the one that they used."
    messages.success(request, message)
    filters = request.GET.copy()
    filters.pop("version", None)
    response = go(request, "dataset", now.slug)
    response["Location"] += f"?{filters.urlencode()}" if filters else ""
    return response
