from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.connections import ConnectionEditForm, ConnectionForm
from dashboard.views.common import leave_for, posted
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.programs import ConnectionKind
from playbooks.domain.roles import Ability
from playbooks.domain.versions import version_of
from playbooks.programs import selectors as program_selectors
from playbooks.programs.connections import (
    connection_create,
    connection_test,
    connection_update,
    described,
)


@team_page(get=Ability.READ, post=Ability.ADMINISTER)
def index(request: TeamRequest) -> HttpResponse:
    kind = next((k for k in ConnectionKind if k == request.GET.get("kind")), ConnectionKind.CHAT)
    form = ConnectionForm(posted(request), kind=kind)
    if form.is_valid():
        with form.showing_refusals():
            slug = form.cleaned_data["slug"]
            connection_create(actor=request.actor, slug=slug, details=form.details(), kind=kind)
            messages.success(request, "Connection added. Test it, then choose it in a program.")
            return leave_for(request, "connections")
    context = {
        "form": form,
        "kind": kind,
        "connections": program_selectors.connections(request.actor),
    }
    default = program_selectors.default_connection(request.team.pk)
    return render(request, "connections/list.html", context | {"default": default})


@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def edit(request: TeamRequest, slug: str) -> HttpResponse:
    connection = program_selectors.connection(request.actor, slug)
    now = described(connection)
    form = ConnectionEditForm(
        posted(request), kind=ConnectionKind(connection.kind), initial=now, version=version_of(now)
    )
    if connection.encrypted_key:
        form.fields["api_key"].help_text = "A key is stored. Leave this empty to keep it."
    else:
        del form.fields["forget_key"]
    if form.is_valid():
        with form.showing_refusals():
            connection_update(
                actor=request.actor,
                connection=connection,
                details=form.details(),
                version=form.version,
            )
            messages.success(request, "Connection saved.")
            return leave_for(request, "connections")
    return render(request, "connections/edit.html", {"form": form, "connection": connection})


@team_page(post=Ability.ADMINISTER)
def test(request: TeamRequest, slug: str) -> HttpResponse:
    connection = program_selectors.connection(request.actor, slug)
    try:
        result = {"answer": connection_test(actor=request.actor, connection=connection)}
    except ModelUnavailable as error:
        result = {"error": str(error)}
    template = "connections/_tested.html" if request.htmx else "connections/tested.html"
    return render(request, template, {"connection": connection, **result})
