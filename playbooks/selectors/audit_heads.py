"""The head of a team's audit, which is the one thing that an unchanged `render` reads."""

import threading
from typing import Any

import psycopg
from django.db import connection

from playbooks.domain.audit import digest
from playbooks.models import AuditHead, Token
from playbooks.selectors.sql import fetch

# A subquery, since a join takes longer to plan than this takes to run.
_HEAD = f"""
    SELECT (SELECT hash FROM {AuditHead._meta.db_table} WHERE team_id = token.team_id)
    FROM {Token._meta.db_table} AS token WHERE digest = %s AND revoked_at IS NULL"""

_thread = threading.local()


def head_for_secret(secret: str) -> str | None:
    """The hash of the team's latest event, or None if the token is not one that admits."""
    is_pooled = "pool" in connection.settings_dict["OPTIONS"]
    rows = (_fetch_unpooled if is_pooled else fetch)(_HEAD, digest(secret))
    return rows[0][0] if rows else None


def _fetch_unpooled(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """On a connection that the thread keeps. Taking one from the pool costs more than the query.

    Returns no rows if the connection fails, and opens another the next time.
    """
    try:
        if (cursor := getattr(_thread, "cursor", None)) is None:
            opened = psycopg.connect(**connection.get_connection_params(), autocommit=True)
            cursor = _thread.cursor = opened.cursor()
        return list(cursor.execute(query, parameters).fetchall())
    except psycopg.Error:
        if cursor := vars(_thread).pop("cursor", None):
            cursor.connection.close()
        return []
