"""A playbook's name, policy, copies and archiving."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import CloneForm, DetailsForm, PolicyForm
from dashboard.views.common import posted
from playbooks.content.playbooks import playbook_archive, playbook_update, policy_set
from playbooks.content.selectors import playbooks, versions
from playbooks.domain.roles import Ability
from playbooks.domain.versions import version_of
from playbooks.models import Playbook
from playbooks.programs.cloning import playbook_clone


@team_page(get=Ability.READ, post=Ability.EDIT)
def details(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    if request.method != "POST":
        return _page(request, playbook)
    form = _details_form(playbook, request.POST)
    if form.is_valid():
        with form.showing_refusals():
            playbook_update(
                actor=request.actor, playbook=playbook, version=form.version, **form.changes()
            )
            return _done(request, slug, "Saved.")
    return _page(request, playbook, details=form)


@team_page(post=Ability.ADMINISTER)
def policy(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = _policy_form(playbook, request.POST)
    if form.is_valid():
        with form.showing_refusals():
            policy_set(
                actor=request.actor, playbook=playbook, version=form.version, **form.cleaned_data
            )
            return _done(request, slug, "Policy saved.")
    return _page(request, playbook, policy=form)


@team_page(post=Ability.REVIEW)
def archive(request: TeamRequest, slug: str) -> HttpResponse:
    archived = "unarchive" not in request.POST
    playbook = playbooks.playbook(request.actor, slug)
    playbook_archive(actor=request.actor, playbook=playbook, archived=archived)
    return _done(request, slug, "Archived." if archived else "Unarchived.")


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def clone(request: TeamRequest, slug: str) -> HttpResponse:
    source = playbooks.playbook(request.actor, slug)
    form = CloneForm(posted(request), initial={"name": f"{source.name} copy"})
    if form.is_valid():
        with form.showing_refusals():
            made = playbook_clone(actor=request.actor, source=source, **form.cleaned_data)
            messages.success(request, "Cloned.")
            return go(request, "bullets", made.slug)
    return render(request, "playbook/new.html", {"form": form, "source": source})


def _details_form(playbook: Playbook, data: QueryDict | None = None) -> DetailsForm:
    now = versions.details(playbook)
    return DetailsForm(data, initial=now, version=version_of(now))


def _policy_form(playbook: Playbook, data: QueryDict | None = None) -> PolicyForm:
    now = versions.policy(playbook)
    return PolicyForm(data, initial=now, version=version_of(now))


def _done(request: TeamRequest, slug: str, message: str) -> HttpResponse:
    messages.success(request, message)
    return go(request, "settings", slug)


def _page(request: TeamRequest, playbook: Playbook, **forms: Any) -> HttpResponse:
    blank = {"details": _details_form(playbook), "policy": _policy_form(playbook)}
    return render(request, "playbook/settings.html", {"playbook": playbook, **blank, **forms})
