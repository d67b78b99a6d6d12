"""Asking before what cannot be undone.

A view calls `ask` before it writes, and returns the response if there is one. A button that sends
with `hx-post` gets the question as a dialog; any other gets it as a page.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import reswap, retarget

from dashboard.errors import came_from
from dashboard.ui.unsaved import fields_to_repeat
from playbooks.domain.audit import digest


@dataclass(frozen=True)
class Question:
    title: str
    button: str
    effects: Sequence[str]  # what is lost, and what depends on it
    quoted: Sequence[str] = ()  # users' text that it is about
    version: str = ""  # of what it is about: if that has changed by the answer, it is asked again

    @property
    def answer(self) -> str:
        return digest(f"{self.title}\n{self.version}")[:16]


def ask(request: HttpRequest, question: Question) -> HttpResponse | None:
    """Return the question as a form that repeats the request, or None once it is confirmed."""
    if request.POST.get("confirmed") == question.answer:
        return None
    context = {
        "question": question,
        "fields": fields_to_repeat(request, "confirmed", "came_from"),
        "came_from": came_from(request),
        "has_changed": "confirmed" in request.POST,
    }
    if "HX-Request" not in request.headers:
        return render(request, "confirm/page.html", context)
    dialog = render(request, "confirm/_dialog.html", context)
    return reswap(retarget(dialog, "#question"), "innerHTML")
