import getpass
import sys
from typing import Any

from django.core.management.base import CommandParser

from playbooks.accounts.members import member_create
from playbooks.accounts.selectors import team_named
from playbooks.domain.roles import MEMBER_ROLES, Actor, Role
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = "Make a member of a team, who signs in at /login/."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the user name")
        parser.add_argument("--team", required=True, help="the team's slug")
        parser.add_argument("--role", required=True, choices=[role.value for role in MEMBER_ROLES])
        parser.add_argument(
            "--password-stdin",
            action="store_true",
            help="read the password from standard input instead of asking for it",
        )

    def handle(
        self, *args: Any, name: str, team: str, role: str, password_stdin: bool, **options: Any
    ) -> None:
        actor = Actor.operator(team_named(team).pk)
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else getpass.getpass()
        member_create(actor=actor, username=name, role=Role(role), password=password)
        self.stdout.write(f"Added {name} to team {team} as {role}.")
