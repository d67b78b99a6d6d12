"""Reading a team's members, tokens, invitations and password links."""

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Now

from playbooks.db import fetch, one
from playbooks.domain.audit import digest
from playbooks.domain.roles import Actor
from playbooks.models import (
    Identity,
    Invitation,
    Membership,
    PasswordLink,
    Team,
    Token,
    User,
)

_TOKEN_FIELDS = [field.attname for field in Token._meta.concrete_fields]
_TOKEN = f"""
    SELECT {", ".join(_TOKEN_FIELDS)} FROM {Token._meta.db_table}
    WHERE digest = %s AND revoked_at IS NULL"""


def team_named(slug: str) -> Team:
    """Return the team of this slug. It takes no actor, as the operator's commands have none."""
    return one(Team.objects.filter(slug=slug), f"team “{slug}”")


def memberships_of(user: User) -> QuerySet[Membership]:
    return user.memberships.select_related("team").order_by("pk")


def members(actor: Actor) -> QuerySet[Membership]:
    rows = Membership.objects.filter(team_id=actor.team_id)
    return rows.select_related("user").order_by("user__username")


def member(actor: Actor, member_id: int) -> Membership:
    return one(members(actor).filter(pk=member_id), "such member")


def is_linked(user: User, issuer: str) -> bool:
    return Identity.objects.filter(user=user, issuer=issuer).exists()


def tokens(actor: Actor) -> QuerySet[Token]:
    return Token.objects.filter(team_id=actor.team_id).order_by("-revoked_at", "-pk")


def token(actor: Actor, token_id: int) -> Token:
    return one(tokens(actor).filter(pk=token_id), f"token {token_id}")


def tokens_made_by(member: Membership) -> QuerySet[Token]:
    """Return the unrevoked tokens that the member created."""
    rows = Token.objects.filter(team_id=member.team_id, revoked_at=None)
    return rows.filter(created_by=member.actor.name).order_by("pk")


def token_for_secret(secret: str) -> Token | None:
    """Return the unrevoked token with this secret. It is plain SQL, as every API call runs it."""
    rows = fetch(_TOKEN, digest(secret))
    return Token.from_db(DEFAULT_DB_ALIAS, _TOKEN_FIELDS, rows[0]) if rows else None


def team_slug_for_secret(secret: str) -> str | None:
    tokens = Token.objects.filter(digest=digest(secret), revoked_at=None)
    return tokens.values_list("team__slug", flat=True).first()


def invitations(actor: Actor) -> QuerySet[Invitation]:
    return _open_invitations().filter(team_id=actor.team_id).order_by("pk")


def invitation(actor: Actor, invitation_id: int) -> Invitation:
    return one(invitations(actor).filter(pk=invitation_id), f"invitation {invitation_id}")


def invitation_for_secret(secret: str) -> Invitation:
    rows = _open_invitations().filter(digest=digest(secret)).select_related("team")
    return one(rows, "such invitation any more. Ask an admin of the team for a new link")


def password_links(actor: Actor) -> QuerySet[PasswordLink]:
    return open_password_links().filter(member__team_id=actor.team_id).order_by("pk")


def password_link(actor: Actor, link_id: int) -> PasswordLink:
    return one(password_links(actor).filter(pk=link_id), "such password link any more")


def password_link_for_secret(secret: str) -> PasswordLink | None:
    return open_password_links().filter(digest=digest(secret)).first()


def open_password_links() -> QuerySet[PasswordLink]:
    """Return the usable links: unexpired, for an unchanged password, of a user in one team."""
    own = Membership.objects.filter(user=OuterRef("member__user"))
    return PasswordLink.objects.select_related("member__user").filter(
        ~Exists(own.exclude(pk=OuterRef("member"))),
        expires_at__gt=Now(),
        replaces=F("member__user__password"),
        member__user__is_active=True,
    )


def _open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=Now())


def links_made_by(member: Membership) -> int:
    """How many of their invitations and password links are open."""
    kinds = (invitations(member.actor), password_links(member.actor))
    return sum(links.filter(created_by_key=member.actor.key).count() for links in kinds)
