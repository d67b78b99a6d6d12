"""Withdrawing a bullet from the head and every label at once, and reinstating it.

`revision_write` keeps withdrawn text out, and serving hides it.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock, revision_write
from playbooks.content.selectors import content, merges, withdrawals
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import Changes
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.models import Ban, BulletRow, BulletVersion, Playbook
from playbooks.models.content import LIVE


@transaction.atomic
def bullet_withdraw(
    *, actor: Actor, playbook: Playbook, bullet_id: str, reason: str = ""
) -> Playbook:
    """Take a bullet and those that it was merged from out of the head and every label at once.

    Their latest texts, and all that they had under a label, are banned whichever bullet has them.
    It waits for no policy, and works on an archived playbook and on a bullet that only a label
    still serves.
    """
    actor.require(Ability.REVIEW, playbook.team_id)
    playbook = playbook_lock(playbook, even_archived=True)
    bullet = content.bullet_row(playbook, bullet_id)
    sources = merges.sources_of([bullet.pk])[bullet.pk]
    restored = BulletVersion.objects.filter(LIVE, bullet__in=sources)
    family = {bullet.pk, *sources} - set(restored.values_list("bullet_id", flat=True))
    saying = BulletVersion.objects.filter(
        playbook=playbook, fingerprint__in=_texts_to_ban(playbook, family)
    )
    versions = list(saying.exclude(bans__bullet=bullet).select_related("bullet").order_by("pk"))
    if bullet.withdrawn_at and not versions:
        return playbook

    Ban.objects.bulk_create(
        Ban(playbook=playbook, bullet=bullet, version=version, was_live=version.valid_to is None)
        for version in versions
    )
    revision = None
    if live := tuple(version.bullet.key for version in versions if version.valid_to is None):
        summary = f"Withdrew {', '.join(live)}"
        revision = revision_write(actor, playbook, Changes(drop=live), summary)
    if not bullet.withdrawn_at:
        bullet.withdrawn_at, bullet.withdrawn_reason = timezone.now(), clean_paragraph(reason)
    playbook.bullets.filter(pk__in=family, withdrawn_at=None).update(
        withdrawn_at=bullet.withdrawn_at, withdrawn_reason=bullet.withdrawn_reason
    )
    _record(actor, playbook, bullet, Action.BULLET_WITHDRAWN, revision)
    return playbook


@transaction.atomic
def bullet_reinstate(*, actor: Actor, playbook: Playbook, bullet_id: str) -> list[str]:
    """Lift a withdrawal. Returns the ids of the bullets that are back in the head.

    Those are the ones that it took out of the head, unless another withdrawal covers them too.
    """
    actor.require(Ability.REVIEW, playbook.team_id)
    playbook = playbook_lock(playbook)
    bullet = content.bullet_row(playbook, bullet_id)
    if not bullet.withdrawn_at:
        raise Conflict(f"Bullet {bullet} is not withdrawn.")
    family = playbook.bullets.filter(withdrawn_at=bullet.withdrawn_at)
    bans = Ban.objects.filter(bullet__in=family)
    taken_out = bans.filter(was_live=True, version__number=F("version__bullet__last_version"))
    version_ids = list(taken_out.values_list("version_id", flat=True))
    bans.delete()
    family.update(withdrawn_at=None, withdrawn_reason="")
    Ban.objects.filter(version__in=version_ids).update(was_live=True)  # theirs to bring back now
    free = BulletVersion.objects.filter(pk__in=version_ids).exclude(withdrawals.hidden(playbook))
    back = list(free.select_related("bullet", "section").order_by("position", "pk"))
    revision = _bring_back(actor, playbook, back) if back else None
    bullet.withdrawn_reason = ""
    _record(actor, playbook, bullet, Action.BULLET_REINSTATED, revision)
    return [version.bullet.key for version in back]


def _texts_to_ban(playbook: Playbook, bullets: set[int]) -> set[str]:
    released = withdrawals.released_revisions(playbook)
    versions = BulletVersion.objects.filter(bullet__in=bullets).select_related("bullet")
    return {
        version.fingerprint
        for version in versions
        if version.number == version.bullet.last_version or any(map(version.is_valid_at, released))
    }


def _bring_back(actor: Actor, playbook: Playbook, versions: Sequence[BulletVersion]) -> int:
    for version in versions:
        if twin := content.duplicate_of(playbook, version.content):
            raise Conflict(f"Bullet {twin} already says this.")
    bullets = tuple(replace(version.as_value(), position=None) for version in versions)
    summary = f"Reinstated {', '.join(bullet.id for bullet in bullets)}"
    return revision_write(actor, playbook, Changes(put=bullets), summary)


def _record(
    actor: Actor, playbook: Playbook, bullet: BulletRow, action: Action, revision: int | None
) -> None:
    playbook.withdrawals += 1
    playbook.save(update_fields=["withdrawals"])
    after = {"content": bullet.versions.latest("number").content, "reason": bullet.withdrawn_reason}
    audit_record(
        actor, action, f"bullet {bullet}", after=after, playbook=playbook, revision=revision
    )
