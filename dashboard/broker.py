"""Celery's queue in the product's own Postgres, so that the default needs no second server."""

import os
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from psycopg.conninfo import make_conninfo

OWN_DATABASE = "pgmq://own-database"  # names the transport; `conn_string` says where it is

# pgmq keeps only five parts of a connection string. libpq takes these from the environment.
_TLS_VARIABLES = {
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
}
# Without these, a request that queues a task would wait for as long as Redis is silent.
REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 3, "socket_keepalive": True}


def tls_options(url: str) -> dict[str, Any] | None:
    """Check the broker's certificate and its name, which kombu leaves undone by default."""
    if url.startswith("rediss://"):
        return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    if url.startswith("amqps://"):
        host = None if ";" in url else urlsplit(url).hostname  # of several, kombu names each
        return {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": host}
    return None


def transport_options(database: Mapping[str, Any]) -> dict[str, Any]:
    parts = {
        "host": database["HOST"],
        "port": database["PORT"] or 5432,
        "dbname": database["NAME"],
        "user": database["USER"],
        "password": database.get("PASSWORD"),
    }
    # pgmq parses the string and then joins its values again without quoting, so each is quoted
    # once more here. A password with a space in it would not survive otherwise.
    quoted = {name: _quoted(str(value)) for name, value in parts.items() if value}
    return {
        "conn_string": make_conninfo(**quoted),
        "init_extension": False,
        "use_notify": False,  # it deadlocks simultaneous publishers, and blocks them in pg_dump
        "polling_interval": 0.1,
        "wait_time_seconds": 0,
        "pool_timeout": 2,
        "pool_size": 4,
        "visibility_timeout": 10,
    }


def share_tls_options(database: Mapping[str, Any]) -> None:
    for option, variable in _TLS_VARIABLES.items():
        if value := database.get("OPTIONS", {}).get(option):
            os.environ[variable] = str(value)


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
