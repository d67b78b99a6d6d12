"""What is withdrawn: the versions that no label serves, and the texts that no revision may add."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from playbooks.domain.audit import Action
from playbooks.domain.bullets import Bullet, fingerprint
from playbooks.models import AuditPayload, Ban, BulletVersion, Playbook


def hidden(playbook: Playbook) -> Q:
    """Matches every version of a withdrawn bullet, and any other version with a banned text."""
    bullets = playbook.bullets.exclude(withdrawn_at=None).values("pk")
    return Q(bullet__in=bullets) | Q(pk__in=Ban.objects.filter(playbook=playbook).values("version"))


def hidden_versions(playbook: Playbook) -> QuerySet[BulletVersion]:
    return BulletVersion.objects.filter(hidden(playbook), playbook=playbook)


def banned_texts(playbook: Playbook, fingerprints: Iterable[str] | None = None) -> dict[str, str]:
    """The id of the withdrawn bullet behind each banned fingerprint: of these, or of all."""
    bans = Ban.objects.filter(playbook=playbook).order_by("-pk")
    if fingerprints is not None:
        bans = bans.filter(version__fingerprint__in=list(fingerprints))
    return dict(bans.values_list("version__fingerprint", "bullet__key"))


def withdrawn_twin(playbook: Playbook, text: str) -> str | None:
    """The id of the withdrawn bullet that bans this text."""
    return next(iter(banned_texts(playbook, [fingerprint(text)]).values()), None)


def refused(playbook: Playbook, bullets: Iterable[Bullet]) -> dict[str, str]:
    """Those of the bullets that no revision may hold, each with the id of the one withdrawn."""
    text_keys = {bullet.id: fingerprint(bullet.content) for bullet in bullets}
    banned = banned_texts(playbook)
    found = {key: banned[text_key] for key, text_key in text_keys.items() if text_key in banned}
    # An erasure can leave a bullet reading like a withdrawn one. It keeps the text that it has.
    allowed = BulletVersion.objects.filter(playbook=playbook, bullet__key__in=found, bans=None)
    for key, text_key in allowed.values_list("bullet__key", "fingerprint"):
        if text_keys[key] == text_key:
            found.pop(key, None)
    stopped = playbook.bullets.exclude(withdrawn_at=None).values_list("key", flat=True)
    return found | {key: key for key in stopped if key in text_keys}


def released_revisions(playbook: Playbook) -> set[int]:
    """The revisions that a label serves or ever has, in an experiment too."""
    moves = AuditPayload.objects.filter(
        event__team_id=playbook.team_id,
        event__playbook=playbook.slug,
        event__action=Action.LABEL_MOVED,
    )
    earlier = {move.data["after"]["revision"] for move in moves}
    earlier.update(playbook.experiments.values_list("revision", flat=True))
    return earlier | set(playbook.labels.values_list("revision", flat=True))
