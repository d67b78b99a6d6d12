"""Restoring revisions."""

from dataclasses import replace

from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock, revision_write
from playbooks.content.selectors import content, versions
from playbooks.domain.audit import Action
from playbooks.domain.bullets import Content
from playbooks.domain.comparison import changes_between, compare
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.versions import Version, require_version
from playbooks.models import Playbook


@transaction.atomic
def playbook_revert(
    *, actor: Actor, playbook: Playbook, revision: int, version: Version | None = None
) -> Playbook:
    """Make a new revision that reads like an old one, less any bullet that has been withdrawn."""
    actor.require(Ability.REVIEW, playbook.team_id)
    playbook = playbook_lock(playbook)
    now = f"Its latest revision is {playbook.revision}."
    require_version(version, versions.head_version(playbook), "The playbook", now)
    head, renamed = _under_old_names(playbook, revision)
    target = content.content_at(playbook, revision, hide_withdrawn=True)
    before = {"revision": playbook.revision}
    changes = replace(changes_between(head, target), renamed=renamed)
    revision_write(actor, playbook, changes, f"Restored revision {revision}")
    audit_record(
        actor,
        Action.PLAYBOOK_REVERTED,
        f"playbook {playbook.slug}",
        before=before,
        after={"revision": revision, **compare(head, target).counts},
        playbook=playbook,
        revision=playbook.revision,
    )
    return playbook


def _under_old_names(playbook: Playbook, revision: int) -> tuple[Content, dict[str, str]]:
    """Return the head with its sections' names as at `revision`, and the renames that do it.

    A section that is renamed back, rather than made anew, keeps its votes and its ops.
    """
    number = content.revision_number(playbook, revision)
    renamed = content.sections_renamed(playbook, playbook.revision, number)
    head = content.content_at(playbook)
    as_then = head.with_sections_renamed(renamed)
    if len(as_then.sections) < len(head.sections):  # a newer one has an old name; the bullets move
        return head, {}
    return as_then, renamed
