"""Putting ops in the review queue. Only a decision, if need be a rule's, changes what is served."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from playbooks import background
from playbooks.audit.record import audit_record
from playbooks.content.quality import passed_content
from playbooks.content.revisions import EMBEDDED_ON_DEMAND, playbook_lock
from playbooks.content.selectors.content import live_bullets, without_echo
from playbooks.domain.audit import Action
from playbooks.domain.bullets import Bullet, Source
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.ops import Op, OpType, apply
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clean_paragraph
from playbooks.models import BulletVersion, Operation, OperationTarget, Playbook, Proposal
from playbooks.models.content import valid_at
from playbooks.review.rules import rule_run
from playbooks.webhooks import outbox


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
    live = live_bullets(playbook, {key for request in ops for key in request.bullet_ids})
    values = []
    for position, request in enumerate(ops, 1):
        try:
            values.append(_checked(playbook, request, live))
        except Invalid as error:
            error.args = (f"Op {position} ({request.type}): {error}",)
            raise
    proposal = _queue(actor, playbook, values, clean_paragraph(reason), needs_person=False)
    rule_run(playbook, proposal)
    return proposal


def proposal_of_edits(
    actor: Actor, playbook: Playbook, ops: Sequence[Op], override_reason: str
) -> Proposal:
    """Queue manual edits that the policy makes wait. The caller has locked and checked."""
    overridden = f" It overrides the quality gates: {override_reason}" if override_reason else ""
    return _queue(actor, playbook, ops, f"A manual edit.{overridden}", needs_person=True)


def ops_insert(
    playbook: Playbook, revision: int, ops: Sequence[tuple[Operation, Sequence[str]]]
) -> list[Operation]:
    """Store new ops, each given with the ids of its bullets, and return them.

    An op targets its bullets as they read at `revision`, so a later edit makes it stale.
    """
    rows = Operation.objects.bulk_create(row for row, _ in ops)
    named = playbook.bullets.filter(key__in={key for _, keys in ops for key in keys})
    seen = BulletVersion.objects.filter(valid_at(revision), bullet__in=list(named))
    version_ids = dict(seen.values_list("bullet__key", "pk"))
    OperationTarget.objects.bulk_create(
        OperationTarget(operation=row, version_id=version_ids[key])
        for row, keys in ops
        for key in keys
    )
    return rows


def audit_proposal(actor: Actor, proposal: Proposal, ops: int) -> None:
    audit_record(
        actor,
        Action.PROPOSAL_CREATED,
        str(proposal),
        after={"ops": ops, "reason": proposal.reason},
        playbook=proposal.playbook,
        proposal=proposal,
    )
    outbox.ops_waiting(actor, proposal)


def _queue(
    actor: Actor, playbook: Playbook, ops: Sequence[Op], reason: str, *, needs_person: bool
) -> Proposal:
    proposal = Proposal.objects.create(playbook=playbook, reason=reason, author=actor.name)
    rows = []
    for position, op in enumerate(ops, 1):
        row = Operation(
            proposal=proposal,
            position=position,
            type=op.type,
            # Spelled out even where the op leaves them implied, since reviewers read these.
            section=op.section or op.seen[0].section,
            content=(op.content or op.seen[0].content) if op.type.writes_text else "",
            pinned=op.pinned,
            tags=op.tags,
            source=op.source,
            author_key=actor.key,
            needs_person=needs_person,
        )
        rows.append((row, [bullet.id for bullet in op.seen]))
    ops_insert(playbook, playbook.revision, rows)
    audit_proposal(actor, proposal, len(rows))
    if len(rows) > EMBEDDED_ON_DEMAND:
        background.after_commit(background.EMBED_PLAYBOOK, playbook.pk)
    return proposal


def _checked(playbook: Playbook, request: OpRequest, live: Mapping[str, Bullet]) -> Op:
    if unknown := [key for key in request.bullet_ids if key not in live]:
        raise Invalid(f"there is no bullet {unknown[0]} in this playbook.")
    seen = tuple(live[key] for key in request.bullet_ids)
    if not request.type.writes_text:
        return Op(request.type, seen, source=Source.LEARNED)
    section = request.section.strip() and clean_name(request.section, field="section")
    text = clean_paragraph(request.content)
    if not (seen and text == seen[0].content):
        text = without_echo(playbook, text)
    op = Op(request.type, seen, section, text, source=Source.LEARNED)
    if op.content and (not seen or op.content != seen[0].content):
        passed_content(playbook, op.content, replacing=request.bullet_ids)
    elif not apply(op, live, str).changes_text:
        raise Invalid("it changes neither the bullet's text nor its section.")
    return op
