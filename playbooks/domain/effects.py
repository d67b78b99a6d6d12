"""A bullet's effect: by leaving it out, or failing that by its votes."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from playbooks.domain.bullets import Bullet
from playbooks.domain.evidence import Record, ScoreChange

LOW_UTILITY = 0.3


class EffectFinding(StrEnum):
    HARMFUL = "harmful"
    HELPFUL = "helpful"
    NO_EFFECT = "no_effect"
    UNEXERCISED = "unexercised"
    UNMEASURED = "unmeasured"  # the budget ran out first

    @property
    def described(self) -> str:
        return {
            EffectFinding.NO_EFFECT: "No effect alone",
            EffectFinding.UNEXERCISED: "Not exercised",
            EffectFinding.UNMEASURED: "Not measured",
        }.get(self, self.capitalize())


class BulletEffect(Record):
    finding: EffectFinding
    effect: ScoreChange | None = None  # the score with the bullet, less the score without it


def is_voted_down(bullet: Bullet) -> bool:
    """Whether its votes are mostly harmful. They are smoothed, so that one is not enough."""
    return (bullet.helpful + 1) / (bullet.helpful + bullet.harmful + 2) < LOW_UTILITY


def idle_ids(bullets: Sequence[Bullet], now: datetime, days: int) -> set[str]:
    """Return the bullets with no helpful vote or edit in that time, if any other has had one."""
    old = {b.id for b in bullets if b.touched_at and b.touched_at < now - timedelta(days=days)}
    return old if any(bullet.helpful and bullet.id not in old for bullet in bullets) else set()
