"""Connections' API keys at rest."""

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from playbooks.domain.errors import ModelUnavailable


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token).decode()
    except InvalidToken as error:
        raise ModelUnavailable(
            "This connection's API key was stored under an encryption key that the server no "
            "longer has. Enter the API key again."
        ) from error


def _cipher() -> MultiFernet:
    """The first key encrypts; any of them decrypts."""
    return MultiFernet([Fernet(key) for key in settings.ENCRYPTION_KEYS])
