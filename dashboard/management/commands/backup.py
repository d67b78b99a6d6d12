from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from dashboard.files import atomic_write
from playbooks.domain.text import counted
from playbooks.maintenance.backups import backup_write
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = "Write everything to one file, as of one moment. The product can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as desk.zip")
        parser.add_argument(
            "--with-keys",
            action="store_true",
            help="add the home's encryption keys, so that whoever has the file has the API keys",
        )
        parser.add_argument(
            "--without-keys",
            action="store_false",
            dest="with_keys",
            help="leave them out, as by default (keys from the environment always are)",
        )

    def handle(self, *args: Any, file: Path, with_keys: bool, **options: Any) -> None:
        if file.exists():
            raise CommandError(f"{file} exists, and a backup overwrites nothing.")
        keys = list(settings.ENCRYPTION_KEYS) if settings.KEYS_ARE_IN_HOME else []
        try:
            with atomic_write(file) as draft:
                manifest = backup_write(draft, keys=keys if with_keys else [])
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}.") from error
        self.stdout.write(f"Wrote {counted(manifest.rows, 'row')} to {file}.")
        if manifest.encryption_keys:
            self.stdout.write("It holds the encryption key: whoever has it can read the API keys.")
        else:
            place = settings.HOME.path / "secrets.json" if keys else "PLAYBOOK_DESK_ENCRYPTION_KEYS"
            self.stdout.write(f"It holds no encryption key. A restore needs the one in {place}.")
