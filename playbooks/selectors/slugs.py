from itertools import count

from django.utils.text import slugify

from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Actor
from playbooks.models import Connection, Dataset, Playbook

STEM_CHARS = 56  # which leaves room for a number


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
