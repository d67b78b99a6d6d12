"""DATABASE_URL, as Django's settings and as a connection string."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url
from psycopg.conninfo import make_conninfo

_SETTINGS = {
    "host": "HOST",
    "port": "PORT",
    "dbname": "NAME",
    "user": "USER",
    "password": "PASSWORD",
}
_NOT_LIBPQS = ("pool", "assume_role", "isolation_level", "server_side_binding", "prepare_threshold")


def database_settings(url: str) -> dict[str, Any]:
    """As in libpq, `?host=` and its like override the same part of the address."""
    wrong = "DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
    if not url.startswith(("postgres://", "postgresql://")):
        raise SystemExit(wrong)
    try:
        database: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise SystemExit(f"{wrong} Percent-encode any / ? # or @ in the password.") from None
    options = database.setdefault("OPTIONS", {})
    for pair in urlsplit(url).query.split("&"):
        name, _, value = pair.partition("=")
        if name in _SETTINGS:
            options.pop(name, None)  # where a + has become a space, and `true` a boolean
            database[_SETTINGS[name]] = unquote(value)
    if not (database["NAME"] or options.get("service")):
        raise SystemExit(f"{wrong} It names no database.")
    return database


def connection_string(database: Mapping[str, Any]) -> str:
    """Return what makes libpq connect just as Django does with these settings."""
    options = {k: v for k, v in database.get("OPTIONS", {}).items() if k not in _NOT_LIBPQS}
    given = {name: database[key] for name, key in _SETTINGS.items() if database.get(key)}
    return make_conninfo(**options | given)
