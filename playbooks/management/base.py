from typing import Any

from django.core.management.base import BaseCommand, CommandError

from playbooks.domain.errors import DeskError


class DeskCommand(BaseCommand):
    """Prints a refusal as one line, and skips the system checks, which would load every view."""

    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except DeskError as error:
            raise CommandError(str(error)) from error
