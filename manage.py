#!/usr/bin/env python3
import os
import sys

from django.core.management import execute_from_command_line
from django.db import OperationalError


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    try:
        execute_from_command_line(sys.argv)
    except OperationalError as error:
        sys.exit(
            f"The database cannot be reached: {str(error).splitlines()[0]}\n"
            "Run scripts/start first, with the same PLAYBOOK_DESK_HOME, or set DATABASE_URL."
        )


if __name__ == "__main__":
    main()
