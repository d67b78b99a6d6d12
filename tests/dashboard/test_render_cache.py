"""An answer of `render` is repeated only while nothing that it depends on has changed."""

import pytest

from playbooks.accounts import teams
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.domain.roles import Role
from playbooks.releases.labels import label_set
from tests.support.desk import Api, Desk

LIVE = "/playbooks/support/render?label=live"
EUROS, NAME = "Quote prices in euros.", "Greet the customer by name."


@pytest.fixture
def bullet(desk):
    added = desk.add(EUROS)
    desk.add(NAME)
    desk.release("live", 1)
    return added


@pytest.mark.parametrize("sends_etag", [True, False])
def test_a_repeated_answer_is_the_same_and_takes_one_query(
    desk, bullet, sends_etag, django_assert_num_queries
):
    api = desk.api("app")
    headers = {"If-None-Match": api.get(LIVE)["ETag"] if sends_etag else '"other"'}
    first = api.get(LIVE, headers=headers)
    with django_assert_num_queries(1):
        again = api.get(LIVE, headers=headers)
    assert first.status_code == (304 if sends_etag else 200)
    assert first["X-Request-ID"] != again["X-Request-ID"]
    del first["X-Request-ID"], again["X-Request-ID"]
    assert (again.status_code, again.content) == (first.status_code, first.content)
    assert dict(again.headers) == dict(first.headers)


def test_each_change_holds_on_the_next_request(desk, bullet):
    token, secret = teams.token_create(actor=desk.operator, role=Role.APP)
    api, at = Api(secret), {"actor": desk.operator, "playbook": desk.playbook}
    assert NAME not in api.get(LIVE).text
    label_set(**at, name="live", revision=2)
    assert NAME in api.get(LIVE).text
    bullet_withdraw(**at, bullet_id=bullet.id, reason="Wrong.")
    assert EUROS not in api.get(LIVE).text
    desk.erase("customer")
    assert "customer" not in api.get(LIVE).text
    teams.token_revoke(actor=desk.operator, token=token)
    assert api.get(LIVE).status_code == 401


def test_an_answer_is_not_repeated_to_another_team_or_host(desk, bullet):
    api, other = desk.api("app"), Desk(teams.team_create(slug="other")).api("app")
    assert EUROS in api.get(LIVE).text
    assert other.get(LIVE).status_code == 404
    assert api.get(LIVE, headers={"Host": "elsewhere.test"}).status_code == 400
