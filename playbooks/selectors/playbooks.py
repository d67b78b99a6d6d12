from django.db.models import Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from playbooks.domain.roles import Actor
from playbooks.models import (
    BulletVersion,
    InstructionVersion,
    Operation,
    OpStatus,
    Playbook,
    Program,
)
from playbooks.models.content import LIVE
from playbooks.selectors.common import one
from playbooks.selectors.connections import default_connection


def playbooks(actor: Actor) -> QuerySet[Playbook]:
    """Each with `waiting`, its number of pending ops."""
    pending = Operation.objects.filter(proposal__playbook=OuterRef("pk"), status=OpStatus.PENDING)
    waiting = pending.values("status").annotate(count=Count("pk")).values("count")
    rows = Playbook.objects.filter(team_id=actor.team_id).defer("extras").order_by("name", "pk")
    return rows.annotate(waiting=Coalesce(Subquery(waiting), 0))


def playbook(actor: Actor, slug: str) -> Playbook:
    return one(playbooks(actor).filter(slug=slug), f"playbook “{slug}”")


def playbook_to_report_on(actor: Actor, slug: str) -> Playbook:
    """Without `waiting`, which takes longer to find than a run takes to store."""
    rows = Playbook.objects.filter(team_id=actor.team_id, slug=slug).defer("extras")
    return one(rows, f"playbook “{slug}”")


def program(playbook: Playbook) -> Program:
    """Return the program, with the head's instruction.

    The team's default connection is student and teacher, until someone has chosen.
    """
    head = InstructionVersion.objects.filter(LIVE, playbook=playbook).values("text")
    rows = Program.objects.select_related("student", "teacher", "judge")
    found = rows.annotate(head_instruction=Subquery(head)).get(playbook=playbook)
    found.instruction = found.head_instruction
    if not found.has_chosen_models:
        found.student = found.teacher = default_connection(playbook.team_id)
    return found


def stats(playbook: Playbook) -> dict[str, int]:
    return BulletVersion.objects.filter(LIVE, playbook=playbook).aggregate(
        bullets=Count("pk"),
        helpful=Sum("bullet__helpful", default=0),
        harmful=Sum("bullet__harmful", default=0),
    )
