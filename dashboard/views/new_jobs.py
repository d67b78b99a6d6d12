"""The Jobs tab: the form that starts one, with its estimate and sample, above the list."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.jobs import JobForm
from dashboard.forms.versions import posted_version
from dashboard.views.common import page_of, posted
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import DeskError, NotFound
from playbooks.domain.limits import RateLimited
from playbooks.domain.metrics import Metric, Suggestion
from playbooks.domain.roles import Ability
from playbooks.jobs.kinds import DEFAULT_KIND, KINDS, job_kind, traffic_kinds
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.lifecycle import job_start
from playbooks.jobs.selectors import effects, jobs
from playbooks.models import Dataset, Job
from playbooks.programs import selectors as program_selectors
from playbooks.programs.dry_runs import sample_try
from playbooks.programs.programs import config_with_metric, program_set_metric
from playbooks.review.selectors import operations


def _offered() -> list[JobKind]:
    return [kind for kind in KINDS if kind.form]


class _NewJob:
    """The job as the form stands: posted, or as first suggested."""

    def __init__(self, request: TeamRequest, slug: str) -> None:
        self.request, given = request, posted(request) or request.GET
        self.playbook = playbooks.playbook(request.actor, slug)
        self.config = program_selectors.program(self.playbook).config
        self.kind = job_kind(given.get("kind") or DEFAULT_KIND, _offered())
        self.preset = request.GET.get("preset", "normal")
        available = list(datasets.datasets(request.actor))
        self.dataset = jobs.likely_dataset(self.playbook, available, given.get("dataset"))
        self.suggestion: Suggestion | None = None
        self.initial: dict[str, Any] = {}
        if self.dataset and posted(request) is None:
            self.suggestion = datasets.suggested_metric(self.dataset)
            self.initial = self._initial(self.dataset, self.suggestion)
        assert self.kind.form is not None
        self.form = JobForm(
            posted(request),
            layout=self.kind.form,
            datasets=available,
            connections=program_selectors.connections(request.actor),
            initial=self.initial,
        )

    def _initial(self, dataset: Dataset, suggestion: Suggestion) -> dict[str, Any]:
        config, metric = self.config, self.config.metric
        is_new = not self.playbook.jobs.filter(dataset__slug=dataset.slug).exists()
        # builtin answers with a bare label, and can judge nothing.
        if is_new and metric == Metric.EXACT_MATCH and not config.uses_builtin:
            metric = suggestion.metric
        return {
            "dataset": dataset.slug,
            "metric": metric,
            # Only before the first job can the program's metric be a mere default.
            "save_metric": metric != config.metric and not self.playbook.jobs.exists(),
            **self.kind.suggestions(config, dataset),
            **self.kind.presets.get(self.preset, {}),
        }

    @property
    def metric(self) -> str:
        return str(self.form["metric"].value() or self.config.metric)

    def options(self) -> dict[str, Any]:
        if not self.form.is_bound:
            names = self.initial.keys() - {"dataset", "metric", "save_metric"}
            return {name: self.initial[name] for name in names}
        options = self.form.options()
        if self.form.cleaned_data.get("with_waiting"):
            options["ops"] = operations.waiting_ids(self.request.actor, self.playbook)
        return options

    def context(self) -> dict[str, Any]:
        names = ("playbook", "config", "kind", "preset", "dataset", "suggestion", "form", "metric")
        return {name: getattr(self, name) for name in names}

    def estimate(self) -> dict[str, Any]:
        if not self.dataset or self.form.errors or not self.request.actor.can(Ability.EDIT):
            return {}
        try:
            config = config_with_metric(
                actor=self.request.actor, playbook=self.playbook, metric=self.metric
            )
            options = self.kind.options(config, self.options())
        except DeskError as error:
            return {"no_estimate": self.form.worded(error)}
        return {"estimate": self.kind.estimate(self.playbook, config, self.dataset, options)}

    @transaction.atomic
    def start(self) -> Job:
        """Start the job, and save its metric to the program if the form asks for that."""
        actor, playbook = self.request.actor, playbook_lock(self.playbook)
        job = job_start(
            actor=actor,
            playbook=playbook,
            dataset=self.dataset,
            kind=self.kind.name,
            options=self.options(),
            config=config_with_metric(actor=actor, playbook=playbook, metric=self.metric),
        )
        if self.form.cleaned_data["save_metric"]:  # last, since the dataset locks before the audit
            version = posted_version(self.request.POST)
            program_set_metric(actor=actor, playbook=playbook, metric=self.metric, version=version)
        return job


@team_page(get=Ability.READ, post=Ability.EDIT)
def of_playbook(request: TeamRequest, slug: str) -> HttpResponse:
    new_job = _NewJob(request, slug)
    playbook, form = new_job.playbook, new_job.form
    if form.is_valid() and new_job.dataset:
        try:
            with form.showing_refusals():
                return go(request, "job", new_job.start().pk)
        except NotFound as error:  # one of the revisions
            form.add_error(None, str(error))
    earlier = jobs.jobs(request.actor).filter(playbook=playbook)
    if not (with_updates := "updates" in request.GET):
        earlier = earlier.exclude(kind__in=traffic_kinds())
    context = {
        "kinds": _offered(),
        "schedule": effects.tidy_schedule(playbook),
        "page": page_of(request, earlier, 20),
        "hides_updates": not with_updates
        and playbook.jobs.filter(kind__in=traffic_kinds()).exists(),
    }
    return render(request, "jobs/list.html", new_job.context() | new_job.estimate() | context)


@team_page(post=Ability.EDIT)
def estimate(request: TeamRequest, slug: str) -> HttpResponse:
    return render(request, "jobs/_estimate.html", _NewJob(request, slug).estimate())


@team_page(post=Ability.EDIT)
def sample(request: TeamRequest, slug: str) -> HttpResponse:
    new_job = _NewJob(request, slug)
    context = new_job.context()
    try:
        if new_job.dataset:
            context["dry_runs"] = sample_try(
                actor=request.actor,
                playbook=new_job.playbook,
                dataset=new_job.dataset,
                metric=new_job.metric,
            )
    except RateLimited:
        raise
    except DeskError as error:
        context["errors"] = [str(error)]
    return render(request, "jobs/_sample.html", context)
