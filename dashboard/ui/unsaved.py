"""The server's half of the guard of typed text, whose other half is `static/unsaved.js`."""

from django.http import HttpRequest, QueryDict

_COPY = "typed_copy"  # the fields of `shared/_typed.html`, which no view reads


def form_read(request: HttpRequest) -> QueryDict:
    """Return the posted form if it was read already, since a refused body may be unreadable."""
    form = getattr(request, "_post", None)  # Django has no public way to ask without reading
    return form if isinstance(form, QueryDict) else QueryDict()


def typed_texts(request: HttpRequest) -> list[str]:
    """What was typed into the posted form, for a page that does not show that form again."""
    form = form_read(request)
    names = dict.fromkeys(name for name in form.getlist("unsaved") if name != _COPY)
    return [text for name in names for text in form.getlist(name)]


def fields_to_repeat(request: HttpRequest, *but: str) -> list[tuple[str, str]]:
    """The posted fields, for a form that sends them again."""
    left_out = ("csrfmiddlewaretoken", _COPY, *but)
    return [(name, v) for name, sent in request.POST.lists() if name not in left_out for v in sent]


def is_text_elsewhere(request: HttpRequest) -> bool:
    """Whether another form on the page holds typed text, which a reload would lose."""
    return request.headers.get("Unsaved-Text") == "elsewhere"
