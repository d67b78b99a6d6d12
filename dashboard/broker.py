"""Celery's queue in the product's own Postgres, so that the default needs no second server."""

import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from kombu.transport import TRANSPORT_ALIASES

from dashboard.database.url import connection_string

TRANSPORT_ALIASES["own-pgmq"] = "dashboard.database.transport:QueueTransport"
OWN_DATABASE = "own-pgmq://database"  # names the transport; `conn_string` says where it is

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
    return {
        "conn_string": connection_string(database),
        "use_notify": False,  # it deadlocks simultaneous publishers, and blocks them in pg_dump
        "polling_interval": 0.1,
        "wait_time_seconds": 0,
        "pool_timeout": 2,
        "pool_size": 4,
        "visibility_timeout": 10,
    }
