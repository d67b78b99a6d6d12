import json
import random
import threading
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from dashboard.api.serving import ContextOut, JointContextOut
from playbooks.adapters.embeddings import embedder
from playbooks.content import history, sections
from playbooks.content.playbooks import playbook_archive
from playbooks.content.selectors import content
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.domain.ranking import Serving
from playbooks.engine.serving import ranker_for
from playbooks.review import bullet_edits
from playbooks.serving import context, index, vectors
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving
from tests.support.desk import at_once

pytestmark = pytest.mark.usefixtures("word_model")

P = "/playbooks/support"
WORDS = ("refund", "parcel", "invoice", "courier", "price", "card")
QUERY = "Check the refund"


def ids(desk, query=QUERY, **options):
    served = context_for([serving.resolve(desk.operator, "support")], query, **options)
    return [item.bullet.id for item in served.bullets]


def test_apps_get_what_a_job_ranks_from_scratch_whatever_has_changed(desk, monkeypatch):
    monkeypatch.setattr(index, "REVISIONS_KEPT", 2)
    monkeypatch.setattr(index, "SPARE", 1)
    chance, now = random.Random(3), timezone.now() + timedelta(days=9)

    def text():
        return f"Check the {' '.join(chance.sample(WORDS, 2))} {chance.randrange(10**6)} times."

    desk.load(json.dumps([text() for _ in range(20)]))
    desk.add(text(), "other")
    desk.release("live")
    by = {"actor": desk.operator, "playbook": desk.playbook}
    changes = [
        lambda b: desk.add(text(), chance.choice(["general", "other"])),
        lambda b: desk.vote(b, chance.randrange(4), chance.randrange(4)),
        lambda b: desk.edit(b, content=text()),
        lambda b: desk.edit(b, pinned=not b.pinned),
        lambda b: bullet_withdraw(**by, bullet_id=b.id),
        lambda b: sections.section_move(**by, name="other", steps=-1),
        lambda b: bullet_edits.bullet_delete(**by, bullet_id=b.id),
        lambda b: history.playbook_revert(**by, revision=2),
    ]
    for change in changes * 2:
        change(chance.choice(desk.bullets()))
        for asked in (
            {},
            {"label": "live"},
            {"revision": chance.randint(1, desk.playbook.revision)},
        ):
            resolved = serving.resolve(desk.operator, "support", **asked)
            query, budget = text(), chance.choice([None, 70])
            served = context_for([resolved], query, k=4, max_tokens=budget, now=now)
            whole = content.content_at(
                desk.playbook, resolved.revision, hide_withdrawn="label" in asked
            )
            ranker = ranker_for(whole, embedder(), now)
            best = ranker.best(embedder().embed([query])[0], Serving(k=4, max_tokens=budget))
            assert [(r.bullet, r.score) for r in served.bullets] == [
                (r.bullet, r.score) for r in best
            ]
            assert served.text == ranker.text(best)


def test_vectors_of_any_length_give_a_cosine_and_the_recency_floor_is_a_setting(desk, settings):
    desk.add("Check the refund with care, always.")
    resolved = serving.resolve(desk.operator, "support")

    def served():
        later = timezone.now() + timedelta(days=90)
        (item,) = context_for([resolved], QUERY, now=later).bullets
        return round(item.relevance, 3), round(item.recency, 3)

    assert served() == (round(3 / (3 * 5) ** 0.5, 3), 0.5)
    settings.RECENCY_FLOOR = 0
    assert served()[1] == 0.125


def test_only_what_is_new_is_read_or_embedded(desk, word_model, django_assert_num_queries):
    first, second = (desk.add(f"Check the refund {n} times.") for n in (1, 2))
    assert ids(desk) == [second.id, first.id]
    desk.vote(first, helpful=1)
    word_model.texts.clear()
    with django_assert_num_queries(3):  # the playbook, the changed counts, the chosen texts
        assert ids(desk) == [first.id, second.id]
    assert word_model.texts == [QUERY]


def test_old_revisions_do_not_pile_up_in_memory(desk, monkeypatch):
    monkeypatch.setattr(index, "REVISIONS_KEPT", 2)
    bullet = desk.add("Check the refund 0 times.")
    for number in range(1, 8):
        desk.edit(bullet, content=f"Check the refund {number} times.")
        snapshot = index.at_revision(desk.playbook, desk.playbook.revision, waits_for=1)
    assert len(snapshot._matrix) == 2


@pytest.mark.django_db(transaction=True)
def test_a_vote_that_commits_after_a_later_one_is_not_missed(desk):
    slow, quick, newest = (desk.add(f"Check the refund {n} times.", f"s{n}") for n in range(3))
    assert ids(desk, k=1) == [newest.id]
    written, served = threading.Event(), threading.Event()

    def vote_slowly():
        with transaction.atomic():
            desk.vote(slow, helpful=9)
            written.set()
            assert served.wait(30)

    def overtake():
        assert written.wait(30)
        desk.vote(quick, helpful=1)
        try:
            return at_once(*[lambda: ids(desk, k=1)] * 4)
        finally:
            served.set()

    assert at_once(vote_slowly, overtake)[1] == [[quick.id]] * 4
    assert ids(desk, k=1) == [slow.id]


