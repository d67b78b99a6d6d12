from django.db.models import QuerySet

from playbooks.domain.programs import ConnectionKind
from playbooks.domain.roles import Actor
from playbooks.models import Connection
from playbooks.selectors.common import one


def connections(actor: Actor) -> QuerySet[Connection]:
    return Connection.objects.filter(team_id=actor.team_id).order_by("slug")


def default_connection(team_id: int) -> Connection | None:
    """The team's first language model, so that adding another changes nothing."""
    return (
        Connection.objects.filter(team_id=team_id, kind=ConnectionKind.CHAT).order_by("pk").first()
    )


def connection(actor: Actor, slug: str) -> Connection:
    return one(connections(actor).filter(slug=slug), f"connection “{slug}”")
