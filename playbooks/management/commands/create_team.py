from typing import Any

from django.core.management.base import CommandParser

from playbooks.accounts.teams import team_create
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = "Make a team."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", help="the team's name in URLs")
        parser.add_argument("--name", default="", help="its name on pages (default: the slug)")

    def handle(self, *args: Any, slug: str, name: str, **options: Any) -> None:
        self.stdout.write(f"Made team {team_create(slug=slug, name=name).slug}.")
