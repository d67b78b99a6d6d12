"""Users and teams, their ways of signing in, and their rate limits."""

from django.contrib.auth.models import AbstractUser
from django.db import models

from playbooks.domain.roles import MEMBER_ROLES, Actor, Role
from playbooks.models.common import choices


class User(AbstractUser):
    """An account. It adds nothing to Django's, but a user model cannot be swapped later."""


class Team(models.Model):
    slug = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=choices(MEMBER_ROLES))
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"

    @property
    def actor(self) -> Actor:
        return Actor(self.team_id, Role(self.role), f"user:{self.user_id}", self.user.username)


class Token(models.Model):
    """An API token. Only its digest is kept: 256 random bits need no slow hash."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    role = models.CharField(max_length=16, choices=choices(Role))
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=12)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"token {self.name} ({self.prefix})"

    @property
    def actor(self) -> Actor:
        return Actor(self.team_id, Role(self.role), f"token:{self.pk}", str(self))


class Invitation(models.Model):
    """A link that admits one person. As with a token, only its digest is kept."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="invitations")
    role = models.CharField(max_length=16, choices=choices(MEMBER_ROLES))
    digest = models.CharField(max_length=64, unique=True)
    created_by = models.CharField(max_length=200)
    created_by_key = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"invitation {self.pk}"


class PasswordLink(models.Model):
    """A link with which a member sets a new password, once. Only its digest is kept."""

    member = models.OneToOneField(Membership, models.CASCADE, related_name="password_link")
    digest = models.CharField(max_length=64, unique=True)
    replaces = models.CharField(max_length=128)  # a password's hash: any other ends the link
    created_by = models.CharField(max_length=200)
    created_by_key = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"the password link of {self.member.user.username}"


class RateLimitBucket(models.Model):
    """How much of a rate someone has used. Past `whole_at`, the row is as good as none."""

    key = models.CharField(max_length=200, primary_key=True)
    whole_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key


class Identity(models.Model):
    """Who a user is to a sign-on provider. A name or an email address never stands in for it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities", db_index=False)
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    granted = models.ManyToManyField(Membership, related_name="+")  # those that rules gave
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_an_identity"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_identity_a_provider"),
        ]

    def __str__(self) -> str:
        return f"identity of {self.user}"
