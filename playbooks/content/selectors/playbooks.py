"""Finding a team's playbooks, their totals, and a free slug for something new."""

from itertools import count

from django.db.models import Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils.text import slugify

from playbooks.db import one
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Actor
from playbooks.models import (
    BulletVersion,
    Connection,
    Dataset,
    Operation,
    OpStatus,
    Playbook,
)
from playbooks.models.content import LIVE

STEM_CHARS = 56  # which leaves room for a number


def playbooks(actor: Actor) -> QuerySet[Playbook]:
    """Return the team's playbooks, each with `waiting`, its number of pending ops."""
    pending = Operation.objects.filter(proposal__playbook=OuterRef("pk"), status=OpStatus.PENDING)
    waiting = pending.values("status").annotate(count=Count("pk")).values("count")
    rows = Playbook.objects.filter(team_id=actor.team_id).defer("extras").order_by("name", "pk")
    return rows.annotate(waiting=Coalesce(Subquery(waiting), 0))


def playbook(actor: Actor, slug: str) -> Playbook:
    return one(playbooks(actor).filter(slug=slug), f"playbook “{slug}”")


def playbook_to_report_on(actor: Actor, slug: str) -> Playbook:
    """Return the playbook without `waiting`, which takes longer to count than a run to store."""
    rows = Playbook.objects.filter(team_id=actor.team_id, slug=slug).defer("extras")
    return one(rows, f"playbook “{slug}”")


def stats(playbook: Playbook) -> dict[str, int]:
    return BulletVersion.objects.filter(LIVE, playbook=playbook).aggregate(
        bullets=Count("pk"),
        helpful=Sum("bullet__helpful", default=0),
        harmful=Sum("bullet__harmful", default=0),
    )


def free_slug(
    actor: Actor, name: str, *tables: type[Playbook | Dataset | Connection], fallback: str
) -> tuple[str, int]:
    """Return a slug for the name that the team has in none of the tables, and its number.

    The first is `name`, and the next ones are `name-2`, `name-3` and so on.
    """
    stem = slugify(name.replace("/", "-").replace(":", "-"))[:STEM_CHARS] or fallback
    taken = {BUILTIN}
    for table in tables:
        rows = table.objects.filter(team_id=actor.team_id, slug__startswith=stem)
        taken.update(rows.values_list("slug", flat=True))
    slugs = ((f"{stem}-{number}" if number > 1 else stem, number) for number in count(1))
    return next((slug, number) for slug, number in slugs if slug not in taken)
