"""Creating, changing, deleting, testing and opening connections to models."""

import json
import re
import time
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db import transaction

from playbooks.adapters import encryption
from playbooks.adapters.http_peers import Agent, MetricEndpoint
from playbooks.adapters.openai_chat import Chat
from playbooks.adapters.remote import Endpoint, Remote
from playbooks.audit.record import audit_record
from playbooks.db import connection_release, one, unless_taken
from playbooks.domain.addresses import check_url
from playbooks.domain.audit import Action
from playbooks.domain.calls import Fault
from playbooks.domain.errors import Conflict, Invalid, ModelUnavailable
from playbooks.domain.examples import Example
from playbooks.domain.programs import BUILTIN, ConnectionKind, Price, Target
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_name, clip, listed
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.engine import grading
from playbooks.engine.contracts import Prompt
from playbooks.engine.grading import Submission
from playbooks.engine.replies import UnusableReply
from playbooks.models import Connection
from playbooks.programs.selectors import active_jobs_calling, playbooks_choosing
from playbooks.rate_limits import model_use_count

PAGE_WAIT_SECONDS = 60
_HEADER_NAME = re.compile(r"(?!(?:host|content-.*|transfer-encoding)$)[a-z][a-z0-9_-]{0,99}", re.I)
_AZURE_DEPLOYMENT = re.compile(r"(https://[\w.-]+)/openai/deployments/([\w.-]+).*api-version=")
_SETTINGS = (
    *("temperature", "max_tokens", "timeout", "retry"),
    *("concurrency", "prompt_price", "completion_price", "cached_price"),
)


@dataclass(frozen=True)
class ConnectionDetails:
    """An `api_key` of None keeps the stored one; an empty one removes it."""

    base_url: str
    model: str = ""
    api_key: str | None = None
    temperature: float | None = None
    timeout: float = 60
    max_tokens: int | None = None
    auth_header: str = "Authorization"
    retry: bool = False
    concurrency: int = 16
    prompt_price: float | None = None
    completion_price: float | None = None
    cached_price: float | None = None


@transaction.atomic
def connection_create(
    *,
    actor: Actor,
    slug: str,
    details: ConnectionDetails,
    kind: ConnectionKind = ConnectionKind.CHAT,
) -> Connection:
    actor.require(Ability.ADMINISTER)
    check_slug(slug)
    if slug == BUILTIN:
        raise Conflict(f"“{BUILTIN}” always exists. Choose another slug.")
    connection = Connection(team_id=actor.team_id, slug=slug, kind=kind)
    _fill(connection, details)
    with unless_taken(f"connection “{slug}”"):
        connection.save()
    audit_record(
        actor, Action.CONNECTION_CREATED, f"connection {slug}", after=described(connection)
    )
    return connection


@transaction.atomic
def connection_update(
    *,
    actor: Actor,
    connection: Connection,
    details: ConnectionDetails,
    version: Version | None = None,
) -> Connection:
    actor.require(Ability.ADMINISTER, connection.team_id)
    connection = Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
    before = described(connection)
    require_version(version, version_of(before), f"Connection {connection.slug}")
    _fill(connection, details)
    after = described(connection)
    # Otherwise an admin could read any stored key by pointing its connection at their own server.
    if after["base_url"] != before["base_url"] and before["has_key"] and details.api_key is None:
        raise Invalid("A new base URL needs the API key to be entered again.", field="api_key")
    if any(
        after[name] != before[name] for name in ("base_url", "model", "temperature", "max_tokens")
    ):
        connection.version += 1
    connection.save()
    if details.api_key:
        after["key_replaced"] = True
    if after != before:
        subject = f"connection {connection.slug}"
        audit_record(actor, Action.CONNECTION_CHANGED, subject, before=before, after=after)
    return connection


@transaction.atomic
def connection_rename(*, actor: Actor, connection: Connection, slug: str) -> Connection:
    """Change its slug. Programs and jobs know it by its id, so they follow."""
    connection = _lock(actor, connection)
    check_slug(slug)
    if slug == BUILTIN:
        raise Invalid(f"“{BUILTIN}” always exists. Choose another slug.", field="slug")
    if slug != connection.slug:
        before, connection.slug = {"slug": connection.slug}, slug
        with unless_taken(f"connection “{slug}”"):
            connection.save(update_fields=["slug"])
        subject = f"connection {slug}"
        audit_record(actor, Action.CONNECTION_RENAMED, subject, before=before, after={"slug": slug})
    return connection


@transaction.atomic
def connection_delete(*, actor: Actor, connection: Connection) -> None:
    connection = _lock(actor, connection)
    check_deletable(connection)
    subject, before = f"connection {connection}", described(connection)
    connection.delete()
    audit_record(actor, Action.CONNECTION_DELETED, subject, before=before)


def check_deletable(connection: Connection) -> None:
    if playbooks := playbooks_choosing(connection):
        raise Conflict(
            f"Connection {connection} is in the program of {listed(playbooks)}. "
            "Choose another there first."
        )
    if jobs := active_jobs_calling(connection):
        raise Conflict(
            f"Connection {connection} is in use by {listed(jobs)}. Wait, or cancel that first."
        )


