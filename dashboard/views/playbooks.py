from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import PlaybookForm
from dashboard.views.common import number, posted
from playbooks.content.playbooks import playbook_create
from playbooks.content.selectors import content, playbooks
from playbooks.domain import rendering
from playbooks.domain.roles import Ability
from playbooks.programs import selectors as program_selectors


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def create(request: TeamRequest) -> HttpResponse:
    form = PlaybookForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            playbook = playbook_create(actor=request.actor, **form.cleaned_data)
            return go(request, "bullets", playbook.slug)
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
        "instruction": content.instruction(playbook, revision),
        "tokens": rendering.estimate_tokens(text),
        "serving": program_selectors.program(playbook).config.serving,
    }
    return render(request, "playbook/prompt.html", context)
