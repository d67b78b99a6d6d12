import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from playbooks.accounts import members, passwords, teams
from playbooks.domain.roles import Role
from playbooks.models import Invitation, Membership, PasswordLink, User
from tests.support.confirming import post_confirmed
from tests.support.desk import PASSWORD, Desk
from tests.support.forms import words

T = "/t/acme"
ACCOUNT = {"username": "ada", "password": "a fine password", "again": "a fine password"}
NEW = dict.fromkeys(("password", "again"), "a newer password")


def link_on(redirect):
    page = redirect.client.get(redirect.url)
    return re.search(r'id="link">http://testserver(\S+?)<', page.text)[1]


def test_an_invitation_admits_one_new_person_in_its_role(desk, admin):
    link, guest = link_on(admin.post(f"{T}/team/", {"role": "editor"})), Client()
    assert "too short" in guest.post(link, ACCOUNT | {"password": "x", "again": "x"}).text
    assert "already exists" in guest.post(link, ACCOUNT | {"username": "acme-admin"}).text
    assert guest.post(link, ACCOUNT, follow=True).redirect_chain[-1][0] == f"{T}/"
    assert desk.member("viewer", "ada").role == "editor"
    assert Client().post(link, ACCOUNT | {"username": "bob"}).status_code == 404
    assert link.split("/")[2] not in admin.get(f"{T}/audit/").text


def test_someone_with_an_account_joins_as_themselves(desk, admin):
    guest = Desk(teams.team_create(slug="other")).browser("viewer")
    guest.post(link_on(admin.post(f"{T}/team/", {"role": "reviewer"})))
    assert guest.get(f"{T}/").status_code == 200
    assert User.objects.count() == 2


def test_an_invitation_ends_with_its_time_or_with_its_admin(desk, admin):
    expired = link_on(admin.post(f"{T}/team/", {"role": "viewer"}))
    Invitation.objects.update(expires_at=timezone.now() - timedelta(minutes=1))
    assert Client().get(expired).status_code == 404
    way_back = link_on(admin.post(f"{T}/team/", {"role": "admin"}))
    desk.member("admin", "successor")
    members.member_remove(actor=desk.operator, member=desk.member("admin"))
    assert admin.get(way_back).status_code == admin.get(f"{T}/").status_code == 404


def test_a_role_changes_at_once_but_the_last_admin_stays(desk, admin):
    editor = desk.browser("editor")
    admin.post(f"{T}/members/{desk.member('editor').pk}/", {"role": "viewer", "version": "editor"})
    assert editor.get(f"{T}/new-playbook/").status_code == 403
    url = f"{T}/members/{desk.member('admin').pk}/"
    assert "needs an admin" in admin.post(url, {"role": "viewer"}).text
    assert "needs an admin" in post_confirmed(admin, url, {"action": "remove"}).text


def reset(desk, admin, name=None):
    url = f"{T}/members/{desk.member('editor', name).pk}/"
    return link_on(post_confirmed(admin, url, {"action": "reset"}))


def test_a_reset_ends_the_password_and_sessions_and_its_link_works_once(desk, admin):
    editor, guest = desk.browser("editor"), Client()
    admin.post(f"{T}/members/{desk.member('editor').pk}/", {"action": "reset"})
    assert editor.get(f"{T}/").status_code == 200  # it has only asked
    link = reset(desk, admin)
    assert editor.get(f"{T}/").url.startswith("/login/")
    assert not Client().login(username="acme-editor", password=PASSWORD)
    assert "too common" in guest.post(link, dict.fromkeys(NEW, "password")).text
    assert guest.post(link, NEW, follow=True).redirect_chain[-1][0] == f"{T}/"
    assert Client().post(link, dict.fromkeys(NEW, "yet another one")).status_code == 404
    assert desk.member("editor").user.check_password(NEW["password"])
    assert "used the password link of acme-editor" in words(admin.get(f"{T}/audit/"))


def revoke_it(desk, admin):
    page = admin.get(f"{T}/team/").text
    admin.post(re.search(r'action="(\S+/password-links/\S+)"', page)[1])


def change_it_on_the_server(desk, admin):
    user = desk.member("editor").user
    user.set_password("set by the operator")
    user.save()


def join_another_team(desk, admin):
    team, user = teams.team_create(slug="other"), desk.member("editor").user
    Membership.objects.create(team=team, user=user, role="admin")


