import time
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from playbooks.adapters import encryption
from playbooks.adapters.openai_chat import Chat, Endpoint
from playbooks.domain.addresses import check_url
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_name, clip
from playbooks.models import Connection
from playbooks.services.audit import audit_record
from playbooks.services.common import unless_taken

TEST_SECONDS = 20


@dataclass(frozen=True)
class ConnectionDetails:
    """An `api_key` of None keeps the stored one; an empty one removes it."""

    base_url: str
    model: str
    api_key: str | None = None
    temperature: float | None = None
    timeout: float = 60


@transaction.atomic
def connection_create(*, actor: Actor, slug: str, details: ConnectionDetails) -> Connection:
    actor.require(Ability.ADMINISTER)
    check_slug(slug)
    if slug == BUILTIN:
        raise Conflict(f"“{BUILTIN}” always exists. Choose another slug.")
    connection = Connection(team_id=actor.team_id, slug=slug)
    _fill(connection, details)
    with unless_taken(f"connection “{slug}”"):
        connection.save()
    audit_record(
        actor, Action.CONNECTION_CREATED, f"connection {slug}", after=described(connection)
    )
    return connection


@transaction.atomic
def connection_update(
    *, actor: Actor, connection: Connection, details: ConnectionDetails
) -> Connection:
    actor.require(Ability.ADMINISTER, connection.team_id)
    connection = Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
    before = described(connection)
    _fill(connection, details)
    after = described(connection)
    # Otherwise an admin could read any stored key by pointing its connection at their own server.
    if after["base_url"] != before["base_url"] and before["has_key"] and details.api_key is None:
        raise Invalid("A new base URL needs the API key to be entered again.", field="api_key")
    if any(after[name] != before[name] for name in ("base_url", "model", "temperature")):
        connection.version += 1
    connection.save()
    if details.api_key:
        after["key_replaced"] = True
    if after != before:
        subject = f"connection {connection.slug}"
        audit_record(actor, Action.CONNECTION_CHANGED, subject, before=before, after=after)
    return connection


def connection_test(*, actor: Actor, connection: Connection) -> str:
    """Make one short call and say how it went, or raise ModelUnavailable with the cause."""
    actor.require(Ability.ADMINISTER, connection.team_id)
    started = time.monotonic()
    with Chat(endpoint(connection, longest_wait=TEST_SECONDS), retries=0) as chat:
        reply = chat.complete([{"role": "user", "content": "Reply with the word OK."}])
    seconds = time.monotonic() - started
    return f"{connection.model} answered “{clip(reply.text, 80)}” in {seconds:.1f} s."


def endpoint(connection: Connection, *, longest_wait: float | None = None) -> Endpoint:
    return Endpoint(
        name=connection.slug,
        identity=connection.choice.identity,
        base_url=connection.base_url,
        model=connection.model,
        api_key=connection.encrypted_key and encryption.decrypt(connection.encrypted_key),
        temperature=connection.temperature,
        timeout=min(connection.timeout, longest_wait or connection.timeout),
    )


def described(connection: Connection) -> dict[str, Any]:
    """All that may be shown of a connection: never its key."""
    fields = ("slug", "base_url", "model", "temperature", "timeout")
    shown = {name: getattr(connection, name) for name in fields}
    return shown | {"has_key": bool(connection.encrypted_key)}


def _fill(connection: Connection, details: ConnectionDetails) -> None:
    connection.base_url = details.base_url.strip()
    check_url(connection.base_url, allow_private=settings.ALLOW_PRIVATE_URLS)
    connection.model = clean_name(details.model, field="model")
    connection.temperature, connection.timeout = details.temperature, details.timeout
    if details.api_key is not None:
        key = details.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid("The API key holds a character that no header can.", field="api_key")
        connection.encrypted_key = key and encryption.encrypt(key)
