"""Exporting a playbook as a file, and remembering what each export held."""

from dataclasses import replace

from django.db import transaction

from playbooks.content.selectors.documents import document_of
from playbooks.content.selectors.file_origins import export_mark
from playbooks.domain.counting import EXPORTS_REMEMBERED, MARKED_FORMATS
from playbooks.domain.documents import Format, mark_of
from playbooks.domain.errors import Invalid
from playbooks.domain.roles import Ability, Actor
from playbooks.formats.playbook_files import EXPORT_NOTES, ExportedFile, write_playbook
from playbooks.models import Playbook


def playbook_export(*, actor: Actor, playbook: Playbook, name: str) -> ExportedFile:
    """Return the head as a file, and record its state for when the file is imported again."""
    actor.require(Ability.SERVE, playbook.team_id)
    if name not in EXPORT_NOTES:
        raise Invalid(f"There is no format “{name}”. Choose from: {', '.join(EXPORT_NOTES)}.")
    document, file_format = document_of(playbook), Format(name)
    counts = {e.id: [e.helpful, e.harmful] for e in document.entries if e.helpful or e.harmful}
    if file_format is Format.MARKDOWN:
        counts = {}
    digest = mark_of((file_format.value, playbook.revision, counts))
    if file_format in MARKED_FORMATS:
        document = replace(document, export_mark=export_mark(playbook, digest))
    file = write_playbook(document, file_format)
    state = {"revision": playbook.revision, "format": file_format, "counts": counts}
    with transaction.atomic():
        playbook.exports.update_or_create(digest=digest, defaults=state)
        _forget_older(playbook, file_format)
    return file


def _forget_older(playbook: Playbook, file_format: Format) -> None:
    """Delete old export records, but for those whose files were imported again lately."""
    exports = playbook.exports.filter(format=file_format)
    returned = playbook.imported_copies.filter(export__format=file_format).order_by("-at")
    older = exports.filter(pk__in=exports.order_by("-at").values("pk")[EXPORTS_REMEMBERED:])
    older.exclude(pk__in=returned.values("export")[:EXPORTS_REMEMBERED]).delete()
