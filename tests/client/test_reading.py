import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playbook_desk_client import NotFound, Playbook, Refused, Snapshot, Unavailable, _reading

from playbooks.content.playbooks import playbook_update
from playbooks.releases.labels import label_delete
from playbooks.serving import index, vectors

EUROS, NAME = "Quote prices in euros.", "Greet the customer by name."


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(_reading, "time", clock := Clock())
    return clock


def test_a_cached_read_makes_no_request_and_an_old_one_is_revalidated(desk, served, connect, clock):
    bullet, playbook, heard = desk.add(EUROS), connect(ttl=30), []
    playbook.on_update(lambda snapshot: 1 / 0)
    playbook.on_update(lambda snapshot: heard.append((snapshot.revision, playbook.render())))
    first = desk.rendered()
    assert playbook.get() == Snapshot(text=first, revision=1, bullet_ids=(bullet.id,))
    clock.now += 29
    for _ in range(50):
        assert playbook.apply_to("") == playbook.to_json()["text"] == first
    assert len(served.requests) == 1

    clock.now += 2
    assert playbook.render() == playbook.render() == first
    desk.add(NAME)
    clock.now += 31
    assert NAME in playbook.render()
    assert [status for *_, status in served.requests] == [200, 304, 200]
    assert heard == [(1, first), (2, desk.rendered())]


def test_a_moved_or_deleted_label_is_noticed_after_the_cache_time(desk, served, connect, clock):
    desk.add(EUROS), desk.add(NAME), desk.release("beta", 1)
    playbook = connect(label="beta", fallback=Snapshot(text="Old."))
    assert NAME not in playbook.render()
    desk.release("beta", 2)
    clock.now += 31
    assert NAME in playbook.render()

    label_delete(actor=desk.operator, playbook=desk.playbook, name="beta")
    clock.now += 31
    with pytest.raises(NotFound, match="no label “beta”"):
        playbook.render()
    served.stop()
    with pytest.raises(Unavailable):
        playbook.render()


def test_the_client_answers_while_the_server_is_stopped(desk, served, connect, clock, caplog):
    desk.add(EUROS)
    playbook = connect()
    good = playbook.get()
    served.stop()
    desk.add(NAME)
    for _ in range(3):
        clock.now += 100
        assert playbook.get() == playbook.get("prices") == good
    assert caplog.text.count("last good copy") == 2  # for the whole, and for a task
    assert connect(fallback=good.to_json()).get() == good
    with pytest.raises(Unavailable, match=served.url):
        connect().render()

    served.start()
    clock.now += 6
    assert NAME in playbook.render()


def test_only_an_outage_serves_the_old_copy(desk, served, connect, clock):
    desk.add(EUROS)
    playbook = connect()
    good, said = playbook.render(), '{"error": {"code": "c", "message": "No."}}'
    outages = [(500, "application/json", said), (429, "application/json", said)]
    outages += [(404, "text/html", "<p>"), (200, "text/html", "<p>"), (200, "text/plain", "OK")]
    for outage in outages:
        served.instead = lambda path, outage=outage: outage
        clock.now += 31
        served.requests.clear()
        assert playbook.render() == playbook.render() == good
        assert len(served.requests) == 1  # the second read is within the pause
    served.instead = lambda path: (401, "application/json", said)
    clock.now += 31
    with pytest.raises(Refused, match="No") as refusal:
        playbook.render()
    assert refusal.value.status == 401


def test_bullets_are_served_for_a_task_and_an_outage_keeps_the_budget(
    desk, served, connect, word_model
):
    euros, _ = desk.add(EUROS), desk.add(NAME)
    playbook = connect()
    chosen = playbook.get("Quote prices in euros", k=1)
    assert (chosen.bullet_ids, chosen.revision) == ((euros.id,), 2)
    whole = playbook.get()
    served.stop()
    assert playbook.get("Anything") == whole
    assert playbook.get("Quote prices in euros", k=1) == chosen
    assert playbook.get("Anything", max_tokens=20) == Snapshot(text="", revision=2)


def test_an_outage_never_serves_the_bullets_of_another_query(desk, served, connect, word_model):
    playbook_update(actor=desk.operator, playbook=desk.playbook, description="For the shop.")
    desk.add(EUROS)
    pinned, playbook = desk.add(NAME, "tone", pinned=True), connect()
    assert EUROS in playbook.get("Quote prices in euros").text
    served.instead = lambda path: (503, "text/plain", "")
    assert playbook.get("Where is my parcel?") == Snapshot(
        text=f"## Context Playbook\nFor the shop.\n\n### tone\n- [{pinned.id}] {NAME}",
        revision=3,
        bullet_ids=(pinned.id,),
    )


@pytest.mark.parametrize("seen_by", ["a query", "the whole", "a query, as render fails"])
def test_an_outage_never_serves_what_the_client_has_seen_withdrawn(
    desk, served, connect, clock, word_model, seen_by
):
    euros, _ = desk.add(EUROS), desk.add(NAME)
    desk.release("beta", 2)
    playbook, down = connect(label="beta"), (503, "text/plain", "")
    assert EUROS in playbook.get().text
    assert EUROS in playbook.get(EUROS, max_tokens=25).text
    desk.withdraw(euros)
    clock.now += 31
    if "fails" in seen_by:
        served.instead = lambda path: down if "render" in path else None
    assert EUROS not in playbook.get(None if seen_by == "the whole" else "Greet them").text

    served.instead = lambda path: down
    clock.now += 31
    for budget in (None, 25):
        assert EUROS not in playbook.get(EUROS, max_tokens=budget).text
    if "fails" in seen_by:
        with pytest.raises(Unavailable):
            playbook.get()
    else:
        assert playbook.get().text == playbook.get(EUROS).text
        assert NAME in playbook.get().text


def test_threads_share_one_request(desk, served, connect):
    desk.add(EUROS)
    playbook, served.instead = connect(), lambda path: time.sleep(0.05)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: playbook.render(), range(8))) == {desk.rendered()}
    assert len(served.requests) == 1


def test_an_async_read_leaves_the_event_loop_free(desk, served, connect):
    desk.add(EUROS)
    playbook, loop_ran = connect(), threading.Event()
    served.instead = lambda path: None if loop_ran.wait(3) else (500, "text/plain", "")

    async def app():
        asyncio.get_running_loop().call_soon(loop_ran.set)
        async with playbook.run() as run:
            return run.apply_to("Help."), await playbook.aget()

    prompt, snapshot = asyncio.run(app())
    assert EUROS in prompt
    assert snapshot.revision == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"slug": "a/b"}, "slug"),
        ({"url": "desk.test"}, "http://"),
        ({"token": " "}, "PLAYBOOK_DESK_TOKEN"),
        ({"label": "beta", "revision": 0}, "not for both"),
    ],
)
def test_a_wrong_argument_is_named_at_once(options, said):
    with pytest.raises(ValueError, match=said):
        Playbook(**{"slug": "support", "token": "t", **options})


def test_an_answer_behind_a_large_import_is_sensible_and_marked_degraded(
    desk, connect, word_model, caplog, monkeypatch
):
    monkeypatch.setattr(index, "POLL_SECONDS", 0)
    desk.load(json.dumps([EUROS, *(f"Stack pallet {n} by the door." for n in range(400))]))
    playbook = connect()
    answers = [playbook.get("Which prices do I quote in Spain?") for _ in range(2)]
    assert all(EUROS in answer.text and answer.degraded for answer in answers)
    assert caplog.text.count("are degraded") == 1
    list(vectors.embedding_steps(desk.playbook.pk))
    assert not playbook.get("Which prices do I quote in Spain?").degraded
