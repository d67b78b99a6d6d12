import json
import threading
from functools import partial

import pytest
from django.db import connection, transaction
from django.db.models import Sum

from playbooks.content import history
from playbooks.content.votes import vote_cast
from playbooks.models import AuditEvent, Feedback, SectionDay, Vote, VoteDay
from playbooks.review import bullet_edits
from playbooks.review.decisions import op_accept, ops_undo
from playbooks.traffic.agents import task_vote
from playbooks.traffic.feedback import feedback_record
from tests.support.desk import at_once

P = "/playbooks/support"


def add(desk, count):
    return [desk.add(f"Quote the price of item {n} in euros.", f"s{n % 2}") for n in range(count)]


def counts(desk, *some):
    return [(b.helpful, b.harmful) for b in (desk.bullet(bullet.id) for bullet in some)]


def send(desk, **said):
    return feedback_record(actor=desk.operator, playbook=desk.playbook, **said)


def merge(desk, text, *sources):
    seen = {bullet.id: bullet.version for bullet in sources}
    return bullet_edits.bullets_merge(
        actor=desk.operator, playbook=desk.playbook, seen=seen, content=text, section="s0"
    )


def wait_until_blocked():
    with connection.cursor() as cursor:
        for _ in range(3000):
            cursor.execute("SELECT count(*), pg_sleep(0.01) FROM pg_locks WHERE NOT granted")
            if cursor.fetchone()[0]:
                return
    pytest.fail("Nothing waited for the lock.")


def test_an_imported_id_counts_once_and_an_unknown_one_is_reported(desk):
    entry = {"id": "Tone_Rules-00002", "content": "Thank the customer by name."}
    desk.load(json.dumps({"playbook": {"version": 1, "sections": {"tone": [entry]}}}))
    (tone,), other, api = desk.bullets(), add(desk, 1)[0], desk.api("app")
    body = {"key": "k", "helpful": ["[tone_rules-00002]", " TONE_RULES-00002", "[b-99]"]}
    first = api.post(f"{P}/feedback", body | {"run_key": "r", "comment": "Kind."}).json()
    assert first == {"counted": 1, "unknown": ["[b-99]"], "repeated": False, "ignored": []}
    again = api.post(f"{P}/feedback", body | {"harmful": [other.id]}).json()
    assert again == {"counted": 0, "unknown": ["[b-99]"], "repeated": True, "ignored": []}
    assert counts(desk, tone, other) == [(1, 0), (0, 0)]
    stored = Feedback.objects.get()
    assert (stored.run_key, stored.comment, stored.unknown) == ("r", "Kind.", ["[b-99]"])


def test_feedback_leaves_the_text_as_it_was_even_where_rules_accept_everything(desk):
    (bullet,), api = add(desk, 1), desk.api("app")
    desk.set_policy("everything")
    before, events = api.get(f"{P}/render"), AuditEvent.objects.count()
    for _ in range(3):
        api.post(f"{P}/feedback", {"harmful": [bullet.id], "comment": "Remove this bullet."})
    after = api.get(f"{P}/render")
    assert (after.text, after["ETag"]) == (desk.rendered(), before["ETag"])
    assert (counts(desk, bullet), AuditEvent.objects.count()) == ([(0, 3)], events)


def test_a_merged_id_counts_for_its_last_successor_and_for_itself(desk):
    a, b, c = add(desk, 3)
    last = merge(desk, "Quote all in euros.", merge(desk, "Quote both in euros.", a, b), c)
    assert send(desk, helpful=[a.id, b.id], harmful=[c.id]).counted == 2
    assert counts(desk, last) == [(1, 1)]
    history.playbook_revert(actor=desk.operator, playbook=desk.playbook, revision=3)
    send(desk, helpful=[a.id])
    assert counts(desk, a, b) == [(2, 0), (1, 0)]


def by_op(desk, bullet):
    op_accept(actor=desk.reviewer, op=desk.propose("BOOST", bullet))


def by_page(desk, bullet):
    vote_cast(actor=desk.operator, playbook=desk.playbook, bullet_id=bullet.id, helpful=True)


def by_feedback(desk, bullet):
    send(desk, helpful=[bullet.id])


def by_task(desk, bullet):
    task_vote(actor=desk.operator, playbooks=[desk.playbook], bullet_ids=[bullet.id], helped=True)


@pytest.mark.parametrize("vote", [by_op, by_page, by_feedback, by_task])
def test_each_way_of_voting_follows_a_merge(desk, vote):
    a, b = add(desk, 2)
    op = desk.propose("MERGE", a, b, content="Quote both prices in euros.")
    vote(desk, a)
    merged = desk.bullet(op_accept(actor=desk.reviewer, op=op).made.key)
    assert counts(desk, merged) == [(1, 0)]
    ops_undo(actor=desk.reviewer, ops=[op])  # so that a page or an op can name a source again
    vote(desk, desk.bullet(b.id))
    assert desk.playbook.bullets.get(key=merged.id).helpful == 2
    op_accept(actor=desk.reviewer, op=op)
    assert counts(desk, merged) == [(2, 0)]


def test_a_bullet_that_only_a_label_serves_takes_votes_but_another_playbooks_does_not(desk):
    (bullet,) = add(desk, 1)
    bullet_edits.bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=bullet.id)
    assert send(desk, key="k", harmful=[bullet.id]).counted == 1
    desk.new_playbook("other")
    receipt = send(desk, key="k", harmful=[bullet.id])
    assert (receipt.is_new, receipt.counted, receipt.unknown) == (True, 0, [bullet.id])


def test_bad_feedback_is_refused_whole(desk):
    (bullet,), api = add(desk, 1), desk.api("app")
    for bad, status in (({"key": "k" * 201}, 422), ({"harmful": ["x"] * 2000}, 413)):
        assert api.post(f"{P}/feedback", {"helpful": [bullet.id], **bad}).status_code == status
    assert not Feedback.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_thousand_votes_from_16_threads_each_sent_twice_count_a_thousand(desk):
    some = add(desk, 8)
    record = partial(feedback_record, actor=desk.operator, playbook=desk.playbook)

    def report(thread):
        """Two threads race with each key, and name different bullets under it."""
        counted = 0
        for key in range(thread // 2, 200, 8):
            cited = [some[(key + thread + n) % 8].id for n in range(5)]
            counted += record(key=str(key), helpful=cited[:3], harmful=cited[3:]).counted
        return counted

    assert sum(at_once(*(partial(report, thread) for thread in range(16)))) == 1000
    for rows in (desk.playbook.bullets, Vote.objects, VoteDay.objects, SectionDay.objects):
        assert rows.aggregate(up=Sum("helpful"), down=Sum("harmful")) == {"up": 600, "down": 400}


@pytest.mark.django_db(transaction=True)
def test_a_vote_gives_way_to_a_merge_and_then_counts_for_the_successor(desk):
    a, b = add(desk, 2)
    holding = threading.Event()

    def review():
        with transaction.atomic():
            desk.vote(b, helpful=1)  # as accepting a BOOST does, and then a MERGE
            holding.set()
            wait_until_blocked()
            return merge(desk, "Quote both in euros.", a, b)

    def vote():
        assert holding.wait(30)
        return send(desk, key="k", harmful=[a.id, b.id])

    merged, receipt = at_once(review, vote)
    assert (receipt.counted, counts(desk, merged)) == (1, [(1, 1)])
