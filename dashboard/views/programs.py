"""A playbook's program, and trying it on one input."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.programs import ProgramForm, TryForm
from dashboard.views.common import number, posted
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import ModelUnavailable, NotFound
from playbooks.domain.roles import Ability
from playbooks.jobs.selectors import jobs
from playbooks.programs import selectors as program_selectors
from playbooks.programs.dry_runs import input_try
from playbooks.programs.programs import may_set_instruction, program_set


@team_page(get=Ability.READ, post=Ability.EDIT)
def program(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    stored = program_selectors.program(playbook)
    known = program_selectors.connections(request.actor)
    form = ProgramForm(posted(request), config=stored.config, connections=known)
    if request.actor.can(Ability.EDIT) and not may_set_instruction(request.actor, playbook):
        field = form.fields["instruction"]
        field.help_text = "Edits wait for review: propose one on the Instruction page."
        field.widget.attrs["readonly"] = True
    if form.is_valid():
        with form.showing_refusals():
            program_set(
                actor=request.actor, playbook=playbook, version=form.version, **form.program()
            )
            messages.success(request, "Program saved.")
            return go(request, "program", slug)
    context = {"playbook": playbook, "form": form, "config": stored.config, "program": stored}
    return render(request, "program/page.html", context)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def try_it(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    available = list(datasets.datasets(request.actor))
    asked = (posted(request) or request.GET).get("dataset")
    dataset = jobs.likely_dataset(playbook, available, asked) if asked != "" else None
    revision = number(request.GET, "revision")
    form = TryForm(
        posted(request),
        datasets=available,
        dataset=dataset,
        revision=playbook.revision if revision is None else revision,
    )
    context: dict[str, Any] = {"config": program_selectors.program(playbook).config}
    if form.is_valid():
        with form.showing_refusals():
            try:
                context["dry_run"] = input_try(
                    actor=request.actor,
                    playbook=playbook,
                    example=form.example(),
                    dataset=dataset,
                    revision=form.cleaned_data["revision"],
                )
            except (ModelUnavailable, NotFound) as error:
                form.add_error("revision" if isinstance(error, NotFound) else None, str(error))
    template = "program/_try.html" if request.htmx else "program/try.html"
    return render(request, template, context | {"playbook": playbook, "form": form})
