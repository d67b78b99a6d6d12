"""The ASGI application. Each kind of request has threads that no other kind can take."""

from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache, partial
from typing import IO
from wsgiref.types import WSGIApplication, WSGIEnvironment

from asgiref.typing import ASGIReceiveCallable, ASGISendCallable, HTTPScope
from cachetools import LRUCache
from django.db import DatabaseError, close_old_connections
from django.urls import Resolver404, resolve

from dashboard.deployment.probes import PROBES
from dashboard.intake import wsgi_calls
from dashboard.intake.bodies import Disconnected, Receiver
from dashboard.intake.lanes import RequestLane
from dashboard.middleware import REFUSAL, body_limits
from playbooks.accounts.selectors import team_slug_for_secret
from playbooks.domain.audit import digest
from playbooks.domain.limits import RateLimited, SenderStalled


class Kind(Enum):
    RENDER = auto()
    CONTEXT = auto()
    MODEL = auto()  # waits for a model
    OWN = auto()  # probes, refusals, and finding a token's team
    OTHER = auto()


KINDS_BY_VIEW = {
    "api:render_playbook": Kind.RENDER,
    "api:get_prompt": Kind.RENDER,
    "api:get_context": Kind.CONTEXT,
    "api:get_joint_context": Kind.CONTEXT,
    "api:try_program": Kind.MODEL,
    "program-try": Kind.MODEL,
    "job-sample": Kind.MODEL,
    "improve-sample": Kind.MODEL,
    "improve-model": Kind.MODEL,
    "connection-test": Kind.MODEL,
}
TOKENS_KEPT = 16_000
LONGEST_KEPT_PATH = 200


def lanes_for(threads: int) -> dict[Kind, RequestLane]:
    """`threads` is for ordinary requests, and the other lanes follow from it."""
    half, quarter = max(threads // 2, 1), max(threads // 4, 1)
    return {
        Kind.RENDER: RequestLane("renders", threads=2 * quarter, share=quarter, patience=30),
        Kind.CONTEXT: RequestLane(
            "context requests", threads=2 * quarter, share=quarter, patience=30
        ),
        Kind.MODEL: RequestLane(
            "requests that wait for a model", threads=4 * half, share=half, patience=2
        ),
        Kind.OWN: RequestLane("requests", threads=len(PROBES) + 2, share=1, patience=60),
        Kind.OTHER: RequestLane(
            "slow requests", threads=threads, share=half, patience=5, longest_line=256
        ),
    }


class Intake:
    def __init__(self, application: WSGIApplication, lanes: Mapping[Kind, RequestLane]) -> None:
        self._application, self._lanes = application, lanes
        self._receiver = Receiver()
        # By a token's digest. It admits nobody, and only the event loop's thread uses it.
        self._teams = LRUCache[str, str](TOKENS_KEPT)

    async def __call__(
        self, scope: HTTPScope, receive: ASGIReceiveCallable, send: ASGISendCallable
    ) -> None:
        environ, path = wsgi_calls.environ_of(scope), scope["path"]
        kind, party = (_kept_route if len(path) <= LONGEST_KEPT_PATH else _route)(path)
        if path.startswith(("/api/", "/mcp")):
            party = await self._team_of(environ) or party
        answering = partial(wsgi_calls.call, self._application, environ)
        with wsgi_calls.spool() as body:
            environ["wsgi.input"] = body
            try:
                await self._receive(party, environ, receive, body)
                answer = await self._lanes[kind].run(party, answering)
            except Disconnected:
                return
            except (RateLimited, SenderStalled) as refusal:
                environ[REFUSAL] = refusal  # Django words it, logs it and counts it
                answer = await self._lanes[Kind.OWN].run("refusals", answering)
                if isinstance(refusal, SenderStalled):
                    answer.headers.append((b"connection", b"close"))
        await answer.send(send)

    async def _receive(
        self, party: str, environ: WSGIEnvironment, receive: ASGIReceiveCallable, body: IO[bytes]
    ) -> None:
        """Write the body to the file and set its length, by which Django refuses one too long."""
        is_chunked = environ.pop("HTTP_TRANSFER_ENCODING", None) is not None
        stated = 0 if is_chunked else float(environ.get("CONTENT_LENGTH", 0))
        if not (is_chunked or stated):
            return
        is_upload = environ.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data")
        _, most = body_limits(environ["PATH_INFO"], is_upload=is_upload)
        if stated <= most:
            environ["CONTENT_LENGTH"] = "0"  # until all of it has come
            await self._receiver.receive(party, receive, body, most)
            environ["CONTENT_LENGTH"] = str(body.tell())
            body.seek(0)

    async def _team_of(self, environ: WSGIEnvironment) -> str | None:
        if not (secret := environ.get("HTTP_AUTHORIZATION", "").partition(" ")[2].strip()):
            return None
        if (team := self._teams.get(key := digest(secret))) is None:
            with suppress(RateLimited, DatabaseError):
                team = await self._lanes[Kind.OWN].run("tokens", partial(_look_up, secret))
            if team:
                self._teams[key] = team
        return team


def _look_up(secret: str) -> str | None:
    try:
        return team_slug_for_secret(secret)
    finally:
        close_old_connections()


def _route(path: str) -> tuple[Kind, str]:
    """The path's lane, and whose turn it takes there: its team's, or else its view's."""
    if path in PROBES:
        return Kind.OWN, path
    try:
        match = resolve(path)
    except Resolver404:  # static files among them
        return Kind.OTHER, "/"
    party = "/api" if path.startswith("/api/") else f"/{match.view_name}"
    return KINDS_BY_VIEW.get(match.view_name, Kind.OTHER), match.kwargs.get("team", party)


_kept_route = lru_cache(maxsize=4096)(_route)
