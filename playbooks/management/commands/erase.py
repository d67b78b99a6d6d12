import argparse
import getpass
import sys
from typing import Any

from django.core.management.base import CommandParser

from playbooks.accounts.selectors import team_named
from playbooks.domain.erasing import Eraser
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.maintenance.erasing import text_erase
from playbooks.maintenance.occurrences import occurrences
from playbooks.management.base import DeskCommand


class Command(DeskCommand):
    help = (
        "Show where a text occurs in what a team stores, and with --yes erase it for good. "
        "The text is read from standard input, which keeps it out of the shell's history."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("team", help="the team's slug")
        parser.add_argument("--yes", action="store_true", help="erase it; this cannot be undone")
        parser.add_argument(
            "--whole-words",
            action=argparse.BooleanOptionalAction,
            default=True,
            help="leave longer words that hold the text alone",
        )
        parser.add_argument("--reason", default="", help="for the audit")

    def handle(
        self, *args: Any, team: str, yes: bool, whole_words: bool, reason: str, **options: Any
    ) -> None:
        actor = Actor.operator(team_named(team).pk)
        text = getpass.getpass("Text to erase: ") if sys.stdin.isatty() else sys.stdin.read()
        eraser = Eraser(text, whole_words=whole_words)
        if yes:
            found = text_erase(actor=actor, eraser=eraser, reason=reason)
        else:
            found = occurrences(actor, eraser)
        for place in found.places.values():
            self.stdout.write(f"{place.name}: {place.count:,}")
        if found.files:
            self.stdout.write(f"Waiting files, deleted whole: {len(found.files):,}")
        for place in found.kept.values():
            self.stdout.write(f"{place.name}: stays in {counted(place.count, 'name')}")
        for place in found.within_words.values():
            records = counted(place.count, "record")
            self.stdout.write(f"{place.name}: stays within longer words in {records}")
        records = counted(found.count, "record")
        self.stdout.write(
            f"Erased from {records}." if yes else f"Found in {records}. Add --yes to erase it."
        )
