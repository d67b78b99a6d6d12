"""PLAYBOOK_DESK_HOME: the folder that holds the embedded database and the generated secrets."""

import base64
import contextlib
import fcntl
import json
import os
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet

from dashboard.files import atomic_write
from playbooks.domain.errors import Invalid, ModelUnavailable

SYSTEM_HOME = Path("/var/lib/playbook-desk")
DATABASE = "playbook_desk"
DATABASE_USER = "playbook_desk"


class LostKeys(SystemExit):
    """A home's secrets.json is missing or damaged. It stops the process, with what to do."""


def is_root() -> bool:
    return os.geteuid() == 0


def make_private_folder(path: Path) -> None:
    """Make a folder that others cannot list. One that exists keeps the permissions it has."""
    if not path.exists():
        make_private_folder(path.parent)
        path.mkdir(exist_ok=True)
        # Under root, Postgres runs as another user, who has to pass through.
        path.chmod(0o711 if is_root() else 0o700)


def new_secrets() -> dict[str, str]:
    return {
        "secret_key": secrets.token_urlsafe(48),
        "encryption_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
    }


def encryption_keys_in(file: Path) -> list[str]:
    """The keys in another home's secrets.json."""
    try:
        return _encryption_keys(json.loads(file.read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
        raise Invalid(f"{file} is not a home's secrets.json, or it is damaged.") from error


def _encryption_keys(stored: dict[str, Any]) -> list[str]:
    """Return the keys, the newest first. Raises ValueError if one is malformed."""
    keys = [stored["encryption_key"], *stored.get("older_encryption_keys", ())]
    for key in keys:
        Fernet(key)
    return keys


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        if chosen := os.environ.get("PLAYBOOK_DESK_HOME"):
            return cls(Path(chosen).expanduser().resolve())
        if is_root():  # Postgres will not run as root, and no other user can enter root's home
            return cls(SYSTEM_HOME)
        data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
        return cls(Path(data) / "playbook-desk")

    @property
    def socket_link(self) -> Path:
        """The link to the running server's socket folder, which needs a short path of its own."""
        return self.path / "socket"

    def database_settings(self) -> dict[str, Any]:
        return {
            "NAME": DATABASE,
            "USER": DATABASE_USER,
            "HOST": str(self.socket_link.resolve()),
            "PORT": 5432,
        }

    def secret(self, name: str) -> str:
        """Return `secret_key` or `encryption_key`. Both are made on first use."""
        return str(self._secrets()[name])

    def encryption_keys(self) -> list[str]:
        """Return the keys, the newest first."""
        return _encryption_keys(self._secrets())

    @contextlib.contextmanager
    def new_encryption_key(self) -> Iterator[None]:
        """Put a new key first, for the block to encrypt everything with. No key is lost before.

        The last key stays even then, for a process that read it just before it was replaced.
        """
        make_private_folder(self.path)
        with (self.path / "secrets.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            keys = [new_secrets()["encryption_key"], *self.encryption_keys()]
            self._set_keys(keys)
            yield
            self._set_keys(keys[:2])

    def make_secrets(self) -> None:
        """Write secrets.json, unless there is one."""
        make_private_folder(self.path)
        if not self._secrets_file.exists():
            # Of two processes one wins, and both agree.
            with contextlib.suppress(FileExistsError), atomic_write(self._secrets_file) as draft:
                draft.write(json.dumps(new_secrets()).encode())

    def replace_lost_secrets(self) -> None:
        """Make new secrets if they are missing or damaged. A damaged file is kept beside them."""
        try:
            self._secrets()
        except LostKeys:
            with contextlib.suppress(FileNotFoundError):
                self._secrets_file.rename(self.path / f"secrets.damaged-{int(time.time())}.json")
            self.make_secrets()
            if is_root():  # who may be looking after another user's home
                os.chown(self._secrets_file, self.path.stat().st_uid, self.path.stat().st_gid)

    @property
    def _secrets_file(self) -> Path:
        return self.path / "secrets.json"

    def _secrets(self) -> dict[str, Any]:
        if not (self.path / "postgres" / "PG_VERSION").exists():
            self.make_secrets()
        try:
            stored = dict(json.loads(self._secrets_file.read_bytes()))
            _encryption_keys(stored)
            if isinstance(stored["secret_key"], str) and stored["secret_key"]:
                return stored
            fault = "is damaged"
        except FileNotFoundError:
            fault = "is missing"
        except (ValueError, KeyError, TypeError):
            fault = "is damaged"
        raise LostKeys(
            f"Playbook Desk cannot run. {self._secrets_file} {fault}. It holds the key to the "
            "stored API keys and webhooks, so put your copy of it back. If there is none, run "
            "`playbook-desk reset_keys`, and enter those secrets again."
        )

    def _set_keys(self, keys: list[str]) -> None:
        stored = self._secrets() | {"encryption_key": keys[0], "older_encryption_keys": keys[1:]}
        file = self._secrets_file
        with atomic_write(file, replace=True) as draft:
            if is_root():  # who may be rotating the key of another user's home
                os.fchown(draft.fileno(), file.stat().st_uid, file.stat().st_gid)
            draft.write(json.dumps(stored).encode())


@dataclass(frozen=True)
class HomeKeys:
    """A home's encryption keys, read at each use, so that a rotation needs no restart."""

    home: Home

    def __iter__(self) -> Iterator[str]:
        try:
            return iter(self.home.encryption_keys())
        except LostKeys as error:  # while it runs, only what needs a secret fails
            raise ModelUnavailable(
                "The server's encryption key is missing or damaged. Ask its operator to put "
                "secrets.json back."
            ) from error
