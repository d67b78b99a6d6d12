"""The vote ledger, which every way of voting writes through.

A vote moves the ranking, never the text, so it makes no revision and no audit event.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from playbooks.content.revisions import require_unarchived
from playbooks.content.selectors import merges
from playbooks.content.selectors.content import live_bullet
from playbooks.db import insert_many
from playbooks.domain.ops import CountChange
from playbooks.domain.roles import Ability, Actor
from playbooks.models import (
    BulletRow,
    BulletVersion,
    Merge,
    Playbook,
    SectionDay,
    Vote,
    VoteDay,
    VoteKind,
)

Sums = dict[int, tuple[int, int]]


def vote_cast(*, actor: Actor, playbook: Playbook, bullet_id: str, helpful: bool) -> bool:
    """Cast a person's vote, unless they cast the same one today. Returns whether it counted."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    tally = CountChange(live_bullet(playbook, bullet_id).id, int(helpful), int(not helpful))
    key = f"{actor.key}:{timezone.now():%F}:{'helpful' if helpful else 'harmful'}"
    return bool(ledger_write(playbook, [tally], kind=VoteKind.VOTE, origin=actor.name, key=key))


@transaction.atomic
def ledger_write(
    playbook: Playbook,
    tallies: Sequence[CountChange],
    *,
    kind: VoteKind,
    origin: str,
    key: str = "",
    at: datetime | None = None,
) -> int:
    """Write one row a bullet, and the caches of them. Returns how many of the tallies were new.

    Each also counts for the bullets that were merged from its own.
    """
    return _write(playbook, {None: tallies}, kind, origin, key, at or timezone.now())


@transaction.atomic
def feedback_count(
    playbook: Playbook, votes: Mapping[int, Sequence[CountChange]], origin: str
) -> None:
    """Write the votes of reports of feedback, given by their ids.

    A report counts once for a merged bullet, however many of its sources it names.
    """
    _write(playbook, dict(votes.items()), VoteKind.VOTE, origin, "", timezone.now())


def _write(
    playbook: Playbook,
    by_feedback: Mapping[int | None, Sequence[CountChange]],
    kind: VoteKind,
    origin: str,
    key: str,
    at: datetime,
) -> int:
    named = {t.bullet_id for own in by_feedback.values() for t in own if t.helpful or t.harmful}
    if not named:
        return 0
    ids = dict(playbook.bullets.filter(key__in=named).values_list("key", "pk"))
    results, held = _lock_with_results(set(ids.values()))
    if key:
        keyed = Vote.objects.filter(playbook=playbook, key=key).exclude(key="")
        counted = set(keyed.filter(bullet_id__in=ids.values()).values_list("bullet_id", flat=True))
        ids = {name: pk for name, pk in ids.items() if pk not in counted}
    rows: list[dict[str, object]] = []
    direct: list[tuple[int, tuple[int, int]]] = []
    indirect: list[tuple[int, tuple[int, int]]] = []
    for feedback_id, tallies in by_feedback.items():
        sums = {
            ids[t.bullet_id]: (t.helpful, t.harmful)
            for t in tallies
            if t.bullet_id in ids and (t.helpful or t.harmful)
        }
        passed_on = _passed_on(sums, results, held, once=feedback_id is not None)
        rows += _rows(playbook, sums, kind, origin, at, key=key, feedback_id=feedback_id)
        rows += _rows(playbook, passed_on, VoteKind.TRANSFER, origin, at)
        direct += sums.items()
        indirect += passed_on.items()
    insert_many(Vote, rows)
    both = _added([*direct, *indirect])
    _add_to_bullets(both, refreshed_at=at if kind == VoteKind.VOTE else None)
    if kind != VoteKind.IMPORT:
        _add_to_days(VoteDay, "bullet_id", playbook, at, both)
        _add_to_days(SectionDay, "section_id", playbook, at, _by_section(_added(direct)))
    return len(direct)


def counts_inherit(playbook: Playbook, merged: Mapping[str, str], *, origin: str) -> None:
    """Give the result of each merge a copy of its sources' votes, as part of the latest revision.

    `merged` maps the sources' ids to their results'. The caller has locked the sources' rows.
    """
    if not merged:
        return
    rows = {row.key: row for row in playbook.bullets.filter(key__in=[*merged, *merged.values()])}
    for result in dict.fromkeys(merged.values()):
        sources = [rows[key] for key, into in merged.items() if into == result]
        _inherit(playbook, rows[result], sources, origin)


