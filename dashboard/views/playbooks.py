from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import PlaybookForm, ProgramForm
from dashboard.views.common import number, posted
from playbooks.domain import rendering
from playbooks.domain.roles import Ability
from playbooks.selectors import connections, content, playbooks
from playbooks.services.playbooks import playbook_create
from playbooks.services.programs import program_set


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def create(request: TeamRequest) -> HttpResponse:
    form = PlaybookForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            playbook = playbook_create(actor=request.actor, **form.cleaned_data)
            return go(request, "playbook", playbook.slug)
    return render(request, "playbook/new.html", {"form": form})


@team_page(get=Ability.READ)
def prompt(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    label = request.GET.get("label", "")
    asked = content.label(playbook, label).revision if label else number(request.GET, "revision")
    revision = content.revision_number(playbook, asked)
    text = content.rendered(playbook, revision, hide_withdrawn=bool(label))
    context = {
        "playbook": playbook,
        "revision": revision,
        "label": label,
        "text": text,
        "tokens": rendering.estimate_tokens(text),
        "serving": playbooks.program(playbook).setup.serving,
    }
    return render(request, "playbook/prompt.html", context)


@team_page(get=Ability.READ, post=Ability.EDIT)
def program(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    setup = playbooks.program(playbook).setup
    form = ProgramForm(
        posted(request),
        initial=setup.described() | vars(setup.serving),
        connections=connections.connections(request.actor),
    )
    if form.is_valid():
        with form.showing_refusals():
            program_set(actor=request.actor, playbook=playbook, **form.program())
            messages.success(request, "Program saved.")
            return go(request, "program", slug)
    context = {"playbook": playbook, "form": form, "setup": setup}
    return render(request, "playbook/program.html", context)
