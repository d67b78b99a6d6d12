"""Editing a playbook's instruction, and reviewing the edits that wait."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import InstructionForm
from dashboard.forms.versions import posted_version
from dashboard.views.common import posted
from playbooks.content.instructions import instruction_accept, instruction_reject, instruction_set
from playbooks.content.selectors import content, playbooks
from playbooks.domain.instructions import variables
from playbooks.domain.roles import Ability
from playbooks.domain.versions import version_of
from playbooks.domain.word_diff import word_diff


@team_page(get=Ability.READ, post=Ability.EDIT)
def edit(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    current = content.instruction(playbook, playbook.revision)
    form = InstructionForm(posted(request), instruction=current)
    if form.is_valid():
        with form.showing_refusals():
            waiting = instruction_set(
                actor=request.actor, playbook=playbook, version=form.version, **form.cleaned_data
            )
            messages.success(request, "Sent to review." if waiting else "Instruction saved.")
            return go(request, "prompt-instruction", slug)
    context = {
        "playbook": playbook,
        "form": form,
        "variables": variables(current),
        "version": version_of(current),
        "behind": [
            label
            for label in playbook.labels.all()
            if content.instruction(playbook, label.revision) != current
        ],
        "edits": [
            {
                "edit": edit,
                "spans": word_diff(current, edit.text),
                "is_stale": content.instruction(playbook, edit.revision) != current,
                "is_own": playbook.bars(request.actor, edit.author_key),
            }
            for edit in content.edits_waiting(request.actor).filter(playbook=playbook)
        ],
    }
    return render(request, "playbook/instruction.html", context)


@team_page(post=Ability.REVIEW)
def decide(request: TeamRequest, edit_id: int) -> HttpResponse:
    edit = content.waiting_edit(request.actor, edit_id)
    if request.POST.get("decision") == "accept":
        version = posted_version(request.POST)
        playbook = instruction_accept(actor=request.actor, edit=edit, version=version)
        messages.success(request, f"Accepted, as revision {playbook.revision}.")
    else:
        instruction_reject(actor=request.actor, edit=edit)
        messages.success(request, "Rejected.")
    return go(request, "prompt-instruction", edit.playbook.slug)
