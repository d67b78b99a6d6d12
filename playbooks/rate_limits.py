"""Rate-limit buckets that all processes share. A bucket can empty at once, and refills evenly."""

import math
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Now

from playbooks.domain.limits import RateLimit, RateLimited
from playbooks.domain.roles import Actor
from playbooks.models import RateLimitBucket

# One statement, so that of requests that arrive together no more pass than are allowed.
_TAKE = f"""
    INSERT INTO {RateLimitBucket._meta.db_table} AS held (key, whole_at)
    VALUES (%(key)s, statement_timestamp() + %(step)s)
    ON CONFLICT (key) DO UPDATE
    SET whole_at = greatest(held.whole_at, statement_timestamp()) + %(step)s
    RETURNING extract(epoch FROM whole_at - clock_timestamp() - %(period)s)"""


def model_use_count(actor: Actor) -> None:
    """Count one request that spends model tokens, or raise RateLimited.

    Each member and token has a bucket of its own. In a transaction, call this last: it holds
    a lock, and a rollback gives the use back.
    """
    rate = settings.LIMITS.model_rate
    buckets_take(
        {f"models:{actor.team_id}:{actor.key}": rate},
        f"Each member or token can make {rate.count:,} requests a minute that spend model tokens.",
    )


@transaction.atomic
def buckets_take(rates: Mapping[str, RateLimit], refusal: str) -> None:
    """Take one use from every bucket, or raise RateLimited and take none."""
    with connection.cursor() as cursor:
        for key, rate in sorted(rates.items()):
            values: dict[str, Any] = {"key": key, "step": rate.step, "period": rate.period}
            cursor.execute(_TAKE, values)
            if (wait := cursor.fetchone()[0]) > 0:
                raise RateLimited(refusal, retry_after=math.ceil(wait))


def buckets_give_back(rates: Mapping[str, RateLimit]) -> None:
    for key, rate in rates.items():
        RateLimitBucket.objects.filter(key=key).update(whole_at=F("whole_at") - rate.step)


@transaction.atomic
def buckets_prune() -> None:
    whole = RateLimitBucket.objects.filter(whole_at__lt=Now()).select_for_update(skip_locked=True)
    RateLimitBucket.objects.filter(key__in=whole.values("key")).delete()
