"""Single sign-on, against a provider on loopback."""

import html
import http.client
import re
from dataclasses import replace
from urllib.parse import urlsplit

import jwt
import pytest
from django.contrib.auth import get_user
from django.test import Client

from playbooks.accounts import members, passwords, teams
from playbooks.domain.errors import Forbidden
from playbooks.domain.sign_on import GOOGLE, MembershipRule, SignOnProvider, roles_of
from playbooks.models import Identity, Membership, User
from tests.support.desk import PASSWORD
from tests.support.launched import free_port
from tests.support.provider import CLIENT_ID, CLIENT_SECRET, IdentityProvider, key

RULES = ("group:leads=acme:admin", "domain:example.com=acme:viewer", "email:a@b.test=labs:editor")
VERIFIED = {"sub": "1", "email": "Kim@Example.com", "email_verified": True}


@pytest.fixture
def provider(desk, settings):
    with IdentityProvider() as provider:
        rules = tuple(map(MembershipRule.parse, RULES))
        settings.SIGN_ON = SignOnProvider(
            provider.url, CLIENT_ID, CLIENT_SECRET, "Okra", rules=rules
        )
        yield provider


def way_back(url):
    """Visit the provider, as the browser would."""
    address = urlsplit(url)
    link = http.client.HTTPConnection(address.netloc)
    link.request("GET", f"{address.path}?{address.query}")
    with link.getresponse() as response:
        return response.headers["Location"]


def sign_on(provider, claims, client=None, **query):
    client, provider.claims = client or Client(), claims
    response = client.get(way_back(client.get("/login/sso/", query).url))
    return response, get_user(client)


def roles(user):
    return dict(user.memberships.values_list("team__slug", "role"))


def test_it_is_absent_until_it_is_configured(db, client):
    assert "sso" not in client.get("/login/").text
    assert client.get("/login/sso/").status_code == 404
    assert client.get("/login/sso/return/").status_code == 404


def test_a_first_sign_on_makes_a_member_without_a_password(provider, desk, client):
    assert "Sign in with Okra" in client.get("/login/").text
    response, user = sign_on(provider, VERIFIED, client, next="/t/acme/inbox/")
    assert response.url == "/t/acme/inbox/"
    assert (user.username, roles(user)) == ("Kim@Example.com", {"acme": "viewer"})
    assert desk.events("member.added")[-1].actor == "single sign-on"
    assert client.session.get_expiry_age() <= 12 * 3600
    assert "Change password" not in client.get(response.url).text
    with pytest.raises(Forbidden, match="no password here"):
        passwords.password_reset(actor=desk.operator, member=user.memberships.get())
    response, again = sign_on(provider, VERIFIED | {"email": "k@example.com"}, next="//other.test")
    assert (response.url, again) == ("/", user)


def test_each_sign_on_follows_the_rules_and_leaves_invitations_alone(provider, desk):
    _, user = sign_on(provider, VERIFIED | {"groups": ["leads"]})
    assert roles(user) == {"acme": "admin"}
    members.invitation_create(actor=user.memberships.get().actor, role="admin")
    assert roles(sign_on(provider, VERIFIED)[1]) == {"acme": "viewer"}
    assert not desk.team.invitations.exists()

    response, refused = sign_on(provider, {"sub": "1"})
    assert (response.status_code, refused.is_authenticated, roles(user)) == (403, False, {})
    assert len(desk.events("member.changed") + desk.events("member.removed")) == 2

    Membership.objects.create(team=desk.team, user=user, role="reviewer")
    for claims in (VERIFIED, {"sub": "1"}):
        assert roles(sign_on(provider, claims)[1]) == {"acme": "reviewer"}
    User.objects.update(is_active=False)
    assert sign_on(provider, VERIFIED)[0].status_code == 403


def test_claims_may_come_from_the_user_info(provider):
    teams.team_create(slug="labs")
    provider.profile = {"email": "a@b.test", "email_verified": True, "groups": "leads"}
    assert roles(sign_on(provider, {"sub": "1"})[1]) == {"acme": "admin", "labs": "editor"}


@pytest.mark.parametrize(
    ("claims", "teams"),
    [
        ({"hd": "example.com"}, {"acme"}),
        ({}, set()),
        ({"hd": "other.test"}, set()),
        ({"email": "a@b.test"}, {"labs"}),  # named in person
        ({"email": "kim@gmail.com"}, {"open"}),
    ],
)
def test_a_personal_google_account_on_a_work_address_is_not_of_the_domain(claims, teams):
    person = SignOnProvider(GOOGLE, CLIENT_ID, CLIENT_SECRET).person(VERIFIED | claims, {})
    rules = map(MembershipRule.parse, [*RULES, "domain:gmail.com=open:viewer"])
    assert roles_of(person, rules).keys() == teams


