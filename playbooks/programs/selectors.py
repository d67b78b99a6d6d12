"""Reading connections and programs, and what uses a connection."""

from django.db.models import Q, QuerySet, Subquery

from playbooks.db import one
from playbooks.domain.jobs import ACTIVE
from playbooks.domain.programs import ConnectionKind
from playbooks.domain.roles import Actor
from playbooks.models import (
    Connection,
    InstructionVersion,
    Job,
    Playbook,
    Program,
)
from playbooks.models.content import LIVE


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


def connections(actor: Actor) -> QuerySet[Connection]:
    return Connection.objects.filter(team_id=actor.team_id).order_by("slug")


def connection(actor: Actor, slug: str) -> Connection:
    return one(connections(actor).filter(slug=slug), f"connection “{slug}”")


def default_connection(team_id: int) -> Connection | None:
    """Return the team's first language model, so that adding another changes nothing."""
    return (
        Connection.objects.filter(team_id=team_id, kind=ConnectionKind.CHAT).order_by("pk").first()
    )


def playbooks_choosing(connection: Connection) -> list[Playbook]:
    chosen = Program.objects.filter(
        Q(student=connection) | Q(teacher=connection) | Q(judge=connection)
    )
    return list(Playbook.objects.filter(program__in=chosen).order_by("slug"))


def playbooks_on_the_default(team_id: int) -> list[Playbook]:
    rows = Playbook.objects.filter(team=team_id, program__has_chosen_models=False)
    return list(rows.order_by("slug"))


def active_jobs_calling(connection: Connection) -> list[Job]:
    def calls_it(job: Job) -> bool:
        choices = (job.config.student, job.config.teacher, job.config.judge, job.input.rival)
        return any(choice and choice.connection_id == connection.pk for choice in choices)

    active = Job.objects.filter(playbook__team=connection.team_id, status__in=ACTIVE)
    return list(filter(calls_it, active.order_by("pk")))
