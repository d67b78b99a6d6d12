"""Renaming and deleting datasets and connections.

The address holds the slug that the sender saw, so a form from before a renaming changes nothing.
"""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.base import RenameForm
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import posted
from playbooks.datasets import renaming
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Conflict
from playbooks.domain.roles import Ability
from playbooks.models import Connection, Dataset
from playbooks.programs import connections
from playbooks.programs import selectors as program_selectors


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def dataset_rename(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    form = RenameForm(posted(request), initial={"slug": slug})
    if form.is_valid():
        with form.showing_refusals():
            new = form.cleaned_data["slug"]
            renaming.dataset_rename(actor=request.actor, dataset=dataset, slug=new)
            messages.success(request, "Dataset renamed.")
            return go(request, "dataset", new)
    return _page(request, "dataset", dataset, form, renaming.check_deletable)


@team_page(post=Ability.EDIT)
def dataset_delete(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    renaming.check_deletable(dataset)
    if question := ask(request, questions.delete_dataset(dataset)):
        return question
    renaming.dataset_delete(actor=request.actor, dataset=dataset)
    messages.success(request, "Dataset deleted.")
    return go(request, "datasets")


@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def connection_rename(request: TeamRequest, slug: str) -> HttpResponse:
    connection = program_selectors.connection(request.actor, slug)
    form = RenameForm(posted(request), initial={"slug": slug})
    if form.is_valid():
        with form.showing_refusals():
            new = form.cleaned_data["slug"]
            connections.connection_rename(actor=request.actor, connection=connection, slug=new)
            messages.success(request, "Connection renamed.")
            return go(request, "connections")
    return _page(request, "connection", connection, form, connections.check_deletable)


@team_page(post=Ability.ADMINISTER)
def connection_delete(request: TeamRequest, slug: str) -> HttpResponse:
    connection = program_selectors.connection(request.actor, slug)
    connections.check_deletable(connection)
    if question := ask(request, questions.delete_connection(connection)):
        return question
    connections.connection_delete(actor=request.actor, connection=connection)
    messages.success(request, "Connection deleted.")
    return go(request, "connections")


def _page(
    request: TeamRequest,
    kind: str,
    thing: Dataset | Connection,
    form: RenameForm,
    check_deletable: Callable[[Any], None],
) -> HttpResponse:
    context: dict[str, Any] = {"kind": kind, "thing": thing, "form": form}
    try:
        check_deletable(thing)
    except Conflict as error:
        context["in_use"] = error
    return render(request, "shared/rename.html", context)
