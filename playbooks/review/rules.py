"""Accepting ops by a playbook's rule. A rule's decisions are audited like a person's."""

from collections.abc import Mapping

from django.db import transaction

from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.policy import Rule
from playbooks.domain.roles import Actor, Role
from playbooks.models import Operation, OpStatus, Playbook, Proposal
from playbooks.programs import selectors as program_selectors
from playbooks.review.decision_steps import accept, lock_pending
from playbooks.review.selectors import operations

Prerequisites = Mapping[Operation, set[int]]  # positions of the ops that each must not go without


def rule_run(playbook: Playbook, proposal: Proposal) -> None:
    """Accept what the rule allows, and leave the rest waiting. The caller holds the lock."""
    rule = Rule(playbook.rule)
    if rule is Rule.NOTHING or playbook.archived_at:
        return
    actor = Actor(playbook.team_id, Role.REVIEWER, f"rule:{rule}", f"rule “{rule}”")
    scoring_digest = program_selectors.program(playbook).config.scoring_digest
    ops = operations.without_cases(operations.operations(actor).filter(proposal=proposal))
    met = {op.position for op in ops if op.status == OpStatus.ACCEPTED and not op.edited_content}
    allowed = {
        op: _prerequisites(rule, op) - met for op in ops if _allows(rule, op, scoring_digest)
    }
    while refused := _accept_together(actor, _self_contained(allowed)):
        allowed = {op: needs for op, needs in allowed.items() if op.position not in refused}


def _allows(rule: Rule, op: Operation, scoring_digest: str) -> bool:
    if op.status != OpStatus.PENDING or op.needs_person:
        return False
    if op.evidence and rule is not Rule.EVERYTHING and op.evidence.assumed.setup != scoring_digest:
        return False
    if op.evidence and rule is Rule.VERIFIED and op.evidence.assumed.together:
        return False  # the verdict is of the group, and says nothing of one op alone
    return rule.accepts(op.as_value(), op.final_verdict)


def _prerequisites(rule: Rule, op: Operation) -> set[int]:
    if op.evidence is None:
        return set()
    assumed = op.evidence.assumed
    return {*assumed.earlier, *assumed.beside} if rule is Rule.VERIFIED else {*assumed.earlier}


def _self_contained(ops: Prerequisites) -> Prerequisites:
    """The most of these ops that need no op but each other."""
    while True:
        positions = {op.position for op in ops}
        kept = {op: needs for op, needs in ops.items() if needs <= positions}
        if len(kept) == len(ops):
            return kept
        ops = kept


@transaction.atomic
def _accept_together(actor: Actor, ops: Prerequisites) -> set[int]:
    """Accept each op that can be accepted, unless one needs another that cannot.

    In that case accept none, and return the positions of those that were refused.
    """
    refused = set()
    for op in ops:
        try:
            with transaction.atomic():
                accept(actor, *lock_pending(actor, op))
        except (Conflict, Invalid):  # stale, a duplicate or withdrawn: a person will see
            refused.add(op.position)
    if any(needs & refused for op, needs in ops.items() if op.position not in refused):
        transaction.set_rollback(True)
        return refused
    return set()
