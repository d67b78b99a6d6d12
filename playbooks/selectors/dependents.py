"""What depends on a thing that is about to be deleted."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from playbooks.domain.jobs import ACTIVE
from playbooks.models import (
    BulletVersion,
    Connection,
    Dataset,
    Job,
    Label,
    Membership,
    Operation,
    Playbook,
    Run,
    Token,
)
from playbooks.models.content import valid_at
from playbooks.models.proposals import OpStatus
from playbooks.selectors import teams

RECENT_DAYS = 7


def tokens_made_by(member: Membership) -> QuerySet[Token]:
    """Those that still work."""
    rows = Token.objects.filter(team_id=member.team_id, revoked_at=None)
    return rows.filter(created_by=member.actor.name).order_by("pk")


def links_made_by(member: Membership) -> int:
    """How many of their invitations and password links are open."""
    kinds = (teams.invitations(member.actor), teams.password_links(member.actor))
    return sum(links.filter(created_by_key=member.actor.key).count() for links in kinds)


def recent_runs_by(token: Token) -> int:
    return _recent_runs().filter(playbook__team_id=token.team_id, origin=token.actor.name).count()


def recent_runs_under(label: Label) -> int:
    """Runs name their revision, and not the label that they asked for."""
    return _recent_runs().filter(playbook_id=label.playbook_id, revision=label.revision).count()


def waiting_ops_about(playbook: Playbook, bullet_ids: Collection[str]) -> int:
    waiting = Operation.objects.filter(proposal__playbook=playbook, status=OpStatus.PENDING)
    return waiting.filter(targets__version__bullet__key__in=bullet_ids).distinct().count()


def labels_holding(playbook: Playbook, bullet_ids: Collection[str]) -> list[Label]:
    versions = BulletVersion.objects.filter(playbook=playbook, bullet__key__in=bullet_ids)
    labels = playbook.labels.all()
    return [label for label in labels if versions.filter(valid_at(label.revision)).exists()]


def jobs_on(dataset: Dataset) -> int:
    """On any of its versions."""
    return Job.objects.filter(dataset__team=dataset.team_id, dataset__slug=dataset.slug).count()


def playbooks_tidied_on(dataset: Dataset) -> list[Playbook]:
    rows = Playbook.objects.filter(team=dataset.team_id, tidy_schedule__dataset=dataset.slug)
    return list(rows.order_by("slug"))


def playbooks_choosing(connection: Connection) -> list[Playbook]:
    parts = ("student", "teacher", "judge")
    chosen = Q(*((f"program__{part}", connection) for part in parts), _connector=Q.OR)
    return list(Playbook.objects.filter(chosen).order_by("slug"))


def playbooks_on_the_default(team_id: int) -> list[Playbook]:
    rows = Playbook.objects.filter(team=team_id, program__has_chosen_models=False)
    return list(rows.order_by("slug"))


def active_jobs_calling(connection: Connection) -> list[Job]:
    def calls_it(job: Job) -> bool:
        choices = (job.setup.student, job.setup.teacher, job.setup.judge, job.assignment.rival)
        return any(choice and choice.connection_id == connection.pk for choice in choices)

    active = Job.objects.filter(playbook__team=connection.team_id, status__in=ACTIVE)
    return list(filter(calls_it, active.order_by("pk")))


def _recent_runs() -> QuerySet[Run]:
    return Run.objects.filter(at__gte=Now() - timedelta(days=RECENT_DAYS))
