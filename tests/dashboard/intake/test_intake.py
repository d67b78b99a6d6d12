"""Requests that wait for a model, a lock or a slow sender take no thread from serving."""

import asyncio
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from django.core.handlers.wsgi import WSGIHandler

from benchmarks.support import wire
from dashboard.api import api as routes
from dashboard.intake import bodies, lanes
from dashboard.intake.application import KINDS_BY_VIEW, Intake, lanes_for
from dashboard.intake.lanes import RequestLane
from dashboard.intake.worker import Worker
from dashboard.launcher.processes import wait_until
from dashboard.middleware import REFUSAL
from playbooks.accounts import teams
from playbooks.domain.limits import MB, RateLimited
from playbooks.domain.roles import Role
from playbooks.models import Run
from tests.support.routes import url_table

P = "/api/v1/playbooks/support"


@pytest.fixture
def port(transactional_db):
    """The product's lanes behind uvicorn: two threads for ordinary requests, and one for a team."""
    options = Worker.CONFIG_KWARGS | {"log_config": None, "timeout_keep_alive": 1}
    server = uvicorn.Server(uvicorn.Config(Intake(WSGIHandler(), lanes_for(2)), **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        wait_until(lambda: server.started, seconds=30)
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def token(desk):
    return teams.token_create(actor=desk.operator, role=Role.ADMIN)[1]


@pytest.fixture
def http(port, token):
    headers = {"Authorization": f"Bearer {token}"}
    url = f"http://127.0.0.1:{port}"
    with httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as client:
        yield client


def test_each_view_with_a_lane_of_its_own_exists():
    views = (view for _, router in routes._routers for view in router.path_operations.values())
    names = {f"api:{one.view_func.__name__}" for view in views for one in view.operations}
    assert KINDS_BY_VIEW.keys() <= names | {name for name, _ in url_table()}


def test_requests_on_a_hanging_model_are_bounded_and_hold_up_nothing_else(desk, http, model_server):
    desk.connect(model_server)
    released = threading.Event()
    model_server.script = lambda request: released.wait(60) and "OK"
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(http.post, f"{P}/try", json={"inputs": {"a": "b"}}) for _ in range(6)]
        try:
            assert wait_until(lambda: sum(one.done() for one in tries) == 5, seconds=30)
            for path in (f"{P}/render", f"{P}/bullets", "/healthz"):
                assert http.get(path).status_code == 200
        finally:
            released.set()
    answers = sorted((one.result() for one in tries), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [200] + [429] * 5
    assert answers[1].json()["error"]["code"] == "rate_limited"
    assert answers[1].headers["Retry-After"] == "2"


def test_stalled_bodies_hold_no_thread_and_are_bounded(http, port, token, monkeypatch):
    monkeypatch.setattr(bodies, "SLOW_AFTER_SECONDS", 0.5)
    monkeypatch.setattr(bodies, "STALLED_AFTER_SECONDS", 2)
    lines = [wire.Wire(port) for _ in range(12)]
    for line in lines:
        line.socket.sendall(wire.request(f"{P}/runs", token, {"input": "cut off"})[:-5])
    assert http.post(f"{P}/runs", json={"input": "whole"}).status_code == 200
    assert sorted(line.status() for line in lines) == [408] * 8 + [429] * 4
    assert list(Run.objects.values_list("input", flat=True)) == ["whole"]
    for line in lines:
        line.socket.close()


def test_a_slow_body_that_keeps_coming_is_taken_and_a_head_that_stops_is_dropped(
    port, token, monkeypatch
):
    monkeypatch.setattr(bodies, "SLOW_AFTER_SECONDS", 0.05)
    message = wire.request(f"{P}/runs", token, {"input": "slow"})
    with wire.Wire(port) as slow, wire.Wire(port, timeout=20) as headless:
        headless.socket.sendall(message[:20])
        for part in (message[:-6], message[-6:-3], message[-3:]):
            slow.socket.sendall(part)
            time.sleep(0.1)
        assert slow.status() == 200
        with pytest.raises(ConnectionError):
            headless.status()


def test_bodies_and_answers_of_any_size_arrive_whole_or_are_refused(http):
    text = "é" * 300_000
    body = json.dumps({"input": text}, ensure_ascii=False).encode()
    offering_http2 = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}
    chunked = http.post(f"{P}/runs", content=iter([body[:9], body[9:]]), headers=offering_http2)
    assert chunked.status_code == 200
    for too_long in (body.ljust(MB + 1), iter([body.ljust(MB + 1)])):
        assert http.post(f"{P}/runs", content=too_long).status_code == 413
    assert [run["input"] for run in http.get(f"{P}/runs").json()["items"]] == [text]
    assert http.head("/healthz").status_code == 200


def test_a_body_without_a_length_is_read_up_to_the_limit(http):
    body = json.dumps({"slug": "new", "name": "New"}).encode()
    assert http.post("/api/v1/playbooks", content=iter([body.ljust(MB + 1)])).status_code == 413
    assert http.post("/api/v1/playbooks", content=iter([body.ljust(MB)])).status_code == 201


def test_a_refused_body_is_still_read_so_that_the_connection_can_be_used_again(port, token):
    with wire.Wire(port) as line:
        assert line.ask(wire.request(f"{P}/runs", token, {"input": " " * MB}))[0] == 413
        assert line.ask(wire.request(f"{P}/runs", token, {"input": "next"}))[0] == 200


def test_a_refused_body_is_not_read_without_end(http, settings):
    settings.LIMITS, sent = replace(settings.LIMITS, upload_bytes=MB), []
    endless = (sent.append(n) or b" " * MB for n in range(500))
    assert http.post(f"{P}/runs", content=endless).status_code == 413
    assert len(sent) < 100


def test_a_page_that_is_refused_for_want_of_a_thread_keeps_what_was_typed(desk):
    refusal = {REFUSAL: RateLimited("Too many slow requests are under way.", retry_after=2)}
    form, kind = "unsaved=content&content=Half+a+thought", "application/x-www-form-urlencoded"
    page = desk.browser().post("/t/acme/datasets/", form, content_type=kind, **refusal)
    assert page.status_code == 429
    assert "Half a thought" in page.text


def test_a_stalled_line_refuses_newcomers_at_once_and_those_in_it_one_by_one(monkeypatch):
    clock = SimpleNamespace(now=time.monotonic())
    monkeypatch.setattr(lanes, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def scenario():
        lane, released = RequestLane("calls", threads=1, share=1, patience=0.04), threading.Event()
        line = []
        for _ in range(3):  # one that hangs, and two that wait behind it
            line.append(asyncio.ensure_future(lane.run("a", lambda: released.wait(30))))
            await asyncio.sleep(0)
            clock.now += 0.015
        with pytest.raises(RateLimited):
            await lane.run("a", pytest.fail)
        clock.now += 0.015
        with pytest.raises(RateLimited):
            await line[1]
        released.set()
        assert await line[2] is True

    asyncio.run(scenario())


def test_a_team_waits_while_its_line_moves_and_leaves_threads_for_another():
    async def scenario():
        lane, released = RequestLane("calls", threads=2, share=1, patience=0.5), threading.Event()
        moving = [lane.run("a", lambda: time.sleep(0.05)) for _ in range(15)]
        await asyncio.gather(*moving)  # for longer in all than the lane's patience
        stuck = asyncio.ensure_future(lane.run("a", lambda: released.wait(30)))
        await asyncio.sleep(0)
        with pytest.raises(RateLimited):
            await lane.run("a", lambda: pytest.fail("It was refused."))
        assert await lane.run("b", lambda: "served") == "served"
        released.set()
        await stuck
        assert await lane.run("a", lambda: "again") == "again"

    asyncio.run(scenario())
