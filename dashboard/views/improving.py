"""Improve a prompt: one screen from a file to a running job.

Each request swaps only the part that it is about, so nothing that was typed elsewhere is lost.
"""

from typing import Any
from uuid import UUID

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django_htmx.http import retarget, trigger_client_event

from dashboard.auth.access import TeamRequest, team_page
from dashboard.forms.datasets import (
    PREVIEW_ROWS,
    ColumnsForm,
    ReadingForm,
    UploadForm,
    suggested_columns,
)
from dashboard.forms.improving import ImproveForm, NewModelForm
from dashboard.views.common import leave_for
from playbooks.accounts import selectors as account_selectors
from playbooks.content.selectors.playbooks import free_slug
from playbooks.datasets.datasets import dataset_preview, upload_read, upload_stage
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import DeskError, Invalid, ModelUnavailable, NotFound
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Ability, Role
from playbooks.formats.example_files import Table, WhichSheet
from playbooks.jobs import improving
from playbooks.models import Connection, Upload
from playbooks.programs import selectors as program_selectors
from playbooks.programs.connections import connection_create_tested

ROWS_SHOWN = PREVIEW_ROWS // 2


@team_page(get=Ability.EDIT, post=Ability.EDIT)
def page(request: TeamRequest) -> HttpResponse:
    if request.method != "POST":
        context = _models(request) | {"upload_form": UploadForm(), "new": NewModelForm(None)}
        return render(request, "improve/page.html", context)
    try:
        job = improving.improvement_start(actor=request.actor, improvement=_improvement(request))
    except DeskError as error:
        return render(request, "shared/_errors.html", {"errors": [error]})
    return leave_for(request, "job", job.pk)


@team_page(post=Ability.EDIT)
def file(request: TeamRequest) -> HttpResponse:
    """Take a file. If it is refused, the earlier one stays."""
    form = UploadForm(request.POST, request.FILES)
    if form.is_valid():
        with form.showing_refusals():
            sent = form.cleaned_data["file"]
            upload = upload_stage(actor=request.actor, name=sent.name, data=sent.read())
            return _read(request, upload, ReadingForm(QueryDict()))
    errors = [error for errors in form.errors.values() for error in errors]
    return retarget(render(request, "shared/_errors.html", {"errors": errors}), "#file-errors")


@team_page(post=Ability.EDIT)
def reading(request: TeamRequest) -> HttpResponse:
    try:
        upload = _upload(request)
    except DeskError as error:
        return retarget(render(request, "shared/_errors.html", {"errors": [error]}), "#file-errors")
    return _read(request, upload, ReadingForm(request.POST))


@team_page(post=Ability.EDIT)
def columns(request: TeamRequest) -> HttpResponse:
    try:
        table = _table(request, _upload(request))
    except DeskError as error:
        return render(request, "improve/_gone.html", {"errors": [error]})
    return render(request, "datasets/_preview.html", _preview_context(request.POST, table))


@team_page(post=Ability.EDIT)
def models(request: TeamRequest) -> HttpResponse:
    """List the models again, for someone who waits for an admin to add one."""
    return render(request, "improve/_models.html", _models(request))


@team_page(post=Ability.ADMINISTER)
def add_model(request: TeamRequest) -> HttpResponse:
    form = NewModelForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            details = form.details()
            slug, _ = free_slug(request.actor, details.model, Connection, fallback="model")
            try:
                answer = connection_create_tested(actor=request.actor, slug=slug, details=details)
            except ModelUnavailable as error:
                form.add_error(None, f"The test failed, so nothing was added. {error}")
            else:
                context = _models(request, slug) | {"answer": answer, "new": NewModelForm(None)}
                response = render(request, "improve/_added.html", context)
                return trigger_client_event(response, "improve:tested", after="settle")
    return render(request, "improve/_new_model.html", {"new": form})


