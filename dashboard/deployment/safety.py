"""The settings without which the product does not serve a public address."""

import ipaddress
from typing import Any

from django.conf import settings
from django.core import checks

SHORTEST_SECRET = 50
FEWEST_CHARACTERS = 10


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def require_safe(*, listens_publicly: bool = False) -> None:
    if (listens_publicly or settings.IS_PUBLIC) and (found := faults()):
        listed = "".join(f"\n- {fault}" for fault in found)
        raise SystemExit(f"Playbook Desk will not serve a public address like this.{listed}")


def faults() -> list[str]:
    secret = settings.SECRET_KEY
    is_weak = len(secret) < SHORTEST_SECRET or len(set(secret)) < FEWEST_CHARACTERS
    found = {
        f"Set PLAYBOOK_DESK_SECRET_KEY to at least {SHORTEST_SECRET} random characters. "
        "`playbook-desk generate_secrets` prints one.": settings.SECRET_KEY_IS_IN_HOME or is_weak,
        # A key that a container made up is gone with it, and no other machine has it.
        "Set PLAYBOOK_DESK_ENCRYPTION_KEYS, the same for every process on this database.": (
            settings.KEYS_ARE_IN_HOME and not settings.DATABASE_IS_IN_HOME
        ),
        "Set PLAYBOOK_DESK_PUBLIC_URL to the address that people open.": not settings.PUBLIC_URL,
        "Set PLAYBOOK_DESK_TRUSTED_PROXIES to the address of the proxy that ends TLS, or every "
        "request will be redirected to HTTPS without end.": (
            settings.SECURE_SSL_REDIRECT and not settings.TRUSTED_PROXIES
        ),
        "Unset PLAYBOOK_DESK_DEBUG, whose pages show settings and data.": settings.DEBUG,
    }
    return [fault for fault, holds in found.items() if holds]


def check(**kwargs: Any) -> list[checks.CheckMessage]:
    """Report the unsafe settings to `check --deploy`."""
    found = faults() if settings.IS_PUBLIC else []
    return [checks.Error(fault, id="dashboard.E001") for fault in found]
