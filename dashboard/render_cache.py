"""Repeating an answer of `render`, for as long as nothing that it depends on can have changed.

Whatever changes what a team serves is audited in the same transaction. So one cheap query tells
whether an answer still holds: its token is not revoked, and its team's audit has the same head.
"""

import re
import threading
import time
from collections.abc import Hashable
from typing import Any, NamedTuple

from cachetools import LRUCache
from django.http import HttpRequest, HttpResponse

from dashboard.middleware import REFUSAL, Handler
from playbooks.audit.selectors import head_for_secret
from playbooks.domain.audit import digest
from playbooks.domain.caches import sized_cache
from playbooks.domain.limits import MB

KEPT_BYTES = 64 * MB
KEPT_SECONDS = 60  # which bounds how long a change made by hand in the database goes unseen

_RENDER = re.compile(r"/api/v1/playbooks/[^/]+/render")
_ASKED = ("PATH_INFO", "QUERY_STRING", "HTTP_HOST", "HTTP_AUTHORIZATION", "HTTP_IF_NONE_MATCH")
_UNUSUAL = {REFUSAL, "HTTP_IF_MATCH"}


class _Kept(NamedTuple):
    head: str
    until: float
    status: int
    headers: dict[str, str]
    content: bytes
    for_the_log: dict[str, Any]  # the request's route and token


_answers: LRUCache[Hashable, _Kept] = sized_cache(KEPT_BYTES, lambda kept: len(kept.content))
_lock = threading.Lock()


def repeat_renders(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        meta = request.META
        if request.method != "GET" or not _RENDER.fullmatch(request.path) or _UNUSUAL & meta.keys():
            return get_response(request)
        # Read before the answer is made, so that a change in between outdates it.
        head = head_for_secret(meta.get("HTTP_AUTHORIZATION", "").partition(" ")[2].strip())
        if head is None:
            return get_response(request)
        key, now = digest(repr([meta.get(name) for name in _ASKED])), time.monotonic()
        with _lock:
            kept = _answers.get(key)
        if kept and kept.head == head and now < kept.until:
            vars(request).update(kept.for_the_log)
            response = HttpResponse(kept.content, status=kept.status, headers=kept.headers)
            if kept.status == 304:
                del response["Content-Type"]
            return response
        response = get_response(request)
        if (status := response.status_code) in (200, 304):
            known = {name: vars(request)[name] for name in ("resolver_match", "auth")}
            headers, content = dict(response.headers), response.content
            with _lock:
                _answers[key] = _Kept(head, now + KEPT_SECONDS, status, headers, content, known)
        return response

    return middleware
