"""From a chosen file, through its preview, to a new dataset or a longer one."""

from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.text import slugify

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.datasets import (
    PREVIEW_ROWS,
    ColumnsForm,
    DatasetForm,
    ReadingForm,
    UploadForm,
    suggested_columns,
)
from dashboard.views.common import leave_for, posted
from playbooks.datasets.datasets import dataset_create, upload_read, upload_report, upload_stage
from playbooks.datasets.edits import dataset_append
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Invalid
from playbooks.domain.roles import Ability
from playbooks.domain.text import counted
from playbooks.formats import example_files
from playbooks.formats.example_files import DatasetDraft, Table, WhichSheet
from playbooks.models import Dataset, Upload


def upload_page(
    request: TeamRequest, template: str, context: dict[str, Any], joins: Dataset | None = None
) -> HttpResponse:
    """A page with the upload form, which leads to the preview."""
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            file = form.cleaned_data["file"]
            upload = upload_stage(
                actor=request.actor, name=file.name, data=file.read(), joins=joins
            )
            return leave_for(request, "upload", upload.pk)
    is_partial = request.htmx and form.is_bound
    return render(
        request, "datasets/_upload.html" if is_partial else template, context | {"form": form}
    )


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def append(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    return upload_page(request, "datasets/append.html", {"dataset": dataset}, joins=dataset)


@team_page(get=Ability.EDIT)
def progress(request: TeamRequest, upload_id: UUID) -> HttpResponse:
    text = datasets.upload(request.actor, upload_id).progress
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def preview(request: TeamRequest, upload_id: UUID) -> HttpResponse:
    upload = datasets.upload(request.actor, upload_id)
    joins = datasets.dataset(request.actor, upload.joins) if upload.joins else None
    reading = ReadingForm(request.GET)
    context: dict[str, Any] = {"upload": upload, "joins": joins, "reading": reading}
    try:
        table = upload_read(actor=request.actor, upload=upload, options=reading.options())
    except Invalid as error:
        reading.fit(None, error.sheets if isinstance(error, WhichSheet) else [])
        return render(request, "datasets/unread.html", context | {"error": error})
    reading.fit(table, table.sheets)

    form_class = ColumnsForm if joins else DatasetForm
    form = form_class(posted(request) or _suggested(table, upload, joins), table, joins)
    if request.method != "POST":
        form.initial = dict(form.data.items())  # suggested, so nothing here was typed
    form.is_valid()  # a preview needs only the columns, whatever else is missing
    context |= {"table": table, "form": form}
    with form.showing_refusals():
        draft = form.draft()
        if "save" in request.POST and form.is_valid():
            context |= (
                {} if joins else _preview_context(draft, None)
            )  # to show beside a refused name
            return _save(request, upload, draft, form, joins)
        context |= _preview_context(draft, joins)
    upload_report(upload, "")
    is_partial = request.htmx and request.method == "POST"
    template = "datasets/_preview.html" if is_partial else "datasets/preview.html"
    return render(request, template, context)


def _save(
    request: TeamRequest,
    upload: Upload,
    draft: DatasetDraft,
    form: ColumnsForm,
    joins: Dataset | None,
) -> HttpResponse:
    actor, examples = request.actor, counted(len(draft.examples), "example")
    upload_report(upload, f"Saving {examples}")
    if joins:
        dataset, _ = dataset_append(actor=actor, dataset=joins, draft=draft, upload=upload)
    else:
        slug, note = form.cleaned_data["slug"], form.cleaned_data["note"]
        dataset = dataset_create(actor=actor, slug=slug, draft=draft, note=note, upload=upload)
    messages.success(request, f"Added {examples}." if joins else "Dataset saved.")
    return go(request, "dataset", dataset.slug)


def _preview_context(draft: DatasetDraft, joins: Dataset | None) -> dict[str, Any]:
    """The dataset as it would be, and the first of its new examples."""
    added = len(draft.examples)
    if joins:
        held = datasets.as_draft(joins, datasets.example_values(joins))
        draft = example_files.joined(held, draft, settings.LIMITS)
    first = draft.examples[-added:][:PREVIEW_ROWS]
    return {"draft": draft, "added": added, "rows": [(None, example) for example in first]}


def _suggested(table: Table, upload: Upload, joins: Dataset | None) -> QueryDict:
    data = suggested_columns(table, like=datasets.columns(joins) if joins else None)
    data["slug"] = slugify(PurePath(upload.name).stem)[:64] or "examples"
    return data