@pytest.mark.parametrize(
    "end",
    [
        revoke_it,
        reset,
        change_it_on_the_server,
        join_another_team,
        lambda desk, _: PasswordLink.objects.update(expires_at=timezone.now() - timedelta(hours=1)),
        lambda desk, _: members.member_remove(actor=desk.operator, member=desk.member("editor")),
        lambda desk, _: members.member_remove(actor=desk.operator, member=desk.member("admin")),
        lambda desk, _: passwords.password_reset(actor=desk.operator, member=desk.member("admin")),
        lambda desk, _: members.member_set_role(
            actor=desk.operator, member=desk.member("admin"), role=Role.REVIEWER
        ),
    ],
)
def test_a_password_link_ends_with_whatever_it_rested_on(desk, admin, end):
    desk.member("admin", "successor")
    link = reset(desk, admin)
    assert Client().get(link).status_code == 200
    end(desk, admin)
    assert Client().post(link, NEW).status_code == 404
    assert not User.objects.get(username="acme-editor").check_password(NEW["password"])


def test_removing_an_admin_first_names_their_tokens_and_links(desk, admin):
    other = desk.member("admin", "kim")
    teams.token_create(actor=other.actor, role=Role.APP, name="Nightly sync")
    passwords.password_reset(actor=other.actor, member=desk.member("editor"))
    members.invitation_create(actor=other.actor, role=Role.ADMIN)
    question = admin.post(f"{T}/members/{other.pk}/", {"action": "remove"}).text
    assert "Nightly sync" in question
    assert "2 open links" in question


def test_a_new_link_is_shown_once_and_to_its_maker_alone(desk, admin):
    made, viewer = admin.post(f"{T}/team/", {"role": "admin"}), desk.browser("viewer")
    viewer.cookies["desk_new_link"] = admin.cookies["desk_new_link"].value
    assert "/join/" not in viewer.get(made.url).text
    assert ["/join/" in admin.get(made.url).text for _ in range(2)] == [True, False]
    assert Invitation.objects.count() == 1


def test_an_admin_cannot_lock_themselves_out_by_a_reset(desk, admin):
    page = admin.post(f"{T}/members/{desk.member('admin').pk}/", {"action": "reset"})
    assert "Use Change password" in re.search(r'role="alert">([^<]*)</p>', page.text)[1]


@pytest.mark.parametrize(
    ("username", "password", "refusal"),
    [
        ("Acme-Admin", "a fine password", "already exists"),
        ("ａｃｍｅ-admin", "a fine password", "already exists"),
        ("\u0430cme-admin", "a fine password", "look alike"),
        ("ada", "password", "too common"),
        ("ada", "19840229771", "entirely numeric"),
        ("ada.lovelace", "Ada.Lovelace", "too similar"),
    ],
)
def test_a_name_that_passes_for_another_or_a_weak_password_is_refused(
    desk, admin, username, password, refusal
):
    link = link_on(admin.post(f"{T}/team/", {"role": "editor"}))
    assert (
        refusal in Client().post(link, dict.fromkeys(NEW, password) | {"username": username}).text
    )
    assert (User.objects.count(), Invitation.objects.count()) == (1, 1)


def test_an_admin_cannot_reset_their_way_into_another_team(desk, admin):
    other = Desk(teams.team_create(slug="other"))
    shared = desk.member("editor")
    members.member_create(
        actor=other.operator, username="acme-editor", role=Role.ADMIN, password=PASSWORD
    )
    page = admin.post(f"{T}/members/{shared.pk}/", {"action": "reset"})
    assert "another team too" in page.text
    assert 'id="link"' not in page.text


def test_a_member_changes_their_own_password(desk, admin):
    new = dict.fromkeys(("new_password1", "new_password2"), "a newer password")
    assert "not this account" in admin.post("/password/", new | {"old_password": "wrong"}).text
    admin.post("/password/", new | {"old_password": PASSWORD})
    assert desk.member("admin").user.check_password("a newer password")


def test_the_old_password_cannot_be_guessed_at_from_an_open_session(desk, admin, settings):
    new = dict.fromkeys(("new_password1", "new_password2"), "a newer password")
    for _ in range(settings.LIMITS.sign_in_failures):
        assert admin.post("/password/", new | {"old_password": "a guess"}).status_code == 200
    page = admin.post("/password/", new | {"old_password": PASSWORD})
    assert (page.status_code, "Too many wrong passwords" in page.text) == (429, True)
    assert int(page["Retry-After"]) > 0
    signing_in = Client().post("/login/", {"username": "acme-admin", "password": PASSWORD})
    assert signing_in.status_code == 302
