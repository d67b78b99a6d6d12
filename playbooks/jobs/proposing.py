"""Turning a job's trials into ops in the review queue."""

from collections.abc import Sequence

from playbooks.content.revisions import playbook_lock
from playbooks.domain.bullets import Source
from playbooks.domain.evidence import ProposalEvidence
from playbooks.domain.jobs import Trial
from playbooks.domain.roles import Actor, Role
from playbooks.models import Job, Operation, Proposal
from playbooks.review.proposals import audit_proposal, ops_insert
from playbooks.review.rules import rule_run


def job_actor(job: Job) -> Actor:
    return Actor(job.playbook.team_id, Role.APP, f"job:{job.pk}", str(job))


def proposal_record(
    job: Job, kept: Sequence[Trial], source: Source, evidence: ProposalEvidence | None = None
) -> None:
    """Queue the trials, if there are any, and let the playbook's rule decide what it may."""
    if not kept:
        return
    playbook = playbook_lock(job.playbook, even_archived=True)
    proposal = trials_queue(job, kept, source)[0].proposal
    if evidence:
        proposal.evidence_data = evidence.model_dump(mode="json")
        proposal.save(update_fields=["evidence_data"])
    audit_proposal(job_actor(job), proposal, len(kept))
    rule_run(playbook, proposal)


def trials_queue(
    job: Job, trials: Sequence[Trial], source: Source, *, needs_person: bool = False
) -> list[Operation]:
    """Store the trials as ops of the job's proposal, which is made if need be."""
    defaults = {"playbook": job.playbook, "author": str(job)}
    proposal = Proposal.objects.get_or_create(job=job, defaults=defaults)[0]
    rows = [(_op_from(proposal, job, t, source, needs_person), t.bullet_ids) for t in trials]
    return ops_insert(job.playbook, job.revision, rows)


def _op_from(
    proposal: Proposal, job: Job, trial: Trial, source: Source, needs_person: bool
) -> Operation:
    assert trial.evidence is not None
    assert trial.type is not None
    return Operation(
        proposal=proposal,
        position=trial.number,
        type=trial.type,
        section=trial.section,
        content=trial.content if trial.type.writes_text else "",
        source=source,
        author_key=f"job:{job.pk}",
        reason=trial.weakness,
        caution=trial.caution,
        needs_person=needs_person or bool(trial.caution),
        evidence_data=trial.evidence.model_dump(mode="json"),
        verdict=trial.evidence.verdict,
    )