def test_a_bloated_playbook_is_served_within_the_budget_in_whole_bullets(desk):
    desk.load(json.dumps([f"Check the refund of order {n} at once." for n in range(200)]))
    body = {"query": QUERY, "k": 200, "max_tokens": 500}
    served = desk.api("app").post(f"{P}/context", body).json()
    assert ContextOut(**served).model_dump() == served
    assert 480 < served["tokens"] <= 500
    assert len(served["text"]) <= 4 * 500
    lines = [line for line in served["text"].splitlines() if line.startswith("- ")]
    assert sorted(lines) == sorted(f"- [{b['id']}] {b['content']}" for b in served["bullets"])


def test_behind_a_large_import_the_likeliest_bullets_are_served(desk, monkeypatch, word_model):
    monkeypatch.setattr(context, "WAITS_FOR", 5)
    monkeypatch.setattr(index, "FOR_A_QUERY", 2)
    pinned, near = desk.add("Greet people by name.", pinned=True), desk.add(f"{QUERY} twice.")
    hidden = desk.add("Weigh the crate twice.")
    desk.load(json.dumps([f"Stack pallet {n} by a door." for n in range(30)]))
    desk.release("live")
    bullet_edits.bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=near.id)
    desk.withdraw(hidden, reason="No.")

    def served(query):
        answer = desk.api().post(f"{P}/context", {"query": query, "label": "live", "k": 1}).json()
        return [bullet["id"] for bullet in answer["bullets"]], answer["unindexed"]

    assert served(QUERY) == ([near.id, pinned.id], 27)
    embedded = len(word_model.texts)
    assert served(QUERY) == ([near.id, pinned.id], 27)
    assert word_model.texts[embedded:] == [QUERY]
    far = "Would somebody kindly weigh our big wooden crate twice"
    assert served(far)[0] == [near.id, pinned.id]

    monkeypatch.setattr(index, "POLL_SECONDS", 0)
    list(vectors.embedding_steps(desk.playbook.pk))
    assert served(QUERY) == ([near.id, pinned.id], 0)
    assert served(far) == ([pinned.id], 0)


def test_several_playbooks_share_one_k_and_keep_their_own_blocks(desk):
    api = desk.api("app")
    near = desk.add("Check the refund again later.")
    desk.add("Check the refund only when somebody asks.")
    desk.new_playbook("old")
    desk.add(f"{QUERY} now.")
    desk.api().send("PATCH", "/playbooks/old", {"description": "Out of date."})
    playbook_archive(actor=desk.operator, playbook=desk.playbook, archived=True)
    desk.new_playbook("billing")
    nearest = desk.add(f"{QUERY} twice.")
    desk.release("live")

    def ask(**body):
        return api.post("/context", {"query": QUERY, "k": 2, **body})

    served = ask().json()
    assert JointContextOut(**served).model_dump() == served
    assert served["revisions"] == {"billing": 1, "support": 2}
    assert [(b["playbook"], b["id"]) for b in served["bullets"]] == [
        ("billing", nearest.id),
        ("support", near.id),
    ]
    assert served["text"] == "\n\n".join(
        f"## Context Playbook\n\n### general\n- [{b.id}] {b.content}" for b in (nearest, near)
    )
    assert ask(label="live").json()["revisions"] == {"billing": 1}
    named = ask(playbooks=["support", "old"], revision={"old": 0}).json()
    assert named["revisions"] == {"support": 2, "old": 0}
    assert ask(playbooks=["old", "support"], query="Unrelated").json()["text"] == ""
    for missing in (
        {"playbooks": ["no"]},
        {"label": "no"},
        {"playbooks": ["old"], "label": "live"},
    ):
        assert ask(**missing).status_code == 404
    assert ask(revision={"typo": 1}).status_code == 422


def test_render_names_the_revision_also_when_it_is_unchanged(desk):
    api, first = desk.api("app"), desk.add("Check the refund twice.")
    desk.release("live")
    desk.add("Greet people by name.")
    head, live = api.get(f"{P}/render"), api.get(f"{P}/render?label=live")
    again = api.get(f"{P}/render?label=live", headers={"If-None-Match": live["ETag"]})
    assert [r["X-Playbook-Revision"] for r in (head, live, again)] == ["2", "1", "1"]
    assert (head.text, live.text, again.status_code) == (desk.rendered(), desk.rendered(1), 304)
    desk.withdraw(first)
    assert api.get(f"{P}/render?label=live").text == ""
    assert api.get(f"{P}/render?revision=1").text == live.text


def test_the_page_shows_each_factor_and_keeps_the_task_when_it_refuses(desk):
    desk.vote(desk.add("Check the refund twice. <b>"), helpful=2)
    browser, url = desk.browser("viewer"), f"/t/acme{P}/prompt/task/"
    page = browser.post(url, {"query": QUERY}).text
    for factor in ('Relevance">1.000', 'Utility">0.750', 'Recency">1.000', 'Score">0.866'):
        assert factor in page
    assert "twice. &lt;b&gt;" in page
    refused = browser.post(url, {"query": QUERY, "revision": 9}).text
    assert "There is no revision 9" in refused
    assert QUERY in refused


def test_an_empty_revision_is_served_after_one_with_bullets(desk):
    bullet = desk.add("Check the refund twice.")
    assert ids(desk) == [bullet.id]
    served = desk.api("app").post(f"{P}/context", {"query": QUERY, "revision": 0}).json()
    assert (served["text"], served["bullets"]) == ("", [])
