import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from playbooks.domain.roles import Role
from playbooks.models import Invitation, User
from playbooks.services.accounts import members, teams
from tests.support.confirming import post_confirmed
from tests.support.desk import PASSWORD, Desk

T = "/t/acme"
ACCOUNT = {"username": "ada", "password": "a fine password", "again": "a fine password"}


@pytest.fixture
def admin(desk):
    return desk.browser("admin")


def link_on(page):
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
    admin.post(f"{T}/members/{desk.member('editor').pk}/", {"role": "viewer"})
    assert editor.get(f"{T}/new-playbook/").status_code == 403
    url = f"{T}/members/{desk.member('admin').pk}/"
    assert "needs an admin" in admin.post(url, {"role": "viewer"}).text
    assert "needs an admin" in post_confirmed(admin, url, {"action": "remove"}).text


def test_a_reset_link_sets_a_password_once(desk, admin):
    link = link_on(admin.post(f"{T}/members/{desk.member('editor').pk}/", {"action": "reset"}))
    guest = Client()
    form = dict.fromkeys(("new_password1", "new_password2"), "a newer password")
    assert guest.post(guest.get(link).url, form, follow=True).redirect_chain[-1][0] == f"{T}/"
    assert desk.member("editor").user.check_password("a newer password")
    assert "has been used" in Client().get(link, follow=True).text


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
    assert "incorrectly" in admin.post("/password/", new | {"old_password": "wrong"}).text
    admin.post("/password/", new | {"old_password": PASSWORD})
    assert desk.member("admin").user.check_password("a newer password")
