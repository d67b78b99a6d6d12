"""PLAYBOOK_DESK_HOME: the folder that holds the embedded database and the generated secrets."""

import base64
import contextlib
import json
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SYSTEM_HOME = Path("/var/lib/playbook-desk")
DATABASE = "playbook_desk"
DATABASE_USER = "playbook_desk"


def is_root() -> bool:
    return os.geteuid() == 0


def make_private_folder(path: Path) -> None:
    """Make a folder that others cannot list. One that exists keeps the permissions it has."""
    if not path.exists():
        make_private_folder(path.parent)
        path.mkdir(exist_ok=True)
        # Under root, Postgres runs as another user, who has to pass through.
        path.chmod(0o711 if is_root() else 0o700)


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
        """Points to the running server's socket folder, which needs a short path of its own."""
        return self.path / "socket"

    def database_settings(self) -> dict[str, Any]:
        return {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": DATABASE,
            "USER": DATABASE_USER,
            "HOST": str(self.socket_link.resolve()),
            "PORT": 5432,
        }

    def secret(self, name: str) -> str:
        """`secret_key` or `encryption_key`. Both are made on first use and never replaced."""
        file = self.path / "secrets.json"
        if not file.exists():
            make_private_folder(self.path)
            made = {
                "secret_key": secrets.token_urlsafe(48),
                "encryption_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            }
            # Linked into place when complete, so that of two processes one wins and both agree.
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft:
                json.dump(made, draft)
                draft.flush()
                os.fsync(draft.fileno())
                with contextlib.suppress(FileExistsError):
                    os.link(draft.name, file)
        return str(json.loads(file.read_text())[name])
