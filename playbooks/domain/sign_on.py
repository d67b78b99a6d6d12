"""Single sign-on: what a provider says of a person, and which teams and roles follow from it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from playbooks.domain.errors import Forbidden, Invalid
from playbooks.domain.roles import MEMBER_ROLES, Role
from playbooks.domain.text import is_storable

LONGEST_SUBJECT = 255  # by the OpenID Connect standard
LONGEST_NAME = 140  # leaves room for a number in Django's 150
GOOGLE = "https://accounts.google.com"
_GMAIL = ("gmail.com", "googlemail.com")
_RULE = re.compile(r"(group|domain|email):(.+)=([\w-]+):(\w+)")


@dataclass(frozen=True)
class Person:
    """`subject` is who they are. `email` is empty unless the provider has verified it."""

    issuer: str
    subject: str
    name: str
    email: str = ""
    domain: str = ""  # of `email`, unless the account is a personal one on that address
    groups: frozenset[str] | None = frozenset()  # None if the provider left them out, as too many


@dataclass(frozen=True)
class MembershipRule:
    kind: str
    value: str
    team: str
    role: Role

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (parts := _RULE.fullmatch(text)):
            raise ValueError(
                f"“{text}” is not group:NAME=TEAM:ROLE, domain:NAME=TEAM:ROLE "
                "or email:ADDRESS=TEAM:ROLE"
            )
        kind, value, team, role = parts.groups()
        if role not in MEMBER_ROLES:
            raise ValueError(f"the role in “{text}” must be one of {', '.join(MEMBER_ROLES)}")
        return cls(kind, value, team, Role(role))

    def covers(self, person: Person) -> bool:
        if self.kind == "group":
            if person.groups is None:
                raise Forbidden(
                    "You are in too many groups for the provider to list, so your role here "
                    "cannot be worked out. Nothing was changed. Ask whoever runs the provider to "
                    "send only the groups that are assigned to this application."
                )
            return self.value in person.groups
        return (
            _lower(person.domain if self.kind == "domain" else person.email) == self.value.lower()
        )


@dataclass(frozen=True)
class SignOnProvider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str = "SSO"
    scopes: str = "openid email profile"
    groups_claim: str = "groups"
    rules: tuple[MembershipRule, ...] = ()

    def person(self, token: Mapping[str, Any], profile: Mapping[str, Any]) -> Person:
        """From the claims of a validated ID token, and those of the user info endpoint."""
        subject, claims = token["sub"], {**profile, **token}
        if not (_is_text(subject) and len(subject) <= LONGEST_SUBJECT):
            raise Invalid("The provider did not say who you are.")
        # An address and the word that it is verified count only from the same source.
        verified = (s.get("email") for s in (token, profile) if _has_verified_email(s))
        email = next(filter(_is_text, verified), None) or ""
        name = next(filter(_is_text, (email, claims.get("preferred_username"))), None) or ""
        name = re.sub(r"[^\w.@+-]+", "-", name, flags=re.ASCII)[:LONGEST_NAME].strip("-")
        if not email:
            name = name.partition("@")[0]  # or it would read as an address that is theirs
        domain = self._domain(email, claims.get("hd"))
        return Person(self.issuer, subject, name or "user", email, domain, self._groups(claims))

    def _domain(self, email: str, hosted_domain: object) -> str:
        """The address's domain, if the account belongs to it.

        Anyone can open a personal Google account on a work address, and keeps it after leaving.
        Google tells the accounts that a domain manages by the claim `hd`.
        """
        domain = _lower(email.rpartition("@")[2]) if "@" in email else ""
        if isinstance(hosted_domain, str):
            return domain if _lower(hosted_domain) == domain else ""
        is_personal = self.issuer.rstrip("/") == GOOGLE and domain not in _GMAIL
        return "" if is_personal else domain

    def _groups(self, claims: Mapping[str, Any]) -> frozenset[str] | None:
        """None where the claims only say that there are groups, as Entra's do above 200."""
        if (groups := claims.get(self.groups_claim)) is not None:
            return frozenset(filter(_is_text, groups if isinstance(groups, list) else [groups]))
        elsewhere = claims.get("_claim_names")
        if isinstance(elsewhere, dict) and self.groups_claim in elsewhere:
            return None
        return None if self.groups_claim == "groups" and claims.get("hasgroups") else frozenset()


def roles_of(person: Person, rules: Iterable[MembershipRule]) -> dict[str, Role]:
    """By team: the highest role of the rules that cover the person."""
    rising = sorted(rules, key=lambda rule: MEMBER_ROLES.index(rule.role))
    return {rule.team: rule.role for rule in rising if rule.covers(person)}


def _has_verified_email(claims: Mapping[str, Any]) -> bool:
    """Whether the address is verified, by the standard claim or Entra's `xms_edov`."""
    return claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")


def _lower(text: str) -> str:
    """Lower the text only if it is ASCII, since other scripts' letters could pass for it."""
    return text.lower() if text.isascii() else text


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value) and is_storable(value)
