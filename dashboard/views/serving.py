"""What an app would be served for a task."""

from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.serving import TaskForm
from dashboard.views.common import posted
from playbooks.content.selectors import playbooks
from playbooks.domain.errors import Invalid, ModelUnavailable, NotFound
from playbooks.domain.ranking import HALF_LIFE, MIN_RELEVANCE
from playbooks.domain.roles import Ability, Actor
from playbooks.models import Playbook
from playbooks.programs import selectors as program_selectors
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving
from playbooks.serving.vectors import require_model


# A task is posted, since it may be too long for an address and may quote a customer.
@team_page(get=Ability.READ, post=Ability.READ)
def for_task(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = TaskForm(posted(request), labels=playbook.labels.values_list("name", flat=True))
    context: dict[str, Any] = {
        "playbook": playbook,
        "form": form,
        "usual": program_selectors.program(playbook).config.serving,
        "min_relevance": MIN_RELEVANCE,
        "half_life": HALF_LIFE.days,
        "recency_floor": settings.RECENCY_FLOOR,
    }
    if form.is_valid():
        try:
            context |= _served(request.actor, playbook, form.cleaned_data)
        except (Invalid, NotFound, ModelUnavailable) as error:
            context["problem"] = error
    return render(request, "serving/task.html", context)


def _served(actor: Actor, playbook: Playbook, asked: dict[str, Any]) -> dict[str, Any]:
    revision = None if asked["revision"] is None else {playbook.slug: asked["revision"]}
    slugs = None if asked["everywhere"] else [playbook.slug]
    revisions = serving.resolve_all(actor, slugs, revision=revision, label=asked["label"])
    require_model(playbook)
    served = context_for(revisions, asked["query"], k=asked["k"], max_tokens=asked["max_tokens"])
    return {"revisions": revisions, "served": served, "unindexed": served.unindexed}
