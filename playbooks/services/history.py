"""Restoring revisions, moving labels, and the emergency stop."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from playbooks.domain.audit import Action
from playbooks.domain.comparison import changes_between, compare
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import Changes
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_paragraph
from playbooks.models import Bullet, Label, Playbook
from playbooks.selectors import content
from playbooks.services.applying import transfers_reverse
from playbooks.services.audit import audit_record
from playbooks.services.revisions import playbook_lock, revision_write


@transaction.atomic
def playbook_revert(*, actor: Actor, playbook: Playbook, revision: int) -> Playbook:
    """Make a new revision that reads like an old one, less any bullet that has been withdrawn.

    Counts that merges moved since then move back. Votes stay.
    """
    playbook = _lock(actor, playbook)
    head = content.content_at(playbook)
    target = content.content_at(playbook, revision, hide_withdrawn=True)
    before = {"revision": playbook.revision}
    revision_write(actor, playbook, changes_between(head, target), f"Restored revision {revision}")
    transfers_reverse(actor, playbook, Q(revision__gt=revision))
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


@transaction.atomic
def label_set(*, actor: Actor, playbook: Playbook, name: str, revision: int) -> Label:
    playbook = _lock(actor, playbook)
    check_slug(name)
    content.revision_number(playbook, revision)
    label = playbook.labels.filter(name=name).first() or Label(playbook=playbook, name=name)
    before = {"revision": label.revision} if label.pk else None
    if label.revision != revision:
        label.revision, label.moved_by = revision, actor.name
        label.save()
        after = {"revision": revision}
        audit_record(
            actor,
            Action.LABEL_MOVED,
            f"label {name}",
            before=before,
            after=after,
            playbook=playbook,
        )
    return label


@transaction.atomic
def label_delete(*, actor: Actor, playbook: Playbook, name: str) -> None:
    playbook = _lock(actor, playbook)
    label = content.label(playbook, name)
    label.delete()
    before = {"revision": label.revision}
    audit_record(actor, Action.LABEL_DELETED, f"label {name}", before=before, playbook=playbook)


@transaction.atomic
def bullet_withdraw(
    *, actor: Actor, playbook: Playbook, bullet_id: str, reason: str = ""
) -> Playbook:
    """Take a bullet out of the head and out from under every label, at once.

    It waits for no policy, and works on an archived playbook and on a bullet that only a label
    still serves.
    """
    playbook = _lock(actor, playbook, even_archived=True)
    bullet = content.bullet_row(playbook, bullet_id)
    if bullet.withdrawn_at:
        return playbook
    revision = None
    if content.live_bullets(playbook, [bullet_id]):
        revision = revision_write(actor, playbook, Changes(drop=(bullet_id,)), f"Withdrew {bullet}")
    bullet.withdrawn_at, bullet.withdrawn_reason = timezone.now(), clean_paragraph(reason)
    _record(actor, playbook, bullet, Action.BULLET_WITHDRAWN, revision)
    return playbook


@transaction.atomic
def bullet_reinstate(*, actor: Actor, playbook: Playbook, bullet_id: str) -> None:
    """Put a withdrawn bullet back in the head, and let labels serve it again."""
    playbook = _lock(actor, playbook)
    bullet = content.bullet_row(playbook, bullet_id)
    if not bullet.withdrawn_at:
        raise Conflict(f"Bullet {bullet} is not withdrawn.")
    last = replace(bullet.versions.latest("number").as_value(), position=None)
    if twin := content.duplicate_of(playbook, last.content):
        raise Conflict(f"Bullet {twin} already says this.")
    revision = revision_write(actor, playbook, Changes(put=(last,)), f"Reinstated {bullet}")
    bullet.withdrawn_at, bullet.withdrawn_reason = None, ""
    _record(actor, playbook, bullet, Action.BULLET_REINSTATED, revision)


def _lock(actor: Actor, playbook: Playbook, *, even_archived: bool = False) -> Playbook:
    actor.require(Ability.REVIEW, playbook.team_id)
    return playbook_lock(playbook, even_archived=even_archived)


def _record(
    actor: Actor, playbook: Playbook, bullet: Bullet, action: Action, revision: int | None
) -> None:
    bullet.save(update_fields=["withdrawn_at", "withdrawn_reason"])
    playbook.withdrawals += 1
    playbook.save(update_fields=["withdrawals"])
    after = {"content": bullet.versions.latest("number").content, "reason": bullet.withdrawn_reason}
    audit_record(
        actor, action, f"bullet {bullet}", after=after, playbook=playbook, revision=revision
    )
