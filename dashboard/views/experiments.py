"""Starting experiments, watching them, and deciding on them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.charts.experiments import both_sides
from dashboard.forms.experiments import ExperimentForm, ShareForm
from dashboard.forms.versions import posted_version
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import number, page_of, posted
from playbooks.content.selectors import playbooks, versions
from playbooks.content.selectors.history import in_words
from playbooks.domain.experiments import ExperimentVerdict
from playbooks.domain.roles import Ability
from playbooks.releases import wording
from playbooks.releases.counting import experiment_refresh
from playbooks.releases.experiments import (
    experiment_promote,
    experiment_set_share,
    experiment_start,
    experiment_stop,
)
from playbooks.releases.selectors import experiments


@team_page(get=Ability.READ, post=Ability.REVIEW)
def index(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    busy = [e.label for e in map(experiment_refresh, experiments.running(playbook)) if e.is_running]
    version, labels = versions.labels_version(playbook), list(playbook.labels.all())
    free = [label for label in labels if label.name not in busy]
    asked = number(request.GET, "revision")
    form = ExperimentForm(
        posted(request),
        labels=labels if request.method == "POST" else free,
        head=playbook.revision,
        initial={"label": "production", "revision": playbook.revision if asked is None else asked},
    )
    if form.is_valid():
        with form.showing_refusals():
            experiment = experiment_start(
                actor=request.actor,
                playbook=playbook,
                share=form.share,
                version=posted_version(request.POST),
                **{name: form.cleaned_data[name] for name in ("label", "revision", "roll_back")},
            )
            return go(request, "experiment", experiment.pk)
    page = page_of(request, experiments.experiments(request.actor).filter(playbook=playbook), 20)
    context = {
        "playbook": playbook,
        "form": form,
        "labels": labels,
        "offers_form": bool(free) or form.is_bound,
        "version": version,
        "page": page,
        "rows": [(experiment, wording.headline(experiment)) for experiment in page],
    }
    return render(request, "experiments/list.html", context)


@team_page(get=Ability.READ, post=Ability.REVIEW)
def show(request: TeamRequest, experiment_id: int) -> HttpResponse:
    """Show an experiment, or on a POST change its share."""
    experiment = experiments.experiment(request.actor, experiment_id)
    form = ShareForm(posted(request), initial={"percent": f"{100 * experiment.share:g}"})
    if form.is_valid():
        with form.showing_refusals():
            experiment_set_share(
                actor=request.actor,
                experiment=experiment,
                share=form.share,
                version=posted_version(request.POST),
            )
            messages.success(request, "Share changed.")
            return go(request, "experiment", experiment_id)
    experiment = experiment_refresh(experiment)
    result, history = experiment.result, experiment.playbook.revisions
    revisions = in_words(history.get(number=n) for n in (experiment.baseline, experiment.revision))
    context = {
        "playbook": playbooks.playbook(request.actor, experiment.playbook.slug),
        "experiment": experiment,
        "result": result,
        "form": form,
        "headline": wording.headline(experiment),
        "finding": wording.finding(experiment),
        "outlook": wording.outlook(experiment),
        "sides": list(zip(revisions, result.sides, strict=True)),
        "figure": both_sides(experiment) if result.change else None,
        "left_out": experiments.share_left_out(experiment) if experiment.is_running else 0,
    }
    return render(request, "experiments/page.html", context)


@team_page(post=Ability.REVIEW)
def promote(request: TeamRequest, experiment_id: int) -> HttpResponse:
    experiment = experiment_refresh(experiments.experiment(request.actor, experiment_id))
    version = posted_version(request.POST)
    is_unproven = experiment.result.verdict is not ExperimentVerdict.BETTER
    asks = is_unproven and version == experiment.version  # an outdated one is refused below
    if asks and (question := ask(request, questions.promote_unproven(experiment))):
        return question
    experiment_promote(actor=request.actor, experiment=experiment, version=version)
    messages.success(request, f"{experiment.label} now serves revision {experiment.revision}.")
    return go(request, "experiment", experiment_id)


@team_page(post=Ability.REVIEW)
def stop(request: TeamRequest, experiment_id: int) -> HttpResponse:
    experiment = experiments.experiment(request.actor, experiment_id)
    version = posted_version(request.POST)
    experiment_stop(actor=request.actor, experiment=experiment, version=version)
    messages.success(request, f"Stopped. Everyone gets revision {experiment.baseline} again.")
    return go(request, "experiment", experiment_id)
