"""Connections' API keys, and webhooks' URLs and secrets, at rest."""

from collections.abc import Iterable

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from playbooks.domain.errors import ModelUnavailable

LOST = "lost:"  # before a token whose key the operator has given up. It opens if that key turns up


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token.removeprefix(LOST)).decode()
    except InvalidToken as error:
        raise ModelUnavailable(
            "This connection's API key was stored under an encryption key that the server no "
            "longer has. Enter the API key again."
        ) from error


def reencrypt(token: str, other_keys: Iterable[str] = ()) -> str | None:
    """The same secret under the first key, or None if none of ours or the others opens it."""
    try:
        return _cipher(other_keys).rotate(token.removeprefix(LOST)).decode()
    except InvalidToken:
        return None


def _cipher(other_keys: Iterable[str] = ()) -> MultiFernet:
    """Return a cipher that encrypts with the first key and decrypts with any."""
    return MultiFernet([Fernet(key) for key in (*settings.ENCRYPTION_KEYS, *other_keys)])
