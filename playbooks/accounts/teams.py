"""Creating teams, and creating and revoking their API tokens."""

import secrets

from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.db import unless_taken
from playbooks.domain.audit import Action, digest
from playbooks.domain.errors import Invalid
from playbooks.domain.roles import TOKEN_ROLES, Ability, Actor, Role
from playbooks.domain.text import check_slug, clean_name
from playbooks.models import AuditHead, Team, Token

TOKEN_PREFIX = "pbd_"


@transaction.atomic
def team_create(*, slug: str, name: str = "") -> Team:
    check_slug(slug)
    with unless_taken(f"team “{slug}”"):
        team = Team.objects.create(slug=slug, name=clean_name(name or slug, field="name"))
    AuditHead.objects.create(team=team)
    operator = Actor.operator(team.pk)
    audit_record(operator, Action.TEAM_CREATED, f"team {slug}", after={"name": team.name})
    return team


@transaction.atomic
def token_create(*, actor: Actor, role: Role, name: str = "") -> tuple[Token, str]:
    """Create a token, and return it with its secret, which is stored nowhere."""
    actor.require(Ability.ADMINISTER)
    if role not in TOKEN_ROLES:
        raise Invalid(f"A token's role is one of {', '.join(TOKEN_ROLES)}.", field="role")
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    token = Token.objects.create(
        team_id=actor.team_id,
        name=clean_name(name or role, field="name", longest=100),
        role=role,
        digest=digest(secret),
        prefix=secret[:10],
        created_by=actor.name,
    )
    audit_record(actor, Action.TOKEN_CREATED, str(token), after={"role": role})
    return token, secret


@transaction.atomic
def token_revoke(*, actor: Actor, token: Token) -> None:
    actor.require(Ability.ADMINISTER, token.team_id)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit_record(actor, Action.TOKEN_REVOKED, str(token), before={"role": token.role})
