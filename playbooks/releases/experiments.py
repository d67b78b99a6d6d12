"""What reviewers do with experiments: start one, change its share, promote it or stop it."""

from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import content
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid, NotFound
from playbooks.domain.experiments import ExperimentStatus, Period, Tally
from playbooks.domain.limits import check_fraction
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clip
from playbooks.domain.versions import Outdated, Version, require_version
from playbooks.models import Experiment, Playbook
from playbooks.releases.counting import experiment_refresh
from playbooks.releases.endings import experiment_end
from playbooks.releases.labels import label_set, labels_lock
from playbooks.releases.selectors.experiments import running
from playbooks.releases.wording import headline


@transaction.atomic
def experiment_start(
    *,
    actor: Actor,
    playbook: Playbook,
    label: str,
    revision: int,
    share: float,
    roll_back: bool = True,
    version: Version | None = None,
) -> Experiment:
    """Serve `revision` to a share of the label's units. `version` is that of the labels."""
    playbook = labels_lock(actor, playbook, version)
    check_fraction("share", share)
    content.revision_number(playbook, revision)
    if (found := playbook.labels.filter(name=label).first()) is None:
        raise NotFound(f"There is no label “{clip(label, 80)}”. Point it at a revision first.")
    if found.revision == revision:
        raise Invalid(f"{label} already serves revision {revision} to everyone.", field="revision")
    if other := running(playbook).filter(label=label).first():
        raise Conflict(f"{label} already runs {other}. Promote or stop that one first.")
    settings = {
        "label": label,
        "baseline": found.revision,
        "revision": revision,
        "share": share,
        "roll_back": roll_back,
    }
    now = timezone.now()
    experiment = Experiment(playbook=playbook, started_by=actor.name, started_at=now, **settings)
    experiment.tally = Tally([Period(now, share)])
    experiment.save()
    audit_record(
        actor, Action.EXPERIMENT_STARTED, str(experiment), after=settings, playbook=playbook
    )
    return experiment


def experiment_set_share(
    *, actor: Actor, experiment: Experiment, share: float, version: Version | None = None
) -> Experiment:
    _catch_up(actor, experiment)
    check_fraction("share", share)
    with transaction.atomic():
        experiment = _lock_running(experiment, version)
        if share != experiment.share:
            before, tally = {"share": experiment.share}, experiment.tally
            tally.periods.append(Period(timezone.now(), share))
            experiment.share, experiment.tally = share, tally
            experiment.save(update_fields=["share", "tally_data"])
            audit_record(
                actor,
                Action.EXPERIMENT_CHANGED,
                str(experiment),
                before=before,
                after={"share": share},
                playbook=experiment.playbook,
            )
    return experiment


def experiment_promote(
    *, actor: Actor, experiment: Experiment, version: Version | None = None
) -> Experiment:
    """Move the label to the experiment's revision, which ends the experiment."""
    _catch_up(actor, experiment)
    with transaction.atomic():
        experiment = _lock_running(experiment, version)
        playbook, name = experiment.playbook, experiment.label
        label_set(actor=actor, playbook=playbook, name=name, revision=experiment.revision)
        return playbook.experiments.get(pk=experiment.pk)


def experiment_stop(
    *, actor: Actor, experiment: Experiment, version: Version | None = None
) -> Experiment:
    """Give every unit the label's own revision again. It works on an archived playbook too."""
    _catch_up(actor, experiment)
    with transaction.atomic():
        experiment = _lock_running(experiment, version, even_archived=True)
        experiment_end(actor, experiment, ExperimentStatus.STOPPED)
    return experiment


def _catch_up(actor: Actor, experiment: Experiment) -> None:
    """Count the queued runs, before the decision's transaction so that a rollback outlasts it."""
    actor.require(Ability.REVIEW, experiment.playbook.team_id)
    experiment_refresh(experiment)


def _lock_running(
    experiment: Experiment, version: Version | None, *, even_archived: bool = False
) -> Experiment:
    playbook = playbook_lock(experiment.playbook, even_archived=even_archived)
    experiment = playbook.experiments.get(pk=experiment.pk)
    if not experiment.is_running:
        ending = experiment.status.replace("_", " ")
        raise Outdated(f"This experiment has already been {ending}, by {experiment.ended_by}.")
    now = f"Its share is {100 * experiment.share:g}%. {headline(experiment)}."
    require_version(version, experiment.version, "This experiment", now)
    return experiment