def _inherit(
    playbook: Playbook, result: BulletRow, sources: Sequence[BulletRow], origin: str
) -> None:
    """Record a merge, and copy its sources' votes to the result. None is ever copied twice."""
    below = merges.sources_of([result.pk, *(source.pk for source in sources)])
    had = set().union(*below.values())
    new = [source for source in sources if source.pk not in had]
    Merge.objects.bulk_create(
        (Merge(source=s, result=result) for s in sources), ignore_conflicts=True
    )
    # After restores, two sources can stem from one bullet, and both hold its votes.
    holders = Counter(pk for row in (result, *new) for pk in below[row.pk])
    shared = Vote.objects.filter(bullet_id__in=[pk for pk, n in holders.items() if n > 1])
    own = shared.exclude(kind=VoteKind.TRANSFER).filter(revision=None).values_list("bullet_id")
    helpful, harmful = sum(s.helpful for s in new), sum(s.harmful for s in new)
    for pk, up, down in own.annotate(Sum("helpful"), Sum("harmful")):
        helpful -= (holders[pk] - 1) * int(up)
        harmful -= (holders[pk] - 1) * int(down)
    if helpful <= 0 and harmful <= 0:
        return
    sums = {result.pk: (max(helpful, 0), max(harmful, 0))}
    now, revision = timezone.now(), playbook.revision
    insert_many(Vote, _rows(playbook, sums, VoteKind.TRANSFER, origin, now, revision=revision))
    _add_to_bullets(sums, refreshed_at=None)
    _copy_days([source.pk for source in new], result.pk)


def _lock_with_results(bullets: set[int]) -> tuple[dict[int, set[int]], Sums]:
    """Lock the bullets and all that were merged from them. Returns those, and everyone's counts."""
    held: Sums = {}
    while True:  # a merge may commit while we wait for its sources
        results = merges.results_of(bullets)
        if not (wanted := bullets.union(*results.values()) - held.keys()):
            return results, held
        # Locked in one order, so that two writers never wait for each other.
        rows = BulletRow.objects.filter(pk__in=wanted).order_by("pk").select_for_update(no_key=True)
        held |= {pk: (up, down) for pk, up, down in rows.values_list("pk", "helpful", "harmful")}


def _passed_on(sums: Sums, results: Mapping[int, set[int]], held: Sums, *, once: bool) -> Sums:
    """Return what these votes add to the bullets that were merged from theirs."""
    passed = {}
    totals = _added((into, sums[source]) for source in sums for into in results[source])
    for pk, total in totals.items():
        own = sums.get(pk, (0, 0))
        if once:
            total = (min(total[0], 1 - own[0]), min(total[1], 1 - own[1]))
        total = (max(total[0], -held[pk][0] - own[0]), max(total[1], -held[pk][1] - own[1]))
        if any(total):
            passed[pk] = total
    return passed


def _added(parts: Iterable[tuple[int, tuple[int, int]]]) -> Sums:
    sums: Sums = {}
    for pk, (up, down) in parts:
        was = sums.get(pk, (0, 0))
        sums[pk] = (was[0] + up, was[1] + down)
    return sums


def _rows(
    playbook: Playbook, sums: Sums, kind: VoteKind, origin: str, at: datetime, **more: object
) -> list[dict[str, object]]:
    shared = {"playbook_id": playbook.pk, "kind": kind.value, "origin": origin, "at": at}
    shared |= {"key": "", "feedback_id": None}
    return [
        {**shared, **more, "bullet_id": pk, "helpful": up, "harmful": down}
        for pk, (up, down) in sums.items()
    ]


def _by_section(sums: Sums) -> Sums:
    latest = BulletVersion.objects.filter(bullet_id__in=sums).order_by("bullet_id", "-number")
    placed = latest.distinct("bullet_id").values_list("bullet_id", "section_id")
    return _added((section, sums[pk]) for pk, section in placed)


# The ORM can neither add a different amount to each of many rows, nor add on conflict.
_SUMS = "unnest(%s::bigint[], %s::bigint[], %s::bigint[]) AS sums (id, helpful, harmful)"


def _columns(sums: Sums) -> list[list[int]]:
    ids = sorted(sums)
    return [ids, [sums[pk][0] for pk in ids], [sums[pk][1] for pk in ids]]


def _add_to_bullets(sums: Sums, *, refreshed_at: datetime | None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"""UPDATE {BulletRow._meta.db_table} AS bullet
            SET helpful = bullet.helpful + sums.helpful, harmful = bullet.harmful + sums.harmful,
                touched_at =
                    greatest(touched_at, CASE WHEN sums.helpful > 0 THEN %s::timestamptz END)
            FROM {_SUMS} WHERE bullet.id = sums.id""",
            [refreshed_at, *_columns(sums)],
        )


def _add_to_days(
    model: type[VoteDay | SectionDay], column: str, playbook: Playbook, at: datetime, sums: Sums
) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {model._meta.db_table} AS total
                (playbook_id, day, {column}, helpful, harmful)
            SELECT %s, %s, * FROM {_SUMS} ON CONFLICT ({column}, day) DO UPDATE
            SET helpful = total.helpful + excluded.helpful,
                harmful = total.harmful + excluded.harmful""",
            [playbook.pk, at.astimezone(UTC).date(), *_columns(sums)],
        )


def _copy_days(sources: list[int], result: int) -> None:
    table = VoteDay._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"""INSERT INTO {table} AS total (playbook_id, day, bullet_id, helpful, harmful)
            SELECT playbook_id, day, %s, sum(helpful), sum(harmful) FROM {table}
            WHERE bullet_id = ANY(%s) GROUP BY playbook_id, day ON CONFLICT (bullet_id, day)
            DO UPDATE SET helpful = total.helpful + excluded.helpful,
                harmful = total.harmful + excluded.harmful""",
            [result, sources],
        )
