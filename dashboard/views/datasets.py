from pathlib import PurePath
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.text import slugify

from dashboard.access import TeamRequest, go, team_page
from dashboard.forms.datasets import ColumnsForm, UploadForm
from dashboard.views.common import page_of, posted
from playbooks.domain.roles import Ability
from playbooks.formats import columns
from playbooks.formats.examples import read_table
from playbooks.formats.table import Table
from playbooks.selectors import datasets, playbooks
from playbooks.services.datasets import dataset_create, upload_stage

PREVIEW_ROWS = 8


@team_page(get=Ability.READ, post=Ability.EDIT)
def index(request: TeamRequest) -> HttpResponse:
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            file = form.cleaned_data["file"]
            upload = upload_stage(actor=request.actor, name=file.name, data=file.read())
            return go(request, "upload", upload.pk)
    context = {"form": form, "datasets": datasets.datasets(request.actor)}
    return render(request, "datasets/list.html", context)


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def preview(request: TeamRequest, upload_id: UUID) -> HttpResponse:
    upload = datasets.upload(request.actor, upload_id)
    table = read_table(bytes(upload.data), settings.LIMITS)
    form = ColumnsForm(posted(request) or _suggested(table, upload.name), table)
    draft = None
    form.is_valid()  # a preview needs only the columns, whatever else is missing
    with form.showing_refusals():
        draft = form.draft()
        if "save" in request.POST and form.is_valid():
            slug, note = form.cleaned_data["slug"], form.cleaned_data["note"]
            dataset_create(actor=request.actor, slug=slug, draft=draft, note=note, upload=upload)
            messages.success(request, "Dataset saved.")
            return go(request, "dataset", slug)
    context = {
        "upload": upload,
        "table": table,
        "form": form,
        "draft": draft,
        "examples": draft.examples[:PREVIEW_ROWS] if draft else [],
        "raw_rows": [
            [row.cells.get(name, "") for name in table.columns] for row in table.rows[:PREVIEW_ROWS]
        ],
    }
    template = "datasets/_preview.html" if request.htmx else "datasets/preview.html"
    return render(request, template, context)


def _suggested(table: Table, file_name: str) -> QueryDict:
    plain = columns.suggest(table, columns.Columns())
    data = QueryDict(mutable=True)
    data.setlist("input", list(plain.inputs))
    data["expected"], data["split"] = plain.expected, plain.split
    data["slug"] = slugify(PurePath(file_name).stem)[:64] or "examples"
    return data


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug)
    split = request.GET.get("split", "")
    page = page_of(request, datasets.examples(dataset, split=split))
    context = {
        "dataset": dataset,
        "split": split,
        "page": page,
        "examples": [row.as_value() for row in page],
        "playbooks": playbooks.playbooks(request.actor).filter(archived_at=None),
    }
    return render(request, "datasets/page.html", context)
