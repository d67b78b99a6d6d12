"""The playbook's page, and editing its bullets in place."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from dashboard.access import TeamRequest, go, team_page
from dashboard.forms.playbooks import BulletEditForm, BulletForm
from dashboard.views.common import page_of, posted
from playbooks.domain.errors import Conflict, NotFound
from playbooks.domain.roles import Ability
from playbooks.domain.word_diff import word_diff
from playbooks.models import Playbook
from playbooks.selectors import content, playbooks
from playbooks.services import bullets

PAGE_SIZE = 200


@team_page(get=Ability.READ)
def browse(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    words = request.GET.get("q", "").strip()
    page = page_of(request, content.bullets_in_order(playbook, words=words), PAGE_SIZE)
    names = content.section_names(playbook)
    shows_all = not words and not page.has_other_pages()
    sections: dict[str, list[Any]] = {name: [] for name in names if shows_all}
    for version in page:
        sections.setdefault(version.section.name, []).append(version.as_value())
    context = {
        "playbook": playbook,
        "description": content.description(playbook, playbook.revision),
        "sections": sections.items(),
        "section_names": names,
        "page": page,
        "words": words,
    }
    return render(request, "playbook/bullets.html", context)


@team_page(get=Ability.READ)
def row(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    """What Cancel puts back."""
    playbook = playbooks.playbook(request.actor, slug)
    return _saved(request, slug, bullet=content.live_bullet(playbook, bullet_id))


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def add(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    opened_in = request.GET.get("section", "")
    initial = {"section": opened_in or next(iter(content.section_names(playbook)), "general")}
    form = BulletForm(posted(request), initial=initial, auto_id=_ids(request))
    if form.is_valid():
        with form.showing_refusals():
            bullet = bullets.bullet_add(actor=request.actor, playbook=playbook, **form.cleaned_data)
            messages.success(request, "Bullet added.")
            return _saved(request, slug, bullet=bullet, moved=bullet.section != opened_in)
    return _editor(request, playbook, form=form)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def edit(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    seen = content.live_bullets(playbook, [bullet_id]).get(bullet_id)
    if seen is None and request.method != "POST":
        raise NotFound(f"Bullet {bullet_id} has been deleted.")
    form = BulletEditForm(posted(request), initial=seen and vars(seen), auto_id=_ids(request))
    if form.is_valid():
        try:
            with form.showing_refusals():
                bullet = bullets.bullet_edit(
                    actor=request.actor, playbook=playbook, bullet_id=bullet_id, **form.cleaned_data
                )
                messages.success(request, "Bullet saved.")
                moved = seen is None or bullet.section != seen.section
                return _saved(request, slug, bullet=bullet, moved=moved)
        except NotFound:
            form.add_error(
                None, "Someone has deleted this bullet. Your text is still here to copy."
            )
    if isinstance(form.refusal, Conflict):
        # Now that both texts have been shown, saving again is a decision and may go through.
        current = content.live_bullet(playbook, bullet_id)
        retry = request.POST.copy()
        retry["version"] = str(current.version)
        diff = word_diff(current.content, form.cleaned_data["content"])
        form = BulletEditForm(retry, auto_id=form.auto_id)
        return _editor(request, playbook, form=form, bullet=current, conflict=diff)
    return _editor(request, playbook, form=form, bullet=seen)


@team_page(post=Ability.EDIT)
def delete(request: TeamRequest, slug: str, bullet_id: str) -> HttpResponse:
    version = request.POST.get("version", "")
    bullets.bullet_delete(
        actor=request.actor,
        playbook=playbooks.playbook(request.actor, slug),
        bullet_id=bullet_id,
        version=int(version[:12]) if version.isdecimal() else None,
    )
    messages.success(request, "Bullet deleted. Its text stays in the history.")
    return _saved(request, slug)


def _ids(request: TeamRequest) -> str:
    """Several editors can be open on one page, and their fields' ids must differ."""
    return f"f{abs(hash(request.get_full_path())):x}-%s"


def _editor(request: TeamRequest, playbook: Playbook, **context: Any) -> HttpResponse:
    if request.htmx:
        return render(request, "playbook/_editor.html", {"playbook": playbook, **context})
    context |= {"playbook": playbook, "section_names": content.section_names(playbook)}
    return render(request, "playbook/editor.html", context)


def _saved(request: TeamRequest, slug: str, *, moved: bool = False, **context: Any) -> HttpResponse:
    """Swap the one row, unless the bullet now belongs elsewhere on the page."""
    if not request.htmx:
        return go(request, "playbook", slug)
    if moved:
        return HttpResponseClientRefresh()
    context["playbook"] = playbooks.playbook(request.actor, slug)
    return render(request, "playbook/_saved.html", context)
