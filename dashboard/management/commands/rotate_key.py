from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from playbooks.domain.text import counted
from playbooks.maintenance.keys import key_rotate
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = (
        "Encrypt API keys and webhooks again, under a new key in the home, or else under the first "
        "key in PLAYBOOK_DESK_ENCRYPTION_KEYS."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        is_in_home = settings.KEYS_ARE_IN_HOME
        with settings.HOME.new_encryption_key() if is_in_home else nullcontext():
            done = key_rotate()
        key = "a new key" if is_in_home else "the first key"
        self.stdout.write(f"Encrypted {counted(done.count, 'secret')} under {key}.")
        if done.unreadable:
            raise CommandError(
                f"No key opens the secrets of {', '.join(done.unreadable)}. Enter them again, or "
                "add their key to PLAYBOOK_DESK_ENCRYPTION_KEYS and repeat this."
            )
        if not is_in_home:
            self.stdout.write("Any other key can now leave PLAYBOOK_DESK_ENCRYPTION_KEYS.")
