from collections.abc import Iterator
from dataclasses import replace

from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.downloads import attachment
from dashboard.forms.filters import AuditFilterForm
from dashboard.ui.audit_entries import entry_for
from dashboard.views.common import page_of
from playbooks.audit import selectors as audit_selectors
from playbooks.content.selectors import playbooks
from playbooks.domain.audit import canonical
from playbooks.domain.roles import Ability
from playbooks.formats.spreadsheet import csv_lines
from playbooks.models import AuditEvent

_COLUMNS = ("sequence", "at", "actor", "action", "subject", "playbook", "revision", "hash")


@team_page(get=Ability.READ)
def history(request: TeamRequest, slug: str = "") -> HttpResponseBase:
    """The whole team's events, or one playbook's. With `csv` in the address, all that match."""
    playbook = playbooks.playbook(request.actor, slug) if slug else None
    slugs = playbooks.playbooks(request.actor).values_list("slug", flat=True)
    form = AuditFilterForm(request.GET, playbook=slugs)
    filters = audit_selectors.EventFilters(**form.given)
    events = audit_selectors.events(
        request.actor, replace(filters, playbook=slug or filters.playbook)
    )
    if "csv" in request.GET:
        return StreamingHttpResponse(
            csv_lines(_rows(events)),
            content_type="text/csv; charset=utf-8",
            headers=attachment(f"{request.team.slug}-audit.csv"),
        )
    page = page_of(request, events)
    context = {"playbook": playbook, "form": form, "page": page, "entries": map(entry_for, page)}
    return render(request, "audit/playbook.html" if playbook else "audit/team.html", context)


def _rows(events: QuerySet[AuditEvent]) -> Iterator[list[object]]:
    yield [*_COLUMNS, "before", "after"]
    for event in audit_selectors.in_sequence(events, newest_first=True):
        sides = (event.payload.data[side] for side in ("before", "after"))
        yield [*(getattr(event, name) for name in _COLUMNS), *(s and canonical(s) for s in sides)]
