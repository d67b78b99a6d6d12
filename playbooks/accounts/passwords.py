"""Password resets by link, and checking the password of someone who is signed in."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.accounts.members import links_revoke_made_by
from playbooks.accounts.selectors import open_password_links
from playbooks.accounts.users import check_new_password
from playbooks.audit.record import audit_record
from playbooks.domain.audit import Action, digest
from playbooks.domain.errors import Forbidden, NotFound
from playbooks.domain.limits import SIGN_IN_PERIOD, RateLimit
from playbooks.domain.roles import Ability, Actor
from playbooks.models import Membership, PasswordLink, Team, User
from playbooks.rate_limits import buckets_give_back, buckets_take

LINK_DAYS = 3


def check_resettable(actor: Actor, member: Membership) -> None:
    actor.require(Ability.ADMINISTER, member.team_id)
    name = member.user.username
    if member.actor.key == actor.key:
        raise Forbidden("A reset would sign you out. Use Change password, in your menu.")
    if not member.user.has_usable_password():  # one would outlast their place at the provider
        raise Forbidden(f"{name} uses single sign-on, and has no password here.")
    # The link opens the whole account, and so every team that it is in.
    if member.user.memberships.exclude(team_id=actor.team_id).exists():
        raise Forbidden(
            f"{name} is in another team too, so their password is reset on the server, with "
            "manage.py changepassword."
        )


@transaction.atomic
def password_reset(*, actor: Actor, member: Membership) -> str:
    """End the member's password and sessions. Gives the secret of a link that sets a new one."""
    check_resettable(actor, member)
    team = Team.objects.select_for_update(no_key=True).get(pk=member.team_id)
    if not team.memberships.filter(pk=member.pk).exists():
        raise NotFound("This member has been removed.")
    # One that nobody knows, since having none marks an account that sign-on made.
    _set_password(member.user, secrets.token_urlsafe(32))
    links_revoke_made_by(member)  # whoever had the old password may have made them
    secret = secrets.token_urlsafe(32)
    PasswordLink.objects.filter(member=member).delete()
    PasswordLink.objects.create(
        member=member,
        digest=digest(secret),
        replaces=member.user.password,
        created_by=actor.name,
        created_by_key=actor.key,
        expires_at=timezone.now() + timedelta(days=LINK_DAYS),
    )
    audit_record(actor, Action.MEMBER_RESET, f"member {member.user.username}")
    return secret


@transaction.atomic
def password_link_revoke(*, actor: Actor, link: PasswordLink) -> None:
    actor.require(Ability.ADMINISTER, link.member.team_id)
    if PasswordLink.objects.filter(pk=link.pk).delete()[0]:
        audit_record(actor, Action.PASSWORD_LINK_REVOKED, str(link))


@transaction.atomic
def password_link_use(*, link: PasswordLink, password: str) -> User:
    user = link.member.user
    check_new_password(user, password)
    if not open_password_links().filter(pk=link.pk).delete()[0]:
        raise NotFound("This link has been used.")
    _set_password(user, password)
    audit_record(link.member.actor, Action.PASSWORD_LINK_USED, str(link))
    return user


def password_is_right(user: User, password: str) -> bool:
    """Check a signed-in user's password, or raise RateLimited after too many wrong ones.

    Only their own sessions can use up this limit, and signing in does not depend on it.
    """
    rates = {f"password:{user.pk}": RateLimit(settings.LIMITS.sign_in_failures, SIGN_IN_PERIOD)}
    buckets_take(rates, "Too many wrong passwords have been tried.")
    if is_right := user.check_password(password):
        buckets_give_back(rates)
    return is_right


def _set_password(user: User, password: str) -> None:
    """Store a new password, which ends the user's sessions: each holds a digest of the old one."""
    user.set_password(password)
    user.save(update_fields=["password"])
