from django.db.models import QuerySet

from playbooks.domain.roles import Actor
from playbooks.models import Connection
from playbooks.selectors.common import one


def connections(actor: Actor) -> QuerySet[Connection]:
    return Connection.objects.filter(team_id=actor.team_id).order_by("slug")


def connection(actor: Actor, slug: str) -> Connection:
    return one(connections(actor).filter(slug=slug), f"connection “{slug}”")
