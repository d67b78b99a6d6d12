"""Ending an experiment, which people, the rollback rule and a moved label all do."""

from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.domain.audit import Action
from playbooks.domain.experiments import ExperimentStatus
from playbooks.domain.roles import Actor
from playbooks.models import Experiment
from playbooks.releases.wording import finding
from playbooks.webhooks.outbox import experiment_ended

_ACTIONS = {
    ExperimentStatus.PROMOTED: Action.EXPERIMENT_PROMOTED,
    ExperimentStatus.ROLLED_BACK: Action.EXPERIMENT_ROLLED_BACK,
    ExperimentStatus.STOPPED: Action.EXPERIMENT_STOPPED,
}


def experiment_end(actor: Actor, experiment: Experiment, status: ExperimentStatus) -> None:
    """Store the ending, with its audit event and webhook. The caller holds the playbook's lock."""
    experiment.status, experiment.ended_by, experiment.ended_at = status, actor.name, timezone.now()
    experiment.save(update_fields=["status", "ended_by", "ended_at"])
    after = {
        "label": experiment.label,
        "baseline": experiment.baseline,
        "revision": experiment.revision,
        "verdict": experiment.result.verdict,
        "summary": finding(experiment),
    }
    experiment_ended(experiment, after)
    audit_record(
        actor, _ACTIONS[status], str(experiment), after=after, playbook=experiment.playbook
    )
