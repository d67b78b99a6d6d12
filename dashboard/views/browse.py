"""Finding bullets: a playbook's page, and search across the team."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.bullets import ticked_bullets
from dashboard.forms.filters import BulletFilterForm, SearchForm
from dashboard.views.common import page_by_ids, page_size
from playbooks.content.selectors import browsing, content, playbooks
from playbooks.content.selectors.browsing import Filters
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.neighbours import RELATED
from playbooks.domain.roles import Ability
from playbooks.models import Playbook
from playbooks.serving.search import search_by_meaning

PAGE_SIZE = 50


@team_page(get=Ability.READ)
def playbook_page(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    form = BulletFilterForm(request.GET, tag=browsing.tags(playbook))
    given = form.given
    by_meaning = given.pop("by", None) and "q" in given
    filters, sizes = Filters(**given), browsing.section_sizes(playbook)
    context: dict[str, Any] = {
        "playbook": playbook,
        "description": content.description(playbook, playbook.revision),
        "form": form,
        "filters": filters,
        "is_filtered": bool(given.keys() - {"section", "sort"}),
        "sizes": sizes.items(),
        "section_names": list(sizes),
        "ticked": ticked_bullets(request.kept.get("bullets", [])),
    }
    if by_meaning:
        context |= _by_meaning(playbook, filters)
    else:
        most = context["most_listed"] = settings.LIMITS.proposal_ops
        size = page_size(request, PAGE_SIZE, most=most)
        page = context["page"] = page_by_ids(request, browsing.bullets(playbook, filters), size)
        rows = browsing.rows_of(playbook, list(page))
        if filters.sort:
            context["groups"] = [("", rows)] if rows else []
        else:
            shows_all = not context["is_filtered"] and not page.has_other_pages()
            groups = {name: [] for name in sizes if shows_all and filters.section in ("", name)}  # type: ignore[var-annotated]
            groups |= {name: list(run) for name, run in groupby(rows, lambda r: r.bullet.section)}
            context["groups"] = groups.items()
    return render(request, "playbook/bullets.html", context)


def _by_meaning(playbook: Playbook, filters: Filters) -> dict[str, Any]:
    others = replace(filters, q="", sort="")
    among = None if others == Filters() else browsing.bullets(playbook, others)
    try:
        matches = search_by_meaning(
            [playbook], filters.q, most=PAGE_SIZE, least=RELATED, among=among
        )
    except ModelUnavailable as error:
        return {"problem": error}
    rows = browsing.rows_of(playbook, [version for version, _ in matches.found])
    scored = [replace(r, similarity=s) for r, (_, s) in zip(rows, matches.found, strict=True)]
    return {"groups": [("", scored)] if scored else [], "unindexed": matches.unindexed}


@team_page(get=Ability.READ)
def search(request: TeamRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    words = form.given.get("q", "")
    context: dict[str, Any] = {"form": form, "words": words}
    if words and "by" in form.given:
        active = playbooks.playbooks(request.actor).filter(archived_at=None)
        try:
            matches = search_by_meaning(active, words, most=PAGE_SIZE, least=RELATED)
            context |= {"found": matches.found, "unindexed": matches.unindexed}
        except ModelUnavailable as error:
            context["problem"] = error
    elif words:
        page = page_by_ids(request, browsing.across_team(request.actor, words), PAGE_SIZE)
        context |= {"page": page, "found": [(version, None) for version in page]}
    return render(request, "search/page.html", context)
