"""Restoring revisions, and moving labels."""

from dataclasses import replace

from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.bullets import Content
from playbooks.domain.comparison import changes_between, compare
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug
from playbooks.domain.versions import Version, require_version
from playbooks.models import Label, Playbook
from playbooks.selectors import content, versions
from playbooks.services.audit import audit_record
from playbooks.services.content.revisions import playbook_lock, revision_write


@transaction.atomic
def playbook_revert(
    *, actor: Actor, playbook: Playbook, revision: int, version: Version | None = None
) -> Playbook:
    """Make a new revision that reads like an old one, less any bullet that has been withdrawn."""
    playbook = _lock(actor, playbook)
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


@transaction.atomic
def label_set(
    *, actor: Actor, playbook: Playbook, name: str, revision: int, version: Version | None = None
) -> Label:
    playbook = _lock(actor, playbook)
    _require_labels(playbook, version)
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
def label_delete(
    *, actor: Actor, playbook: Playbook, name: str, version: Version | None = None
) -> None:
    playbook = _lock(actor, playbook)
    _require_labels(playbook, version)
    label = content.label(playbook, name)
    label.delete()
    before = {"revision": label.revision}
    audit_record(actor, Action.LABEL_DELETED, f"label {name}", before=before, playbook=playbook)


def _require_labels(playbook: Playbook, version: Version | None) -> None:
    places = [f"{label} at revision {label.revision}" for label in playbook.labels.all()]
    now = f"There is now {', '.join(places) or 'no label'}."
    require_version(version, versions.labels_version(playbook), "A label", now)


def _under_old_names(playbook: Playbook, revision: int) -> tuple[Content, dict[str, str]]:
    """The head with its sections renamed back, so that they keep their votes and their ops."""
    number = content.revision_number(playbook, revision)
    renamed = content.sections_renamed(playbook, playbook.revision, number)
    head = content.content_at(playbook)
    as_then = head.with_sections_renamed(renamed)
    if len(as_then.sections) < len(head.sections):  # a newer one has an old name; the bullets move
        return head, {}
    return as_then, renamed


def _lock(actor: Actor, playbook: Playbook) -> Playbook:
    actor.require(Ability.REVIEW, playbook.team_id)
    return playbook_lock(playbook)
