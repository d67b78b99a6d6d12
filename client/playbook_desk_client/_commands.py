"""`pull`, `push` and `check`, for a playbook's file that is kept in a repository."""

import argparse
import json
import re
import shutil
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from playbook_desk_client._checks import UNDECIDED, check
from playbook_desk_client._errors import Error
from playbook_desk_client._server import PATIENT, Server

FORMATS = ("native", "ax", "delia", "ace", "skillbook", "markdown")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        server = Server(options.slug, options.url, None, PATIENT)
        try:
            if options.command == "check":
                fields = {name: vars(options)[name] for name in ("dataset", "label", "max_calls")}
                return check(
                    server, options.file, fields, markdown=options.markdown, timeout=options.timeout
                )
            if options.command == "pull":
                _pull(server, options.file, options.format)
            else:
                _push(
                    server,
                    options.file,
                    mirror=options.mirror,
                    preview=options.dry_run,
                    counts_from=options.counts_from,
                )
        finally:
            server.close()
    except (Error, OSError, ValueError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return UNDECIDED if options.command == "check" else 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="playbook-desk-client",
        description="Keep a playbook's file in step with the server.",
        epilog="The token is read from PLAYBOOK_DESK_TOKEN.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    pull = commands.add_parser("pull", help="write the latest revision to a file")
    push = commands.add_parser("push", help="import a file's changes")
    checking = commands.add_parser(
        "check",
        help="compare a file with what is live",
        epilog="Exits 0 for a pass, 1 for a regression, and 2 if it could not tell.",
    )
    for command in (pull, push, checking):
        command.add_argument("slug", help="of the playbook")
        command.add_argument("file", type=Path)
        command.add_argument("--url", help="of the server; by default PLAYBOOK_DESK_URL")
    pull.add_argument("--format", choices=FORMATS, help="by default the one that the file has")
    push.add_argument("--mirror", action="store_true", help="also remove what the file lacks")
    push.add_argument("--dry-run", action="store_true", help="only say what would change")
    push.add_argument(
        "--counts-from",
        default="",
        metavar="CHOICE",
        help="where the file's counts come from, if the server asks",
    )
    checking.add_argument("--dataset", required=True, metavar="NAME", help="of the examples")
    checking.add_argument("--label", help="of what is live; by default the latest revision")
    checking.add_argument("--markdown", type=Path, metavar="FILE", help="write the report here too")
    checking.add_argument("--max-calls", type=int, metavar="N", help="of the models")
    checking.add_argument(
        "--timeout", type=float, default=3600, metavar="SECONDS", help="by default an hour"
    )
    return parser


def _pull(server: Server, file: Path, name: str | None) -> None:
    target = file.resolve()  # so that a link stays a link
    old = target.read_bytes() if target.exists() else None
    name = name or _format_of(file, old or b"")
    new = server.send("GET", f"{server.playbook}/export", params={"format": name}).content
    if new == old:
        print(f"{file} is up to date.")
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(new)
        if old is not None:
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {file} ({name}).")


def _format_of(file: Path, content: bytes) -> str:
    try:
        value = json.loads(content)
    except ValueError:
        if re.search(rb"\] helpful=\d+ harmful=\d+ ::", content):
            return "ace"
        by_suffix = {".md": "markdown", ".mdc": "markdown", ".markdown": "markdown", ".txt": "ace"}
        return by_suffix.get(file.suffix.lower(), "native")
    if not isinstance(value, dict):
        return "delia"
    if "playbook_desk" in value:
        return "native"
    if "skills" in value or isinstance(value.get("bullets"), dict):
        return "skillbook"
    if "bullets" in value:
        return "delia"
    return "ax" if "playbook" in value or "sections" in value else "native"


def _push(server: Server, file: Path, *, mirror: bool, preview: bool, counts_from: str) -> None:
    said = server.ask(
        "POST",
        f"{server.playbook}/import",
        data={"mirror": mirror, "preview": preview}
        | ({"counts_from": counts_from} if counts_from else {}),
        files={"file": (file.name, file.read_bytes())},
    )
    for warning in said["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
    if preview:
        for choice in said.get("count_choices", ()):
            print("--counts-from {name}: {description} ({sums}).".format(**choice))
    counts = ", ".join(f"{said[n]:,} {n}" for n in ("added", "updated", "removed", "unchanged"))
    if said.get("changes_instruction"):
        counts += ", and a new instruction"
    outcome = "Pushed" if said["applied"] else "Dry run" if preview else "Waiting for a reviewer"
    print(f"{outcome}: {counts}.")
