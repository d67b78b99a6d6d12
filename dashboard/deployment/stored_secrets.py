"""Refusing to start with an encryption key that does not open what is stored."""

from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError, connection

from playbooks.maintenance.keys import unreadable_secrets

NAMED = 5


def require_readable() -> None:
    """Exit if no key opens a stored secret. A database that is down is left to the probes."""
    if settings.KEYS_ARE_IN_HOME:
        settings.HOME.encryption_keys()  # which stops the process if their file is lost
    owners: list[str] = []
    with suppress(DatabaseError):
        owners = unreadable_secrets()
    if not connection.in_atomic_block:
        connection.close()
    if not owners:
        return
    named = ", ".join(owners[:NAMED]) + (" and others" if len(owners) > NAMED else "")
    remedy = "Add the key that they were stored under to PLAYBOOK_DESK_ENCRYPTION_KEYS."
    if settings.KEYS_ARE_IN_HOME:
        remedy = f"Put the secrets.json that they were stored under in {settings.HOME.path}."
    raise SystemExit(
        f"Playbook Desk cannot run. No encryption key opens the secrets of {named}. {remedy} "
        "If it is gone for good, run `playbook-desk reset_keys`, and enter those secrets again."
    )
