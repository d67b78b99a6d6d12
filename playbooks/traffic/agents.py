"""What an agent tells its playbooks: how a task went, and lessons to add or remove."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction

from playbooks.content.revisions import playbook_lock, require_unarchived
from playbooks.content.selectors.feedback import cited_bullets
from playbooks.domain.ops import CountChange
from playbooks.domain.roles import Ability, Actor
from playbooks.models import Endorsement, Operation, Playbook
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.repeats import waiting_twin
from playbooks.traffic.feedback import feedback_record


@dataclass(frozen=True)
class TaskVotes:
    cited: dict[Playbook, list[str]]  # the playbook with the most comes first
    tallies: list[tuple[Playbook, CountChange]]
    unknown: list[str]
    ambiguous: list[str]  # ids that several playbooks have, as a clone and its source do


def task_vote(
    *,
    actor: Actor,
    playbooks: Sequence[Playbook],
    bullet_ids: Sequence[str],
    helped: bool,
    comment: str = "",
    key: str = "",
) -> TaskVotes:
    """One vote for each bullet, in whichever of the playbooks has it."""
    actor.require(Ability.PROPOSE)
    holders: dict[str, list[Playbook]] = {citation: [] for citation in bullet_ids}
    for playbook in playbooks:
        for citation in cited_bullets(playbook, holders):
            holders[citation].append(playbook)
    cited = defaultdict(list)
    for citation, found in holders.items():
        if len(found) == 1:
            require_unarchived(found[0])  # before any vote is counted
            cited[found[0]].append(citation)
    tallies = []
    for playbook, ids in cited.items():
        receipt = feedback_record(
            actor=actor,
            playbook=playbook,
            helpful=ids if helped else (),
            harmful=() if helped else ids,
            comment=comment,
            key=key,
        )
        tallies += [(playbook, tally) for tally in receipt.tallies]
    return TaskVotes(
        cited=dict(sorted(cited.items(), key=lambda item: -len(item[1]))),
        tallies=tallies,
        unknown=[citation for citation, found in holders.items() if not found],
        ambiguous=[citation for citation, found in holders.items() if len(found) > 1],
    )


@transaction.atomic
def op_suggest(*, actor: Actor, playbook: Playbook, request: OpRequest) -> tuple[Operation, bool]:
    """Propose an op, or endorse an equal one that waits. Returns it, and whether it is new."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    playbook = playbook_lock(playbook)
    if twin := waiting_twin(playbook, request.type, request.content, request.bullet_ids):
        Endorsement.objects.create(operation=twin, origin=actor.name)
        return twin, False
    return proposal_create(actor=actor, playbook=playbook, ops=[request]).operations.get(), True
