from typing import Any

from django.http import HttpResponse
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile

from dashboard.api.common import EDIT, SERVE, ApiRequest, Versioned
from dashboard.downloads import playbook_download
from playbooks.content.imports import import_draft, import_preview, import_submit, preview_version
from playbooks.content.selectors import playbooks
from playbooks.domain.documents import Format

router = Router(tags=["files"])


class ImportIn(Versioned):
    mirror: bool = False
    preview: bool = False
    encoding: str = ""
    counts_from: str = ""


class CountChoiceOut(Schema):
    name: str
    description: str
    sums: str


class ImportOut(Schema):
    format: Format
    added: int
    updated: int
    unchanged: int
    removed: int
    changes_instruction: bool
    warnings: list[str]
    applied: bool
    count_choices: list[CountChoiceOut]  # for `counts_from`; empty where the counts are certain
    version: str | None = None  # of a preview


@router.post("/playbooks/{slug}/import", auth=EDIT, response={200: ImportOut, 202: ImportOut})
def import_file(
    request: ApiRequest, slug: str, body: Form[ImportIn], file: File[UploadedFile]
) -> Status[dict[str, Any]]:
    """Answers 202 if the playbook's policy makes the import wait for a reviewer.

    Answers 409 `counts_unclear` if it needs `counts_from` to tell which votes are new.
    """
    draft = import_draft(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        name=file.name or "",
        data=file.read(),
        mirror=body.mirror,
        encoding=body.encoding,
    )
    if body.counts_from:
        draft.counts_from = {slug: body.counts_from}
    (part,) = (
        import_preview(draft)
        if body.preview
        else import_submit(actor=request.auth, staged=draft, version=body.version)
    )
    answer = {"format": part.document.format, "warnings": part.plan.warnings, **part.plan.counts}
    answer["applied"] = not (body.preview or draft.waiting)
    answer["changes_instruction"] = bool(part.plan.comparison.instruction)
    answer["count_choices"] = part.plan.counting.choices
    if body.preview:
        answer["version"] = preview_version([part])
    return Status(202 if draft.waiting else 200, answer)


@router.get("/playbooks/{slug}/export", auth=SERVE)
def export_file(
    request: ApiRequest,
    slug: str,
    name: str = Query(Format.NATIVE.value, alias="format"),  # type: ignore[type-arg]
) -> HttpResponse:
    return playbook_download(request.auth, playbooks.playbook(request.auth, slug), name)
