from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from playbooks.accounts import teams
from playbooks.audit.selectors import first_break
from playbooks.domain.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from playbooks.domain.quality import GateFailed
from playbooks.models import BulletVersion
from playbooks.review import bullet_edits
from tests.support.desk import Desk, at_once

EUROS = "Quote prices in euros."
REFUND = "Ask for the order number before a refund."


def test_every_old_revision_renders_as_it_did(desk):
    renders = [desk.rendered()]
    first = desk.add(EUROS, "money")
    for change in (
        lambda: None,
        lambda: desk.add(REFUND, "after_sales"),
        lambda: desk.edit(first, content="Quote prices in pounds."),
        lambda: desk.edit(first, section="after_sales"),
        lambda: bullet_edits.bullet_delete(
            actor=desk.operator, playbook=desk.playbook, bullet_id=first.id
        ),
    ):
        change()
        renders.append(desk.rendered())
    assert len(set(renders)) == 6
    assert [desk.rendered(number) for number in range(6)] == renders
    assert BulletVersion.objects.count() == 4  # only what changed was stored
    assert desk.playbook.bullet_count == 1


def test_an_id_never_passes_to_another_bullet(desk):
    first = desk.add(EUROS)
    assert desk.edit(first, content=REFUND).id == first.id
    second = desk.add(EUROS)
    bullet_edits.bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=second.id)
    assert len({first.id, second.id, desk.add(EUROS).id}) == 3


def test_a_duplicate_is_refused_and_the_live_bullet_is_untouched(desk):
    live = desk.add(EUROS)
    desk.vote(live, helpful=2)
    with pytest.raises(GateFailed, match=f"duplicate.*{live.id}"):
        desk.add("quote prices in  euros", "elsewhere")
    assert (desk.bullet(live.id).helpful, desk.playbook.revision) == (2, 1)


def test_an_override_needs_a_reason_which_the_audit_keeps(desk):
    with pytest.raises(GateFailed):
        desk.add("Be brief.", override_reason="  ")
    bullet = desk.add("Be brief.", override_reason="House style")
    assert desk.events("bullet.added")[0].payload.data["after"]["override_reason"] == "House style"
    assert desk.edit(bullet, content="Be brief.", pinned=True).pinned
    with pytest.raises(Invalid, match="no override allows"):
        desk.add("x" * 20_001, override_reason="Long")


def test_an_edit_of_an_old_version_changes_nothing(desk):
    bullet = desk.add(EUROS)
    desk.edit(bullet, content=REFUND)
    seen = {"actor": desk.operator, "playbook": desk.playbook, "bullet_id": bullet.id, "version": 1}
    with pytest.raises(Conflict, match=REFUND):
        bullet_edits.bullet_edit(**seen, content="Quote prices in yen.")
    with pytest.raises(Conflict):
        bullet_edits.bullet_delete(**seen)
    assert desk.bullet(bullet.id).content == REFUND


def test_saving_without_a_change_makes_no_revision(desk):
    bullet = desk.add("Ask first.\nThen refund.")
    assert desk.edit(bullet, content=" Ask first.\r\nThen refund. ").version == 1
    assert (desk.playbook.revision, desk.events("bullet.edited")) == (1, [])


def test_a_full_playbook_refuses_one_more_but_can_be_edited(desk, settings):
    settings.LIMITS = replace(settings.LIMITS, bullets=1)
    bullet = desk.add(EUROS)
    with pytest.raises(TooLarge):
        desk.add(REFUND)
    assert desk.edit(bullet, content=REFUND).version == 2


def test_the_service_itself_refuses_a_lesser_role_and_another_team(desk):
    add = {"playbook": desk.playbook, "section": "s", "content": EUROS}
    with pytest.raises(Forbidden):
        bullet_edits.bullet_add(actor=desk.member("viewer").actor, **add)
    with pytest.raises(NotFound):
        bullet_edits.bullet_add(actor=Desk(teams.team_create(slug="other")).operator, **add)


def test_a_vote_is_no_revision_and_a_repeated_key_counts_nothing(desk):
    bullet = desk.add(EUROS)
    assert [desk.vote(bullet, helpful=1, key=key) for key in ("a", "a", "b")] == [1, 0, 1]
    assert (desk.bullet(bullet.id).helpful, desk.playbook.revision) == (2, 1)


def test_an_edit_takes_as_many_queries_in_a_larger_playbook(desk):
    bullet = desk.add(EUROS)

    def queries(text):
        with CaptureQueriesContext(connection) as captured:
            desk.edit(bullet, content=text)
        return len(captured)

    few = queries(REFUND)
    for number in range(20):
        desk.add(f"Send order {number} to the warehouse.", f"section {number}")
    assert queries(EUROS) == few


@pytest.mark.django_db(transaction=True)
def test_eight_writers_adding_at_once_keep_all_their_bullets(desk):
    def writer(name):
        return lambda: [desk.add(f"Send order {name}{n} to the warehouse.") for n in range(25)]

    at_once(*map(writer, "abcdefgh"))
    assert desk.rendered().count("\n- [") == desk.playbook.revision == 200
    assert len({bullet.position for bullet in desk.bullets()}) == 200
    assert first_break(desk.team) is None
