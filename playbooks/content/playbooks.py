"""Creating and archiving playbooks, and changing their details and review policy."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.quality import prompt_text
from playbooks.content.revisions import playbook_lock, revision_write
from playbooks.content.sections import require_may_reshape
from playbooks.content.selectors import versions
from playbooks.db import unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Invalid
from playbooks.domain.ops import Changes
from playbooks.domain.policy import Rule
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_name
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.models import DescriptionVersion, InstructionVersion, Playbook, Program, Revision


@transaction.atomic
def playbook_create(
    *, actor: Actor, slug: str, name: str, description: str = "", instruction: str = ""
) -> Playbook:
    actor.require(Ability.EDIT)
    check_slug(slug)
    name, description = clean_name(name, field="name"), prompt_text(description, "description")
    instruction = prompt_text(instruction, "instruction")
    with unless_taken(f"playbook “{slug}”"):
        playbook = Playbook.objects.create(team_id=actor.team_id, slug=slug, name=name)
    Revision.objects.create(playbook=playbook, number=0, author=actor.name, summary="Created")
    DescriptionVersion.objects.create(playbook=playbook, text=description, valid_from=0)
    InstructionVersion.objects.create(playbook=playbook, text=instruction, valid_from=0)
    Program.objects.create(playbook=playbook)
    audit_record(
        actor,
        Action.PLAYBOOK_CREATED,
        f"playbook {slug}",
        after={"name": name, "description": description, "instruction": instruction},
        playbook=playbook,
        revision=0,
    )
    return playbook


@transaction.atomic
def playbook_update(
    *,
    actor: Actor,
    playbook: Playbook,
    name: str | None = None,
    description: str | None = None,
    token_budget: int | None = None,
    version: Version | None = None,
) -> Playbook:
    """Change the fields that are not None. A new description makes a revision."""
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    before = versions.details(playbook)
    require_version(version, version_of(before), "The playbook's name, description or budget")
    playbook.name = playbook.name if name is None else clean_name(name, field="name")
    playbook.token_budget = token_budget or playbook.token_budget
    playbook.save(update_fields=["name", "token_budget"])
    after = before | {"name": playbook.name, "token_budget": playbook.token_budget}
    revision = None
    if (
        description is not None
        and (text := prompt_text(description, "description")) != before["description"]
    ):
        require_may_reshape(actor, playbook)
        after["description"] = text
        revision = revision_write(
            actor, playbook, Changes(description=text), "Edited the description"
        )
    _audit_change(actor, Action.PLAYBOOK_CHANGED, playbook, before, after, revision)
    return playbook


@transaction.atomic
def policy_set(
    *,
    actor: Actor,
    playbook: Playbook,
    edits_wait: bool,
    second_reviewer: bool,
    rule: Rule,
    shortest_bullet: int,
    longest_bullet: int,
    version: Version | None = None,
) -> Playbook:
    """Store the review policy. A new rule applies only to what is proposed from now on."""
    actor.require(Ability.ADMINISTER, playbook.team_id)
    if not 1 <= shortest_bullet <= longest_bullet <= settings.LIMITS.bullet_chars:
        raise Invalid(
            f"The lengths must rise from at least 1 to at most {settings.LIMITS.bullet_chars:,}.",
            field="longest_bullet",
        )
    playbook = playbook_lock(playbook)
    after = {
        "edits_wait": edits_wait,
        "second_reviewer": second_reviewer,
        "rule": rule,
        "shortest_bullet": shortest_bullet,
        "longest_bullet": longest_bullet,
    }
    before = versions.policy(playbook)
    require_version(version, version_of(before), "The policy")
    Playbook.objects.filter(pk=playbook.pk).update(**after)
    _audit_change(actor, Action.POLICY_CHANGED, playbook, before, after)
    playbook.refresh_from_db()
    return playbook


@transaction.atomic
def playbook_archive(*, actor: Actor, playbook: Playbook, archived: bool) -> None:
    """Archive or unarchive it. An archived playbook is read-only, but is still served."""
    actor.require(Ability.REVIEW, playbook.team_id)
    playbook = playbook_lock(playbook, even_archived=True)
    if archived != bool(playbook.archived_at):
        playbook.archived_at = timezone.now() if archived else None
        playbook.save(update_fields=["archived_at"])
        action = Action.PLAYBOOK_ARCHIVED if archived else Action.PLAYBOOK_UNARCHIVED
        audit_record(actor, action, f"playbook {playbook.slug}", playbook=playbook)


def _audit_change(
    actor: Actor,
    action: Action,
    playbook: Playbook,
    before: dict[str, Any],
    after: dict[str, Any],
    revision: int | None = None,
) -> None:
    if after != before:
        subject = f"playbook {playbook.slug}"
        audit_record(
            actor, action, subject, before=before, after=after, playbook=playbook, revision=revision
        )
