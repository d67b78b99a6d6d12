from typing import Any

from django.core.management.base import CommandError

from playbooks.audit.selectors import first_break
from playbooks.domain.text import counted
from playbooks.management.base import DeskCommand
from playbooks.models import Team


class Command(DeskCommand):
    help = "Check every team's audit chain, and name the first bad event of any that is broken."

    def handle(self, *args: Any, **options: Any) -> None:
        broken = []
        for team in Team.objects.order_by("slug"):
            if fault := first_break(team):
                broken.append(f"Team {team.slug}: {fault}.")
            else:
                head = team.audit_head
                events = counted(head.sequence, "event")
                self.stdout.write(f"Team {team.slug}: {events}, whole. Head {head.hash}")
        if broken:
            raise CommandError("\n".join(broken))
