"""Moving and deleting labels. Either ends the label's experiment, whose baseline is then gone."""

from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import content, versions
from playbooks.domain.audit import Action
from playbooks.domain.experiments import ExperimentStatus
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug
from playbooks.domain.versions import Version, require_version
from playbooks.models import Label, Playbook
from playbooks.releases.endings import experiment_end
from playbooks.releases.selectors.experiments import running
from playbooks.webhooks import outbox


@transaction.atomic
def label_set(
    *, actor: Actor, playbook: Playbook, name: str, revision: int, version: Version | None = None
) -> Label:
    playbook = labels_lock(actor, playbook, version)
    check_slug(name)
    content.revision_number(playbook, revision)
    label = playbook.labels.filter(name=name).first() or Label(playbook=playbook, name=name)
    previous = label.revision if label.pk else None
    if previous != revision:
        label.revision, label.moved_by = revision, actor.name
        label.save()
        _end_experiment(actor, playbook, name, revision)
        audit_record(
            actor,
            Action.LABEL_MOVED,
            f"label {name}",
            before=None if previous is None else {"revision": previous},
            after={"revision": revision},
            playbook=playbook,
        )
        outbox.label_moved(actor, playbook, name, before=previous, after=revision)
    return label


@transaction.atomic
def label_delete(
    *, actor: Actor, playbook: Playbook, name: str, version: Version | None = None
) -> None:
    playbook = labels_lock(actor, playbook, version)
    label = content.label(playbook, name)
    label.delete()
    _end_experiment(actor, playbook, name, None)
    before = {"revision": label.revision}
    audit_record(actor, Action.LABEL_DELETED, f"label {name}", before=before, playbook=playbook)
    outbox.label_moved(actor, playbook, name, before=label.revision, after=None)


def labels_lock(actor: Actor, playbook: Playbook, version: Version | None) -> Playbook:
    """Lock the playbook for a reviewer who saw its labels and their experiments at `version`."""
    actor.require(Ability.REVIEW, playbook.team_id)
    playbook = playbook_lock(playbook)
    places = [f"{label} at revision {label.revision}" for label in playbook.labels.all()]
    places += [f"an experiment with revision {e.revision} on {e.label}" for e in running(playbook)]
    now = f"There is now {', '.join(places) or 'no label'}."
    require_version(version, versions.labels_version(playbook), "A label", now)
    return playbook


def _end_experiment(actor: Actor, playbook: Playbook, label: str, revision: int | None) -> None:
    if experiment := running(playbook).filter(label=label).first():
        is_promoted = experiment.revision == revision
        status = ExperimentStatus.PROMOTED if is_promoted else ExperimentStatus.STOPPED
        experiment_end(actor, experiment, status)
