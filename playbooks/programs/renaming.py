"""Renaming and deleting a connection. Programs and jobs know it by its id, so they follow."""

from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.db import one, unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, listed
from playbooks.models import Connection
from playbooks.programs import selectors as program_selectors
from playbooks.programs.connections import described


@transaction.atomic
def connection_rename(*, actor: Actor, connection: Connection, slug: str) -> Connection:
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
    if playbooks := program_selectors.playbooks_choosing(connection):
        raise Conflict(
            f"Connection {connection} is in the program of {listed(playbooks)}. "
            "Choose another there first."
        )
    if jobs := program_selectors.active_jobs_calling(connection):
        raise Conflict(
            f"Connection {connection} is in use by {listed(jobs)}. Wait, or cancel that first."
        )


def _lock(actor: Actor, connection: Connection) -> Connection:
    actor.require(Ability.ADMINISTER, connection.team_id)
    rows = Connection.objects.select_for_update().filter(pk=connection.pk)
    return one(rows, f"connection “{connection}”")
