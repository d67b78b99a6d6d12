"""Migrating the database, and making its first team. Django must be set up first."""

import fcntl
import secrets
from dataclasses import dataclass

from django.conf import settings
from django.core.management import call_command
from django.db import transaction

from dashboard.auth.sign_in import sign_in_path
from dashboard.home import make_private_folder
from playbooks.accounts.members import member_create
from playbooks.accounts.teams import team_create
from playbooks.demo import demo_install
from playbooks.domain.roles import Actor, Role
from playbooks.models import Job, Team

ADMIN = "admin"


@dataclass(frozen=True)
class Welcome:
    password: str
    sign_in_path: str
    demo_job: Job | None


def prepare() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)
    collect_static()


def collect_static() -> None:
    make_private_folder(settings.HOME.path)
    with (settings.HOME.path / "static.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several web servers may start from one home
        call_command("collectstatic", verbosity=0, interactive=False, skip_checks=True)


@transaction.atomic
def create_first_team(*, demo: bool) -> Welcome | None:
    """Make the first team and its admin, unless there is a team already."""
    if Team.objects.exists():
        return None
    operator = Actor.operator(team_create(slug="main", name="Main").pk)
    password = secrets.token_urlsafe(12)
    admin = member_create(actor=operator, username=ADMIN, role=Role.ADMIN, password=password)
    return Welcome(password, sign_in_path(admin.user), demo_install(operator) if demo else None)


def has_ended(job: Job) -> bool:
    job.refresh_from_db()
    return not job.is_active
