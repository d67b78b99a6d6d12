"""Showing what has changed under a refused decision, on the page where it was made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from dashboard.errors import came_from
from playbooks.content.selectors import versions
from playbooks.domain.versions import Change, Outdated
from playbooks.models import Playbook

_KEY = "outdated"
_MOST_CHANGES = 1000
_KEPT = ("bullets", "section", "tag")  # a selection and its bar; never a field that may be secret


def send_back(request: HttpRequest, error: Outdated) -> HttpResponse | None:
    """Redirect to the form's page, which will show what changed. None if that page is unknown."""
    if not (page := came_from(request)):
        return None
    request.session[_KEY] = {
        "path": urlsplit(page).path,
        "message": f"Nothing was changed. {error}",
        "changes": [asdict(change) for change in error.changes[:_MOST_CHANGES]],
        "kept": {name: request.POST.getlist(name) for name in _KEPT},
    }
    return HttpResponseClientRedirect(page) if "HX-Request" in request.headers else redirect(page)


def sent_back(request: HttpRequest) -> tuple[Outdated | None, dict[str, list[str]]]:
    """Return, once, the refusal that `send_back` left for this page, and what its form held."""
    if "HX-Request" in request.headers or request.session.get(_KEY, {}).get("path") != request.path:
        return None, {}
    left = request.session.pop(_KEY)
    return Outdated(left["message"], [Change(**one) for one in left["changes"]]), left["kept"]


@contextmanager
def naming_changes(request: HttpRequest, playbooks: Iterable[Playbook]) -> Iterator[None]:
    """Add to an Outdated what these playbooks have gained and lost since their preview.

    `shared/_previewed.html` puts each one's revision in the form.
    """
    try:
        yield
    except Outdated as error:
        pairs = (value.partition(":") for value in request.POST.getlist("previewed"))
        seen = {slug: int(revision[:9]) for revision, _, slug in pairs if revision.isdecimal()}
        changes = [
            change
            for playbook in playbooks
            if playbook.pk and playbook.slug in seen
            for change in versions.changes_since(playbook, seen[playbook.slug])
        ]
        raise Outdated(f"{error} The preview is now up to date.", changes) from error