@team_page(post=Ability.EDIT)
def estimate(request: TeamRequest) -> HttpResponse:
    """Say what Start would do, or what it still needs. This calls no model."""
    try:
        improvement = _improvement(request)
        found = improving.improvement_estimate(actor=request.actor, improvement=improvement)
    except DeskError as error:
        return render(request, "jobs/_estimate.html", {"no_estimate": error})
    name, _ = improving.improvement_name(request.actor, improvement.upload, improvement.name)
    context = {
        "estimate": found,
        "name": name,
        "metric": improvement.metric,
        "suggestion": datasets.suggested_metric(dataset_preview(request.actor, improvement.draft)),
        "is_builtin": improvement.model == BUILTIN,
    }
    return render(request, "improve/_plan.html", context)


@team_page(post=Ability.EDIT)
def sample(request: TeamRequest) -> HttpResponse:
    try:
        metric, dry_runs = improving.improvement_try(
            actor=request.actor, improvement=_improvement(request)
        )
    except DeskError as error:
        return render(request, "jobs/_graded.html", {"errors": [error]})
    return render(request, "jobs/_graded.html", {"metric": metric, "dry_runs": dry_runs})


def _models(request: TeamRequest, chosen: str = "") -> dict[str, Any]:
    default = program_selectors.default_connection(request.team.pk)
    student = chosen or (default.slug if default else "")
    return {
        "form": ImproveForm(None, program_selectors.connections(request.actor), student=student),
        "default": default,
        "admins": account_selectors.members(request.actor).filter(role=Role.ADMIN),
    }


def _upload(request: TeamRequest) -> Upload:
    try:
        return datasets.upload(request.actor, UUID(request.POST.get("upload", "")))
    except ValueError as error:
        raise Invalid("Choose a file of examples, in step 1.", field="file") from error
    except NotFound as error:
        raise NotFound(
            "This file has started a job already, which the home page lists, or it waited for "
            "over a day. To start another, choose it again in step 1."
        ) from error


def _table(request: TeamRequest, upload: Upload) -> Table:
    options = ReadingForm(request.POST).options()
    return upload_read(actor=request.actor, upload=upload, options=options)


def _read(request: TeamRequest, upload: Upload, form: ReadingForm) -> HttpResponse:
    """Show a file that is new, or that is read another way."""
    context: dict[str, Any] = {"upload": upload, "reading": form}
    try:
        table = upload_read(actor=request.actor, upload=upload, options=form.options())
    except Invalid as error:
        form.fit(None, error.sheets if isinstance(error, WhichSheet) else [])
        ticks = {name: request.POST.getlist(name) for name in ("input", "expected")}
        context |= {"error": error, "ticks": ticks}
    else:
        form.fit(table, table.sheets)
        context |= _preview_context(_choices_for(table, request.POST), table)
    response = render(request, "improve/_examples.html", context)
    return trigger_client_event(response, "improve:changed", after="settle")


def _choices_for(table: Table, earlier: QueryDict) -> QueryDict:
    """Return the earlier choice of columns if the table has them all, or else the plain one."""
    suggested = suggested_columns(table)
    ticked = {*earlier.getlist("input"), *earlier.getlist("expected")}
    if not (earlier.get("expected") and ticked <= set(table.columns)):
        return suggested
    kept = earlier.copy()
    if kept.get("split") not in table.columns:
        kept["split"] = suggested.get("split", "")
    return kept


def _preview_context(choices: QueryDict, table: Table) -> dict[str, Any]:
    form = ColumnsForm(choices, table)
    form.is_valid()
    context: dict[str, Any] = {"table": table, "form": form}
    with form.showing_refusals():
        draft = form.draft()
        context |= {"draft": draft, "rows": [(None, row) for row in draft.examples[:ROWS_SHOWN]]}
    return context


def _improvement(request: TeamRequest) -> improving.Improvement:
    """Return the screen as it stands, or refuse with the first thing that is wrong."""
    upload = _upload(request)
    chosen = ColumnsForm(request.POST, _table(request, upload))
    form = ImproveForm(request.POST, program_selectors.connections(request.actor))
    for field in (*chosen, *form):
        if field.errors:
            raise Invalid(f"{field.label}: {field.errors[0]}", field=field.name)
    if errors := chosen.non_field_errors():
        raise Invalid(str(errors[0]))
    data = form.cleaned_data
    return improving.Improvement(
        upload, chosen.draft(), data["instruction"], data["student"], data["metric"], data["name"]
    )
