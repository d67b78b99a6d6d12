"""Putting ops in the review queue. Nothing here changes what is served."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.bullets import Source
from playbooks.domain.errors import Conflict, Invalid, TooLarge
from playbooks.domain.jobs import Trial
from playbooks.domain.ops import Op, OpType
from playbooks.domain.roles import Ability, Actor, Role
from playbooks.domain.text import clean_name, clean_paragraph
from playbooks.models import BulletVersion, Job, Operation, OperationTarget, Playbook, Proposal
from playbooks.selectors import jobs
from playbooks.selectors.content import live_versions
from playbooks.services.audit import audit_record
from playbooks.services.common import unless_taken
from playbooks.services.quality import passed_content
from playbooks.services.revisions import playbook_lock


@dataclass(frozen=True)
class OpRequest:
    type: OpType
    section: str = ""
    content: str = ""
    bullet_ids: Sequence[str] = ()


@transaction.atomic
def proposal_create(
    *, actor: Actor, playbook: Playbook, ops: Sequence[OpRequest], reason: str = ""
) -> Proposal:
    """Queue all of the ops, or none: an error names the op that is to blame."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    if not ops:
        raise Invalid("A proposal needs at least one op.", field="ops")
    if len(ops) > (limit := settings.LIMITS.proposal_ops):
        raise TooLarge(f"This proposal has {len(ops):,} ops; the limit is {limit:,}.")
    playbook = playbook_lock(playbook)
    named = {key for request in ops for key in request.bullet_ids}
    live = {v.bullet.key: v for v in live_versions(playbook).filter(bullet__key__in=named)}
    proposal = Proposal.objects.create(
        playbook=playbook, reason=clean_paragraph(reason), author=actor.name, author_key=actor.key
    )
    rows = []
    for position, request in enumerate(ops, 1):
        try:
            rows.append(_checked(proposal, position, request, live))
        except Invalid as error:
            error.args = (f"Op {position} ({request.type}): {error}",)
            raise
    Operation.objects.bulk_create(rows)
    OperationTarget.objects.bulk_create(
        OperationTarget(operation=row, version=live[key])
        for row, request in zip(rows, ops, strict=True)
        for key in request.bullet_ids
    )
    _audit_created(actor, proposal, len(rows))
    return proposal


def _checked(
    proposal: Proposal, position: int, request: OpRequest, live: Mapping[str, BulletVersion]
) -> Operation:
    """The op with its section and text spelled out, even where the request left them implied."""
    if unknown := [key for key in request.bullet_ids if key not in live]:
        raise Invalid(f"there is no bullet {unknown[0]} in this playbook.")
    seen = tuple(live[key].as_value() for key in request.bullet_ids)
    Op(request.type, seen, request.section.strip(), request.content.strip())  # checks its shape
    section, content = seen[0].section if seen else "", ""
    if request.type.writes_text:
        section = clean_name(request.section or section, field="section")
        content = clean_paragraph(request.content) or seen[0].content
        if not seen or content != seen[0].content:
            passed_content(proposal.playbook, content, replacing=request.bullet_ids)
        elif request.type is OpType.UPDATE and section == seen[0].section:
            raise Invalid("it changes neither the bullet's text nor its section.")
    return Operation(
        proposal=proposal,
        position=position,
        type=request.type,
        section=section,
        content=content,
        source=Source.LEARNED,
    )


def proposal_from_job(job: Job, kept: Sequence[Trial]) -> None:
    """Called inside the transaction that ends the job."""
    actor = _job_actor(job)
    proposal = _proposal_of(job)
    Operation.objects.bulk_create(_op_from(proposal, trial) for trial in kept)
    _audit_created(actor, proposal, len(kept))


@transaction.atomic
def trial_send_to_review(*, actor: Actor, job: Job, number: int) -> Operation:
    """Queue a bullet that the gate refused, or that a job kept before it was cut short."""
    actor.require(Ability.REVIEW, job.playbook.team_id)
    job = Job.objects.select_for_update(no_key=True).get(pk=job.pk)
    if job.is_active:
        raise Conflict("Wait for the job to end, or cancel it, before sending its bullets on.")
    trial = jobs.trial(job, number).record
    if trial.evidence is None:
        raise Conflict("This reply was dropped before it became a bullet.")
    op = _op_from(_proposal_of(job), trial)
    with unless_taken("review of this bullet"):
        op.save()
    audit_record(
        actor,
        Action.OP_SENT_TO_REVIEW,
        str(op),
        after={"content": op.content, "verdict": op.verdict},
        playbook=job.playbook,
        proposal=op.proposal,
    )
    return op


def _job_actor(job: Job) -> Actor:
    return Actor(job.playbook.team_id, Role.APP, f"job:{job.pk}", str(job))


def _proposal_of(job: Job) -> Proposal:
    author = _job_actor(job)
    defaults = {"playbook": job.playbook, "author": author.name, "author_key": author.key}
    return Proposal.objects.get_or_create(job=job, defaults=defaults)[0]


def _op_from(proposal: Proposal, trial: Trial) -> Operation:
    assert trial.evidence is not None
    return Operation(
        proposal=proposal,
        position=trial.number,
        type=OpType.ADD,
        section=trial.section,
        content=trial.content,
        source=Source.LEARNED,
        reason=trial.weakness,
        evidence_data=trial.evidence.model_dump(mode="json"),
        verdict=trial.evidence.verdict,
    )


def _audit_created(actor: Actor, proposal: Proposal, ops: int) -> None:
    audit_record(
        actor,
        Action.PROPOSAL_CREATED,
        str(proposal),
        after={"ops": ops, "reason": proposal.reason},
        playbook=proposal.playbook,
        proposal=proposal,
    )
