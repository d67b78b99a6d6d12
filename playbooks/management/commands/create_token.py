from typing import Any

from django.core.management.base import CommandParser

from playbooks.accounts.selectors import team_named
from playbooks.accounts.teams import token_create
from playbooks.domain.roles import TOKEN_ROLES, Actor, Role
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = "Print a new API token. It cannot be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", help="the team's slug")
        parser.add_argument("--role", required=True, choices=[role.value for role in TOKEN_ROLES])
        parser.add_argument("--name", default="", help="how the audit names it (default: the role)")

    def handle(self, *args: Any, slug: str, role: str, name: str, **options: Any) -> None:
        actor = Actor.operator(team_named(slug).pk)
        _, secret = token_create(actor=actor, role=Role(role), name=name)
        self.stdout.write(secret)
