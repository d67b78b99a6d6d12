from typing import Any

from playbooks.maintenance.keys import secrets_give_up
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = (
        "Go on without an encryption key that is gone for good. Replaces a lost or damaged "
        "secrets.json, and lists the API keys and webhooks to enter again."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        owners = secrets_give_up()
        for owner in owners:
            self.stdout.write(f"Enter the secret of {owner} again.")
        if not owners:
            self.stdout.write("No stored secret is lost.")
