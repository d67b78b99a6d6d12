from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.downloads import dataset_download
from dashboard.forms.answers import MOST_ANSWERS_LISTED
from dashboard.views.common import number, page_of
from dashboard.views.dataset_uploads import upload_page
from dashboard.views.doubts import dataset_doubts
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Split
from playbooks.domain.roles import Ability
from playbooks.formats.example_files import ExportFormat
from playbooks.releases.selectors.overview import datasets_used


@team_page(get=Ability.READ, post=Ability.EDIT)
def index(request: TeamRequest) -> HttpResponse:
    return upload_page(
        request, "datasets/list.html", {"datasets": datasets.datasets(request.actor)}
    )


@team_page(get=Ability.READ)
def of_playbook(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    used = datasets_used(playbook)
    every = sorted(datasets.datasets(request.actor), key=lambda dataset: dataset.slug not in used)
    rows = [(dataset, used.get(dataset.slug)) for dataset in every]
    return render(request, "datasets/playbook.html", {"playbook": playbook, "rows": rows})


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug, number(request.GET, "version"))
    versions = list(datasets.versions(dataset))
    filters = datasets.ExampleFilters(
        *(request.GET.get(name, "") for name in ("q", "split", "answer", "finding"))
    )
    page = page_of(request, datasets.examples_matching(dataset, filters))
    context = {
        "dataset": dataset,
        "versions": versions,
        "is_latest": dataset.version == versions[0].version and not dataset.deleted_at,
        "filters": filters,
        "is_browsing": filters != datasets.ExampleFilters() or page.number > 1,
        "splits": [split.value for split in Split],
        "answers": dataset.labels if len(dataset.labels) <= MOST_ANSWERS_LISTED else [],
        "page": page,
        "rows": [(row.position, row.as_value()) for row in page],
        "playbooks": playbooks.playbooks(request.actor).filter(archived_at=None),
    }
    if context["is_latest"]:
        context |= dataset_doubts(dataset)
    return render(request, "datasets/page.html", context)


@team_page(get=Ability.READ)
def export(request: TeamRequest, slug: str) -> HttpResponse:
    dataset = datasets.dataset(request.actor, slug, number(request.GET, "version"))
    name = request.GET.get("format", ExportFormat.CSV)
    if name not in tuple(ExportFormat):
        raise Invalid(f"The format must be {' or '.join(ExportFormat)}.")
    return dataset_download(dataset, ExportFormat(name))
