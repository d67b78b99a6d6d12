"""Accounts and memberships for people whom a sign-on provider vouches for."""

import logging
from collections.abc import Iterable
from itertools import count

from django.db import transaction

from playbooks.accounts.members import links_revoke_made_by, role_write
from playbooks.accounts.users import lock_usernames, taken_usernames
from playbooks.audit.record import audit_record
from playbooks.db import unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Forbidden
from playbooks.domain.roles import Actor, Role
from playbooks.domain.sign_on import MembershipRule, Person, roles_of
from playbooks.models import Identity, Membership, Team, User

logger = logging.getLogger(__name__)


def person_admit(*, person: Person, rules: Iterable[MembershipRule]) -> User:
    """Return the person's user, made if new, in the teams that the rules give them today."""
    wanted = roles_of(person, rules)
    with transaction.atomic():
        lock_usernames()  # a first sign-on has no row to lock, and must make one account
        roles = {team.pk: wanted[team.slug] for team in Team.objects.filter(slug__in=wanted)}
        if len(roles) < len(wanted):
            logger.warning("A sign-on rule names a team that does not exist: %s", sorted(wanted))
        identity = _identity(person) or (_identity_create(person) if roles else None)
        if identity and identity.user.is_active:
            _follow(identity, roles)
    # Refused only now, so that the loss of their last team is stored.
    if not (identity and identity.user.is_active and identity.user.memberships.exists()):
        raise Forbidden(
            "The provider knows you, but you have no place in a team here. Ask whoever runs this "
            "server. An email address counts only once the provider has verified it, and a "
            "personal account does not count as one of your company's."
        )
    return identity.user


@transaction.atomic
def identity_link(*, user: User, person: Person) -> None:
    """Let the person sign in as this user, who has just proved to be both."""
    lock_usernames()
    if identity := _identity(person):
        if identity.user != user:
            raise Conflict("That sign-on already belongs to another account here.")
        return
    with unless_taken("sign-on for this account"):
        Identity.objects.create(user=user, issuer=person.issuer, subject=person.subject)
    for member in user.memberships.order_by("team_id"):
        after = {"sign_on": person.issuer}
        audit_record(member.actor, Action.MEMBER_CHANGED, f"member {user.username}", after=after)


def _identity(person: Person) -> Identity | None:
    return Identity.objects.filter(issuer=person.issuer, subject=person.subject).first()


def _identity_create(person: Person) -> Identity:
    names = (person.name if n == 1 else f"{person.name}-{n}" for n in count(1))
    taken = taken_usernames()
    free = next(name for name in names if name.casefold() not in taken)
    user = User.objects.create_user(free)  # with no usable password
    return Identity.objects.create(user=user, issuer=person.issuer, subject=person.subject)


def _follow(identity: Identity, roles: dict[int, Role]) -> None:
    """Make the memberships that rules granted match `roles`. Any others are left as they are."""
    user = identity.user
    teams = {*roles, *identity.granted.values_list("team_id", flat=True)}
    for team in Team.objects.filter(pk__in=teams).order_by("pk").select_for_update(no_key=True):
        member, role = team.memberships.filter(user=user).first(), roles.get(team.pk)
        actor = Actor(team.pk, Role.ADMIN, "sign-on", "single sign-on")
        if member is None and role:
            identity.granted.add(Membership.objects.create(team=team, user=user, role=role))
            subject = f"member {user.username}"
            audit_record(actor, Action.MEMBER_ADDED, subject, after={"role": role})
        elif member and member.role != role and identity.granted.contains(member):
            # Even a team's last admin goes: a role that the provider took away must not linger.
            links_revoke_made_by(member)
            role_write(actor, member, role)
