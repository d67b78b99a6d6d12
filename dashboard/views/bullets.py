"""Editing one bullet in place."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.bullets import BulletEditForm, BulletForm
from dashboard.forms.versions import posted_version
from dashboard.ui.unsaved import is_text_elsewhere
from dashboard.views.common import go_back, posted, tell_outcome
from playbooks.content.selectors import browsing, content, playbooks
from playbooks.content.votes import vote_cast
from playbooks.domain import quality
from playbooks.domain.bullets import Bullet
from playbooks.domain.errors import NotFound
from playbooks.domain.roles import Ability
from playbooks.domain.text import clean_paragraph
from playbooks.domain.versions import Outdated
from playbooks.models import Playbook, Proposal
from playbooks.review import bullet_edits
from playbooks.serving import search

CHECKED_CHARS = 20_000


@team_page(get=Ability.READ)
def row(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    """Return the bullet's row, which Cancel puts back in place of the editor."""
    playbook = playbooks.playbook(request.actor, slug)
    return _swap_row(request, slug, content.live_bullet(playbook, bullet_id).id)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def add(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    opened_in = request.GET.get("section", "")
    initial = {"section": opened_in or next(iter(content.section_names(playbook)), "general")}
    form = BulletForm(posted(request), initial=initial, auto_id=_ids(request))
    if form.is_valid():
        with form.showing_refusals():
            outcome = bullet_edits.bullet_add(
                actor=request.actor, playbook=playbook, **form.cleaned_data
            )
            return _saved(request, slug, outcome, "Bullet added.", was_in=opened_in)
    return _editor(request, playbook, form=form)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def edit(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    seen = content.live_bullets(playbook, [bullet_id]).get(bullet_id)
    if seen is None and request.method != "POST":
        raise NotFound(f"Bullet {bullet_id} has been deleted.")
    form = _edit_form(request, seen)
    if form.is_valid():
        # An imported tag may hold a comma, so tags that were not retyped are not parsed again.
        changes = {
            k: v for k, v in form.cleaned_data.items() if k != "tags" or k in form.changed_data
        }
        try:
            with form.showing_refusals():
                outcome = bullet_edits.bullet_edit(
                    actor=request.actor,
                    playbook=playbook,
                    bullet_id=bullet_id,
                    version=form.version,
                    **changes,
                )
                return _saved(
                    request, slug, outcome, "Bullet saved.", was_in=form.initial["section"]
                )
        except NotFound:
            form.add_error(
                None, "Someone has deleted this bullet. Your text is still here to copy."
            )
    return _editor(request, playbook, form=form, bullet=seen)


@team_page(post=Ability.EDIT)
def check(request: TeamRequest, slug: str) -> HttpResponse:
    """The quality gates and the near neighbours of what has been typed so far."""
    playbook = playbooks.playbook(request.actor, slug)
    text = clean_paragraph(request.POST.get("content", ""))[:CHECKED_CHARS]
    replacing = request.POST.getlist("replacing")
    context: dict[str, Any] = {"playbook": playbook, "text": text}
    if text:
        twin = content.duplicate_of(playbook, text, ignoring=replacing)
        context["findings"] = quality.inspect(text, playbook.lengths, duplicate_of=twin)
        context["neighbours"] = search.neighbours_of(playbook, text, ignoring=replacing)
    return render(request, "playbook/_check.html", context)


@team_page(post=Ability.EDIT)
def delete(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook, version = playbooks.playbook(request.actor, slug), posted_version(request.POST)
    try:
        waiting = bullet_edits.bullet_delete(
            actor=request.actor, playbook=playbook, bullet_id=bullet_id, version=version
        )
    except Outdated:
        bullet = content.live_bullet(playbook, bullet_id)
        form = _edit_form(request, bullet)
        form.catch_up()
        return _editor(request, playbook, form=form, bullet=bullet)
    tell_outcome(request, waiting, "Bullet deleted. Its text stays in the history.")
    return _swap_row(request, slug, bullet_id)


@team_page(post=Ability.PROPOSE)
def vote(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    helpful = request.POST.get("vote") == "helpful"
    counts = vote_cast(actor=request.actor, playbook=playbook, bullet_id=bullet_id, helpful=helpful)
    messages.success(request, "Vote counted." if counts else "You have cast that vote today.")
    if request.htmx:
        return _swap_row(request, slug, bullet_id)
    return go_back(request, "bullet", slug, bullet_id)


def _edit_form(request: TeamRequest, bullet: Bullet | None) -> BulletEditForm:
    initial = vars(bullet) | {"tags": ", ".join(bullet.tags)} if bullet else {}
    version = bullet.version if bullet else ""
    return BulletEditForm(posted(request), initial=initial, version=version, auto_id=_ids(request))


def _ids(request: TeamRequest) -> str:
    """Return a pattern for field ids that differs for each editor open on a page."""
    return f"f{abs(hash(request.get_full_path())):x}-%s"


def _editor(request: TeamRequest, playbook: Playbook, **context: Any) -> HttpResponse:
    if request.htmx:
        return render(request, "playbook/_editor.html", {"playbook": playbook, **context})
    context |= {"playbook": playbook, "section_names": content.section_names(playbook)}
    return render(request, "playbook/editor.html", context)


def _saved(
    request: TeamRequest, slug: str, outcome: Bullet | Proposal, done: str, *, was_in: str
) -> HttpResponse:
    """Swap the one row, unless the bullet now belongs elsewhere on the page."""
    tell_outcome(request, outcome, done)
    stays = isinstance(outcome, Bullet) and outcome.section == was_in
    if request.htmx and not stays and not is_text_elsewhere(request):
        return HttpResponseClientRefresh()
    edited = request.POST.get("replacing", "")
    return _swap_row(request, slug, outcome.id if isinstance(outcome, Bullet) else edited)


def _swap_row(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    if not request.htmx:
        return go(request, "bullets", slug)
    playbook = playbooks.playbook(request.actor, slug)
    live = content.live_versions_of(playbook, [bullet_id])
    context = {"playbook": playbook, "rows": browsing.rows_of(playbook, list(live))}
    return render(request, "playbook/_saved.html", context)