def _lock(actor: Actor, connection: Connection) -> Connection:
    actor.require(Ability.ADMINISTER, connection.team_id)
    rows = Connection.objects.select_for_update().filter(pk=connection.pk)
    return one(rows, f"connection “{connection}”")


def connection_test(*, actor: Actor, connection: Connection) -> str:
    """Make one short call and say how it went, or raise ModelUnavailable with the cause."""
    actor.require(Ability.ADMINISTER, connection.team_id)
    model_use_count(actor)
    text = "Reply with the word OK."
    prompt = Prompt("", text, inputs={"input": text})
    if connection.kind == ConnectionKind.METRIC:
        prompt = Prompt("", json.dumps(Submission(Example(0, {"input": text}, "OK"), "OK").fields))
    connection_release()
    started = time.monotonic()
    with connect(connection, scope=f"test:{time.time()}", for_a_page=True) as remote:
        reply = remote.answer(prompt, 0)
    if reply.transient:
        raise ModelUnavailable(reply.transient)
    if reply.fault and reply.fault is not Fault.CUT_OFF:  # a model that rambles was still reached
        raise ModelUnavailable(f"{reply.fault.described} {reply.fault.remedy}".strip())
    if connection.kind == ConnectionKind.METRIC:
        try:
            grading.EndpointGrader.read(reply)
        except UnusableReply as error:
            raise ModelUnavailable(f"Connection {connection} gave no score. {error}") from error
    seconds = time.monotonic() - started
    said = f"{connection.model or 'It'} answered “{clip(reply.output, 80)}” in {seconds:.1f} s."
    return f"{said} {reply.note}".strip()


def connection_create_tested(*, actor: Actor, slug: str, details: ConnectionDetails) -> str:
    """Add a language model only if it passes its test, and say how that went."""
    actor.require(Ability.ADMINISTER)
    unsaved = Connection(team_id=actor.team_id, slug=slug)
    _fill(unsaved, details)
    said = connection_test(actor=actor, connection=unsaved)
    connection_create(actor=actor, slug=slug, details=details)
    return said


def connect(
    connection: Connection,
    *,
    scope: str,
    seed: int | None = None,
    target: Target = Target.ACTOR,
    for_a_page: bool = False,
) -> Remote:
    """Open the connection, which the caller closes. A call for a page is never retried."""
    may_retry = connection.retry or connection.kind != ConnectionKind.AGENT
    endpoint = Endpoint(
        name=connection.slug,
        identity=connection.choice.identity,
        base_url=connection.base_url,
        model=connection.model,
        api_key=connection.encrypted_key and encryption.decrypt(connection.encrypted_key),
        auth_header=connection.auth_header,
        temperature=connection.temperature,
        max_tokens=connection.max_tokens,
        timeout=connection.timeout,
        retries=settings.MODEL_RETRIES if may_retry else 0,
        target=target,
        price=connection.price or Price(),
    )
    if for_a_page:
        endpoint = replace(endpoint, retries=0, timeout=min(endpoint.timeout, PAGE_WAIT_SECONDS))
    if connection.kind == ConnectionKind.AGENT:
        return Agent(endpoint, scope=scope)
    if connection.kind == ConnectionKind.METRIC:
        return MetricEndpoint(endpoint)
    return Chat(endpoint, seed=seed)


def described(connection: Connection) -> dict[str, Any]:
    """All that may be shown of a connection: never its key."""
    fields = ("slug", "kind", "base_url", "model", "auth_header", *_SETTINGS)
    shown = {name: getattr(connection, name) for name in fields}
    return shown | {"has_key": bool(connection.encrypted_key)}


def _api_root(url: str) -> str:
    """Return the URL without a pasted `/chat/completions`. Refuses Azure's deployment URLs."""
    if azure := _AZURE_DEPLOYMENT.match(url):
        raise Invalid(
            f"Use Azure's v1 API: the base URL is {azure[1]}/openai/v1, and the model is the "
            f"deployment's name, {azure[2]}.",
            field="base_url",
        )
    return re.sub(r"/chat/completions/?$", "", url)


def _fill(connection: Connection, details: ConnectionDetails) -> None:
    connection.base_url = details.base_url.strip()
    if connection.kind == ConnectionKind.CHAT:
        connection.base_url = _api_root(connection.base_url)
    check_url(connection.base_url, allow_private=settings.ALLOW_PRIVATE_URLS)
    if connection.kind == ConnectionKind.CHAT:
        connection.model = clean_name(details.model, field="model")
    connection.auth_header = details.auth_header.strip()
    if not _HEADER_NAME.fullmatch(connection.auth_header):
        raise Invalid("Give a header's name, such as X-Api-Key.", field="auth_header")
    for name in _SETTINGS:
        setattr(connection, name, getattr(details, name))
    if details.api_key is not None:
        key = details.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid("The API key holds a character that no header can.", field="api_key")
        connection.encrypted_key = key and encryption.encrypt(key)
