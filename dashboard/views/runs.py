"""The runs that apps have reported."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.access import TeamRequest, team_page
from dashboard.forms.serving import RunFilterForm
from dashboard.views.common import number, page_of
from playbooks.domain.roles import Ability
from playbooks.domain.runs import as_text
from playbooks.domain.text import clip, one_line
from playbooks.selectors import feedback, live_items, playbooks, runs


@team_page(get=Ability.READ)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = RunFilterForm(request.GET)
    revision, failed = form.cleaned_data.get("revision"), "failed" in form.given
    rows, signature = runs.runs(playbook, revision=revision, failed=failed), None
    if signature_id := number(request.GET, "signature"):
        signature = live_items.signature(playbook, signature_id)
        rows = rows.filter(signatures=signature)
    if "order" in form.given:
        rows = rows.order_by("outcome", "-pk")
    page = page_of(request, rows.defer("output"))
    context = {
        "playbook": playbook,
        "form": form,
        "is_filtered": failed or signature or revision is not None,
        "signature": signature,
        "page": page,
        "rows": [(run, one_line(clip(run.input_text, 160))) for run in page],
        "run_days": settings.RUN_DAYS,
    }
    return render(request, "runs/list.html", context)


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str, run_id: int) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    run = runs.run(playbook, run_id)
    context = {
        "playbook": playbook,
        "run": run,
        "input": as_text(run.input, indent=2),
        "output": as_text(run.output, indent=2),
        "used": runs.bullets_used(run),
        "page": page_of(request, feedback.on_run(run)),
    }
    return render(request, "runs/page.html", context)
