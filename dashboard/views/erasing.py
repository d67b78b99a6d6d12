from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.erasing import EraseForm
from dashboard.views.common import posted
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.maintenance.erasing import text_erase
from playbooks.maintenance.occurrences import occurrences


@sensitive_post_parameters()
@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def erase(request: TeamRequest) -> HttpResponse:
    """Find or erase a text. The search is posted too, which keeps it out of access logs."""
    form, found = EraseForm(posted(request)), None
    if form.is_valid():
        with form.showing_refusals():
            if "erase" in request.POST:
                reason = form.cleaned_data["reason"]
                erased = text_erase(actor=request.actor, eraser=form.eraser(), reason=reason)
                if erased.is_left:
                    context = {"form": form, "found": erased, "is_done": True}
                    return render(request, "team/erase.html", context)
                messages.success(request, f"Erased from {counted(erased.count, 'record')}.")
                return go(request, "erase")
            found = occurrences(request.actor, form.eraser())
    return render(request, "team/erase.html", {"form": form, "found": found})
