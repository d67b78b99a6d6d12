from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F, Sum
from django.utils import timezone


def record_merges(apps: Any, playbook: Any) -> dict[int, set[int]]:
    """Returns all that each merged bullet stems from. A transfer names merges that were undone."""
    merge, vote = (apps.get_model("playbooks", name) for name in ("Merge", "Vote"))
    pairs = set(playbook.bullets.exclude(merged_into=None).values_list("pk", "merged_into"))
    transfers = list(vote.objects.filter(playbook=playbook, kind="transfer"))
    takers = {row.revision: row.bullet_id for row in transfers if row.helpful + row.harmful > 0}
    pairs |= {
        (row.bullet_id, takers[row.revision])
        for row in transfers
        if row.helpful + row.harmful < 0 and row.revision in takers
    }
    merge.objects.bulk_create(merge(source_id=source, result_id=into) for source, into in pairs)
    direct = defaultdict(set)
    for source, into in pairs:
        direct[into].add(source)
    stems = {}
    for into in list(direct):
        found, waiting = {into}, [into]
        while waiting:
            new = direct[waiting.pop()] - found
            found |= new
            waiting += new
        stems[into] = found - {into}
    return stems


def give_counts_back(apps: Any, playbook: Any, stems: dict[int, set[int]]) -> None:
    """A merge used to move its sources' counts, and now copies them."""
    vote, vote_day = (apps.get_model("playbooks", name) for name in ("Vote", "VoteDay"))
    involved = set(stems).union(*stems.values())
    cast = vote.objects.filter(bullet__in=involved, revision=None).values_list("bullet_id")
    own = {pk: (up, down) for pk, up, down in cast.annotate(Sum("helpful"), Sum("harmful"))}
    days = defaultdict(list)
    for day in vote_day.objects.filter(bullet__in=involved):
        days[day.bullet_id].append(day)
    for bullet in playbook.bullets.filter(pk__in=involved):
        sources = stems.get(bullet.pk, set())
        parts = [own.get(pk, (0, 0)) for pk in (bullet.pk, *sources)]
        up = max(int(sum(part[0] for part in parts)) - bullet.helpful, 0)
        down = max(int(sum(part[1] for part in parts)) - bullet.harmful, 0)
        if up or down:
            vote.objects.create(
                playbook=playbook,
                bullet=bullet,
                kind="transfer",
                helpful=up,
                harmful=down,
                origin="an upgrade",
                at=timezone.now(),
            )
            add(playbook.bullets.filter(pk=bullet.pk), up, down)
        for day in (day for pk in sources for day in days[pk]):
            row, _ = vote_day.objects.get_or_create(playbook=playbook, bullet=bullet, day=day.day)
            add(vote_day.objects.filter(pk=row.pk), day.helpful, day.harmful)


def add(rows: Any, helpful: int, harmful: int) -> None:
    rows.update(helpful=F("helpful") + helpful, harmful=F("harmful") + harmful)


def ban_texts(apps: Any, playbook: Any, stems: dict[int, set[int]]) -> None:
    """A text that is in the head again stays there: an upgrade writes no revision."""
    ban = apps.get_model("playbooks", "Ban")
    versions = apps.get_model("playbooks", "BulletVersion").objects.filter(playbook=playbook)
    labelled = list(playbook.labels.values_list("revision", flat=True))
    stops = playbook.revisions.filter(summary__startswith="Withdrew ")
    stopped_in = set(stops.values_list("number", flat=True))
    live = dict(versions.filter(valid_to=None).values_list("bullet_id", "fingerprint"))
    for bullet in list(playbook.bullets.exclude(withdrawn_at=None)):
        family = {bullet.pk, *(stems.get(bullet.pk, set()) - live.keys())}
        texts = {
            version.fingerprint
            for version in versions.filter(bullet__in=family).select_related("bullet")
            if version.number == version.bullet.last_version
            or any(version.valid_from <= at < (version.valid_to or at + 1) for at in labelled)
        }
        ban.objects.bulk_create(
            ban(
                playbook=playbook,
                bullet=bullet,
                version=version,
                was_live=version.bullet_id == bullet.pk and version.valid_to in stopped_in,
            )
            for version in versions.filter(fingerprint__in=texts)
            if live.get(version.bullet_id) != version.fingerprint
        )
        playbook.bullets.filter(pk__in=family, withdrawn_at=None).update(
            withdrawn_at=bullet.withdrawn_at, withdrawn_reason=bullet.withdrawn_reason
        )


def fill(apps: Any, schema_editor: Any) -> None:
    for playbook in apps.get_model("playbooks", "Playbook").objects.only("withdrawals"):
        stems = record_merges(apps, playbook)
        give_counts_back(apps, playbook, stems)
        if playbook.withdrawals:
            ban_texts(apps, playbook, stems)


class Migration(migrations.Migration):
    dependencies = [("playbooks", "0010_bans_and_merges")]
    operations = [migrations.RunPython(fill)]