def test_entra_verifies_an_address_by_a_claim_of_its_own(provider):
    claims = {"sub": "1", "email": "kim@example.com"}
    for doubtful in ({}, {"xms_edov": False}, {"xms_edov": True, "email_verified": False}):
        assert sign_on(provider, claims | doubtful)[0].status_code == 403
    assert roles(sign_on(provider, claims | {"xms_edov": True})[1]) == {"acme": "viewer"}


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_groups_left_out_as_too_many_refuse_the_sign_on_and_change_nothing(
    provider, settings, overage
):
    _, user = sign_on(provider, VERIFIED | {"groups": ["leads"]})
    response, refused = sign_on(provider, VERIFIED | overage)
    assert "too many groups" in response.text
    assert (refused.is_authenticated, roles(user)) == (False, {"acme": "admin"})
    settings.SIGN_ON = replace(
        settings.SIGN_ON, rules=(MembershipRule.parse(RULES[1]),)
    )  # none for a group
    assert sign_on(provider, VERIFIED | overage)[1] == user


def test_no_name_or_address_opens_an_existing_account(provider, desk):
    local = desk.member("admin", "kim@example.com").user
    User.objects.update(email="kim@example.com")
    desk.member("admin", "admin")
    unverified = {"sub": "2", "email": local.email, "groups": ["leads"]}
    signed_in = [
        sign_on(provider, claims)[1].username
        for claims in (
            VERIFIED,
            unverified | {"preferred_username": local.username},
            unverified | {"sub": "3", "preferred_username": "admin"},
        )
    ]
    assert signed_in == ["Kim@Example.com-2", "kim", "admin-2"]


def test_nobody_gets_in_by_a_doubtful_address_or_a_bad_token(provider):
    def is_refused(claims):
        response, user = sign_on(provider, VERIFIED | claims)
        return response.status_code == 403 and not user.is_authenticated

    for claims in (
        *({"email_verified": flag} for flag in (False, None, "false")),
        *({"email": email} for email in ("k@notexample.com", "k@example.com.test", 7)),
        {"email": "a@b.test"},  # whose team does not exist
        *({"iss": "https://other.test"}, {"aud": "other"}, {"exp": 1}, {"nonce": "other"}),
        *({"sub": subject} for subject in ("", "\0", "s" * 256)),
    ):
        assert is_refused(claims), claims
    provider.profile = {"email": "k@other.test", "email_verified": True}
    assert is_refused({"email_verified": None})
    provider.profile = {"sub": "someone else"}
    assert is_refused({})
    provider.profile = {}
    for provider.sign in (
        lambda claims: jwt.encode(claims, key("other"), "RS256", {"kid": "1"}),
        lambda claims: jwt.encode(claims, None, "none"),
        lambda claims: "garbled",
        lambda claims: None,
    ):
        assert is_refused({})
    assert not User.objects.exists()


def test_the_way_back_works_once_and_in_one_browser(provider, client):
    provider.claims = VERIFIED
    back = way_back(client.get("/login/sso/").url)
    assert "began in another browser" in Client().get(back).text
    assert "odd words" not in client.get("/login/sso/return/?error=odd words").text
    assert client.get(back).status_code == 302
    assert client.get(back).status_code == 403


def test_a_provider_that_is_down_leaves_the_password_form(provider, settings, client):
    settings.SIGN_ON = replace(settings.SIGN_ON, issuer=f"http://127.0.0.1:{free_port()}")
    page = client.get("/login/sso/").text
    assert "cannot be reached" in page
    assert 'name="password"' in page


def test_an_account_is_linked_only_with_its_password(provider, desk):
    def link(client, password=PASSWORD):
        page = client.post("/login/sso/link/", {"password": password}).text
        onward = re.search(rf'href="({provider.url}[^"]+)"', page)
        return onward and client.get(way_back(html.unescape(onward[1])))

    provider.claims = {"sub": "9"}
    editor = desk.browser("editor")
    assert link(editor, "a guess") is None
    assert (
        sign_on(provider, {"sub": "9"}, editor)[0].status_code == 403
    )  # being signed in is not it
    assert link(editor).status_code == 302
    assert sign_on(provider, {"sub": "9"})[1] == desk.member("editor").user
    assert "belongs to another account" in link(desk.browser("admin")).text
    assert Identity.objects.count() == 1


def test_the_password_cannot_be_guessed_at_through_the_link_form(provider, desk, settings):
    editor = desk.browser("editor")
    for _ in range(settings.LIMITS.sign_in_failures):
        assert editor.post("/login/sso/link/", {"password": "a guess"}).status_code == 200
    page = editor.post("/login/sso/link/", {"password": PASSWORD})
    assert (page.status_code, provider.url in page.text) == (429, False)
