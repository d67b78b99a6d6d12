from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from dashboard.home import encryption_keys_in
from playbooks.domain.errors import DeskError
from playbooks.domain.text import counted
from playbooks.formats.backup_file import BackupReader
from playbooks.maintenance.backups import backup_restore
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = "Fill an empty home or database from a backup: all of it, or none."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="what `backup` wrote")
        parser.add_argument(
            "--keys-from",
            type=Path,
            metavar="FILE",
            help="the old home's secrets.json, whose key opens the stored API keys and webhooks",
        )
        parser.add_argument(
            "--lose-secrets",
            action="store_true",
            help="go on even if no key opens the stored API keys and webhooks",
        )

    def handle(
        self, *args: Any, file: Path, keys_from: Path | None, lose_secrets: bool, **options: Any
    ) -> None:
        try:
            keys = encryption_keys_in(keys_from) if keys_from else []
            with file.open("rb") as opened:
                backup = BackupReader(opened)
                secrets, breaks = backup_restore(backup, old_keys=keys, lose_secrets=lose_secrets)
        except OSError as error:
            raise CommandError(f"{error.filename} cannot be read: {error.strerror}.") from error
        except DeskError as error:
            raise CommandError(f"{error} Nothing was restored.") from error
        rows, taken = counted(backup.manifest.rows, "row"), backup.manifest.taken_at
        self.stdout.write(f"Restored {rows}, as of {taken:%Y-%m-%d %H:%M:%S} UTC.")
        for owner in secrets.unreadable:
            self.stdout.write(f"Enter the secret of {owner} again.")
        if breaks:
            raise CommandError("\n".join(["It is restored, but its audit is broken.", *breaks]))
        self.stdout.write("Every audit chain is whole.")
