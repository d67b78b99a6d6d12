from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.imports import document_write
from playbooks.content.playbooks import playbook_create
from playbooks.content.selectors.documents import document_of
from playbooks.domain.audit import Action
from playbooks.domain.roles import Ability, Actor
from playbooks.models import LearningPolicy, Playbook
from playbooks.programs import selectors as program_selectors

_COPIED = (
    *("shortest_bullet", "longest_bullet", "token_budget", "has_sample_votes"),
    *("edits_wait", "second_reviewer", "rule"),
)


@transaction.atomic
def playbook_clone(*, actor: Actor, source: Playbook, slug: str, name: str) -> Playbook:
    """Copy the head, settings, policy and program. Its counts come as a starting balance."""
    actor.require(Ability.EDIT, source.team_id)
    document = document_of(source)
    clone = playbook_create(actor=actor, slug=slug, name=name)
    for field in _COPIED:
        setattr(clone, field, getattr(source, field))
    clone.save()
    program = program_selectors.program(source)
    program.pk, program.playbook = program_selectors.program(clone).pk, clone
    program.save()
    for policy in LearningPolicy.objects.filter(playbook=source):
        LearningPolicy.objects.create(playbook=clone, data=policy.data)
    summary = f"Cloned from {source.slug} at revision {source.revision}"
    plan, revision = document_write(actor, clone, document, summary, mirror=True)
    after = {"from": summary, **plan.counts}
    audit_record(
        actor,
        Action.PLAYBOOK_IMPORTED,
        f"playbook {slug}",
        after=after,
        playbook=clone,
        revision=revision,
    )
    return clone
