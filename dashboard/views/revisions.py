"""Revisions, their differences, and the labels that point at them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import LabelForm
from dashboard.forms.versions import posted_version
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.ui.outdated import naming_changes
from dashboard.views.common import number, page_of, posted
from playbooks.content.history import playbook_revert
from playbooks.content.selectors import content, history, playbooks, versions
from playbooks.content.selectors.revision_diff import RevisionDiff
from playbooks.domain.roles import Ability
from playbooks.releases.labels import label_delete, label_set
from playbooks.releases.selectors.experiments import running


@team_page(get=Ability.READ, post=Ability.REVIEW)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = LabelForm(
        posted(request), initial={"revision": playbook.revision}, head=playbook.revision
    )
    if form.is_valid():
        with form.showing_refusals():
            label = label_set(
                actor=request.actor,
                playbook=playbook,
                version=posted_version(request.POST),
                **form.cleaned_data,
            )
            messages.success(request, f"{label} now serves revision {label.revision}.")
            return go(request, "revisions", slug)
    page = page_of(request, history.revisions(playbook))
    page.object_list = history.in_words(page.object_list)
    context = {
        "playbook": playbook,
        "form": form,
        "labels": list(playbook.labels.all()),
        "experiments": list(running(playbook)),
        "is_head_released": not playbook.labels.exclude(revision=playbook.revision).exists(),
        "labels_version": versions.labels_version(playbook),
        "withdrawn": history.withdrawn(playbook)[:50],
        "page": page,
    }
    return render(request, "history/revisions.html", context)


@team_page(get=Ability.READ)
def compare(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    second = content.revision_number(playbook, number(request.GET, "to"))
    asked = number(request.GET, "from")
    first = max(second - 1, 0) if asked is None else asked
    is_restore = "restore" in request.GET
    first = playbook.revision if is_restore else first
    diff = RevisionDiff(playbook, first, second, hide_withdrawn=is_restore)
    page = page_of(request, diff.changed)
    context = {
        "playbook": playbook,
        "first": first,
        "second": second,
        "diff": diff,
        "is_restore": is_restore,
        "version": versions.head_version(playbook),
        "page": page,
        "differences": diff.differences(list(page)),
    }
    return render(request, "history/compare.html", context)


@team_page(post=Ability.REVIEW)
def restore(request: TeamRequest, slug: str, number: int) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    with naming_changes(request, [playbook]):
        playbook = playbook_revert(
            actor=request.actor,
            playbook=playbook,
            revision=number,
            version=posted_version(request.POST),
        )
    messages.success(request, f"Restored revision {number}, as revision {playbook.revision}.")
    return go(request, "revisions", slug)


@team_page(post=Ability.REVIEW)
def delete_label(request: TeamRequest, slug: str, name: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    version = versions.labels_version(playbook)  # read first, so it is no newer than the question
    if question := ask(request, questions.delete_label(content.label(playbook, name))):
        return question
    label_delete(actor=request.actor, playbook=playbook, name=name, version=version)
    messages.success(request, f"Release {name} deleted.")
    return go(request, "revisions", slug)
