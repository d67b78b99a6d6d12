"""Reading PLAYBOOK_DESK_ variables. A bad value stops the process, with the variable's name."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import urlsplit

from cryptography.fernet import Fernet

from dashboard.deployment.safety import is_loopback

T = TypeVar("T")


def parsed(name: str, text: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(text)
    except ValueError as error:
        raise SystemExit(f"PLAYBOOK_DESK_{name} is wrong: {error}.") from None


def number(name: str, default: int) -> int:
    text = os.environ.get(f"PLAYBOOK_DESK_{name}") or str(default)
    return parsed(name, text, whole_number)


def whole_number(text: str) -> int:
    if not text.strip().isdecimal():
        raise ValueError(f"“{text}” is not a whole number")
    return int(text)


def one_of(choices: Sequence[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"“{text}” is not one of {', '.join(choices)}")
        return text.lower()

    return parse


def origin(text: str) -> str:
    """Return the scheme and host of an address that has no path, or "" for no address."""
    parts = urlsplit(text)
    if not text:
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must look like https://desk.example.com")
    if parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc:
        raise ValueError("it must end after the host and port, since no path prefix is supported")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def issuer(text: str) -> str:
    parts = urlsplit(text)
    is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
    if not (parts.hostname and (parts.scheme == "https" or is_local)):
        raise ValueError("it must be the provider's issuer URL, starting with https://")
    return text


def required(text: str) -> str:
    if not text:
        raise ValueError("it must be set")
    return text


def fernet_key(text: str) -> str:
    try:
        Fernet(text)
    except ValueError:
        raise ValueError("a key is 32 bytes in base64, as `generate_secrets` prints") from None
    return text
