"""Adding and removing a team's members, and their roles and invitations."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from playbooks.accounts.users import user_create
from playbooks.audit.record import audit_record
from playbooks.db import unless_taken
from playbooks.domain.audit import Action, digest
from playbooks.domain.errors import Conflict, Invalid, NotFound
from playbooks.domain.roles import MEMBER_ROLES, Ability, Actor, Role
from playbooks.domain.versions import Version, require_version
from playbooks.models import Invitation, Membership, PasswordLink, Team, User

INVITATION_DAYS = 7


@transaction.atomic
def member_create(*, actor: Actor, username: str, role: Role, password: str) -> Membership:
    """Add a user to the team. Someone who already has an account must come with its password."""
    actor.require(Ability.ADMINISTER)
    user = User.objects.filter(username=username).first()
    if user is None:
        user = user_create(username, password)
    elif not user.check_password(password):
        raise Conflict(f"“{username}” already has an account, with another password.")
    return _join(actor, user, role)


@transaction.atomic
def member_set_role(
    *, actor: Actor, member: Membership, role: Role, version: Version | None = None
) -> None:
    member = _lock(actor, member, staying_admin=role is Role.ADMIN)
    require_version(
        version, member.role, f"The role of {member.user.username}", f"It is now {member.role}."
    )
    if member.role != _for_people(role):
        role_write(actor, member, role)


@transaction.atomic
def member_remove(*, actor: Actor, member: Membership) -> None:
    role_write(actor, _lock(actor, member, staying_admin=False), None)


@transaction.atomic
def invitation_create(*, actor: Actor, role: Role) -> str:
    """Create an invitation and return its link's secret, which is stored nowhere."""
    actor.require(Ability.ADMINISTER)
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        team_id=actor.team_id,
        role=_for_people(role),
        digest=digest(secret),
        created_by=actor.name,
        created_by_key=actor.key,
        expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
    )
    audit_record(actor, Action.INVITATION_CREATED, str(invitation), after={"role": role})
    return secret


@transaction.atomic
def invitation_revoke(*, actor: Actor, invitation: Invitation) -> None:
    actor.require(Ability.ADMINISTER, invitation.team_id)
    if Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        audit_record(actor, Action.INVITATION_REVOKED, str(invitation))


@transaction.atomic
def invitation_accept(
    *, invitation: Invitation, user: User | None, username: str = "", password: str = ""
) -> Membership:
    """Use the invitation up, for a user who is signed in or for a new account."""
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise NotFound("This invitation has been used.")
    inviter = Actor(
        invitation.team_id, Role.ADMIN, invitation.created_by_key, invitation.created_by
    )
    user = user or user_create(username, password)
    return _join(inviter, user, Role(invitation.role), by=str(invitation))


def role_write(actor: Actor, member: Membership, role: Role | None) -> None:
    """Store and audit a member's new role. None removes them. The caller has locked the team."""
    subject, before = f"member {member.user.username}", {"role": member.role}
    if role:
        member.role = role
        member.save(update_fields=["role"])
        audit_record(actor, Action.MEMBER_CHANGED, subject, before=before, after={"role": role})
    else:
        member.delete()
        audit_record(actor, Action.MEMBER_REMOVED, subject, before=before)


def links_revoke_made_by(member: Membership) -> None:
    """Delete an admin's open invitations and password links, which would let them back in."""
    key = member.actor.key
    Invitation.objects.filter(team_id=member.team_id, created_by_key=key).delete()
    PasswordLink.objects.filter(member__team_id=member.team_id, created_by_key=key).delete()


def _join(actor: Actor, user: User, role: Role, *, by: str = "") -> Membership:
    with unless_taken(f"member “{user.username}” in this team"):
        member = Membership.objects.create(team_id=actor.team_id, user=user, role=_for_people(role))
    after = {"role": role, "by": by}
    audit_record(actor, Action.MEMBER_ADDED, f"member {user.username}", after=after)
    return member


def _lock(actor: Actor, member: Membership, *, staying_admin: bool) -> Membership:
    """Lock the team and return the member as stored. Refuses to leave the team with no admin.

    An admin who is about to lose that role also loses their open links.
    """
    actor.require(Ability.ADMINISTER, member.team_id)
    team = Team.objects.select_for_update(no_key=True).get(pk=member.team_id)
    if (current := team.memberships.filter(pk=member.pk).first()) is None:
        raise NotFound("This member has already been removed.")
    if current.role == Role.ADMIN and not staying_admin:
        if not team.memberships.filter(role=Role.ADMIN).exclude(pk=member.pk).exists():
            raise Conflict("A team needs an admin. Make someone else one first.")
        links_revoke_made_by(current)
    return current


def _for_people(role: Role) -> Role:
    if role not in MEMBER_ROLES:
        raise Invalid(f"The role {role} is for tokens only.", field="role")
    return role
