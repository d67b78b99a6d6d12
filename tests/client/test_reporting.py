import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import pytest
from playbook_desk_client import _reporting

from playbooks.models import Feedback, Job, Run
from tests.support.launched import ROOT

EUROS = "Quote prices in euros."


def test_a_run_reports_its_signals_its_bullets_and_the_exception_that_ends_it(desk, connect):
    bullet, playbook = desk.add(EUROS), connect(ttl=0)

    def app():
        with playbook.run({"question": "How much?"}, key="run-1") as run:
            first = run.apply_to("Help.")
            desk.add("Greet the customer by name.")
            assert run.apply_to(first) == first
            run.signal(KeyError("sku"), tool="price")
            run.output, run.score = "No idea.", 0.25
            raise RuntimeError("Out of turns")

    with pytest.raises(RuntimeError, match="Out of turns"):
        app()
    with pytest.raises(KeyboardInterrupt), playbook.run():
        raise KeyboardInterrupt
    playbook.vote(harmful=bullet.id, run_key="run-1")
    assert playbook.flush()

    run = Run.objects.get()
    assert run.signals == [
        {"kind": "tool_error", "tool": "price", "message": "KeyError: 'sku'"},
        {"kind": "error_turn", "tool": "", "message": "RuntimeError: Out of turns"},
    ]
    assert (run.revision, run.bullet_ids, run.score) == (1, [bullet.id], 0.25)
    assert (run.input, run.output) == ({"question": "How much?"}, "No idea.")
    assert (desk.bullet(bullet.id).harmful, Feedback.objects.get().run_key) == (1, run.key)


def test_an_update_starts_a_reflection(desk, connect, model_server):
    desk.connect(model_server)
    playbook = connect()
    playbook.update(example="Box was wet", prediction="billing", feedback="Wrong.", expected="a")
    assert playbook.flush()
    said = Job.objects.get(kind="update").input.interaction
    assert (said.input, said.output, said.feedback) == ("Box was wet", "billing", "Wrong.")
    assert said.expected == "a"


def test_no_value_and_no_refusal_breaks_the_app_or_the_reports_behind_it(desk, connect, caplog):
    @dataclass
    class Order:
        total: float

    class Unprintable:
        def __str__(self):
            raise OSError

    playbook, loop = connect(), []
    loop.append(loop)
    with playbook.run(Unprintable()):
        pass
    with playbook.run() as run:
        run.score = 7
    playbook.vote(helpful=["b-99"])
    with playbook.run({1: "nul\0 half\ud83d", "order": Order(float("nan")), "loop": loop}) as run:
        run.output = "語" * 2_000_000
    assert not playbook.flush()
    assert playbook.dropped == 2

    run = Run.objects.get()
    assert run.input == {"1": "nul\ufffd half\ufffd", "order": {"total": "nan"}, "loop": ["…"]}
    assert len(run.output) == 50_000
    for said in ("could not be made", "must be from 0 to 1", "b-99"):
        assert said in caplog.text


def test_reports_wait_out_an_outage_and_the_oldest_give_way(desk, served, connect, monkeypatch):
    monkeypatch.setattr(_reporting, "MOST_BYTES", 5 * 90)  # each takes some 85 bytes
    bullet, playbook = desk.add(EUROS), connect()
    entered, released = threading.Event(), threading.Event()

    def hang(path):
        entered.set()
        released.wait(10)

    served.instead = hang
    playbook.vote(helpful=[bullet.id], key="in flight")
    assert entered.wait(10)
    for number in range(20):
        playbook.vote(helpful=[bullet.id], key=f"{number}")
    assert not served.requests  # the app went on while the server hung
    released.set()
    assert not playbook.flush()
    assert {row.key for row in Feedback.objects.all()} == {"in flight", *map(str, range(15, 20))}
    assert (playbook.dropped, len(served.requests)) == (15, 2)

    served.stop()
    playbook.vote(harmful=[bullet.id])
    assert not playbook.flush(0.05)
    served.start()
    assert playbook.flush()
    assert desk.bullet(bullet.id).harmful == 1


def test_a_vote_whose_answer_was_lost_counts_once(desk, served, connect):
    bullet, playbook, retried = desk.add(EUROS), connect(timeout=0.1), threading.Event()
    arrivals = []

    def hold_the_first(path):
        arrivals.append(path)
        retried.set() if arrivals[1:] else retried.wait(10)

    served.instead = hold_the_first
    playbook.vote(helpful=[bullet.id])
    assert playbook.flush(20)
    served.stop()
    assert len(served.requests) > 1
    assert desk.bullet(bullet.id).helpful == 1


def test_a_batch_that_a_proxy_finds_too_large_goes_in_halves(desk, served, connect):
    playbook, released, answers = connect(), threading.Event(), [None, 413, 503, 413]

    def proxy(path):
        released.wait(10)
        return answers and (status := answers.pop(0)) and (status, "text/html", "No.")

    served.instead = proxy
    for number in range(40):
        with playbook.run(number):
            pass
    released.set()
    assert playbook.flush()
    assert sorted(Run.objects.values_list("input", flat=True)) == list(range(40))


SCRIPT = """
from playbook_desk_client import Playbook, _reporting

_reporting.STALLED_SECONDS, _reporting.BATCH_REPORTS = 0.5, 100
playbook = Playbook("support")
for number in range(1500):
    with playbook.run(number):
        pass
"""


def run_app(source, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "client")}
    command = [sys.executable, "-c", source, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_an_exit_goes_on_while_reports_are_taken(desk, served):
    served.instead = lambda path: time.sleep(0.05)  # longer in all than it would wait for one
    assert run_app(SCRIPT) == ""
    assert Run.objects.count() == 1500
    assert len(served.requests) < 30


def test_an_exit_gives_up_on_a_server_that_stops_and_counts_the_loss(desk, served):
    served.instead = lambda path: served.requests[2:] and (502, "text/html", "Bad gateway")
    said = run_app(SCRIPT)
    assert 0 < (stored := Run.objects.count()) < 1500
    assert f"{1500 - stored} in all" in said


APP = """
import atexit, multiprocessing, sys
from playbook_desk_client import Playbook, _reporting

_reporting.STALLED_SECONDS = 0.5
playbook = Playbook("support")
assert not {"django", "pydantic", "playbooks"} & set(sys.modules)

def report(name):
    with playbook.run(name):
        pass

def child():
    playbook.render()
    report("child")

playbook.render()
for _ in range(3):
    report("before the fork")
forked = multiprocessing.get_context("fork").Process(target=child)
forked.start()
forked.join()
report("last line")
atexit.register(report, "atexit")
with Playbook("support", url=sys.argv[1]).run("to a stopped server"):
    pass
"""


def test_each_report_arrives_once_through_a_fork_and_an_exit(desk, served):
    with type(served)() as stopped:
        pass
    assert "1 reports were never sent" in run_app(APP, stopped.url)
    inputs = sorted(Run.objects.values_list("input", flat=True))
    assert inputs == ["atexit", *["before the fork"] * 3, "child", "last line"]


def test_a_late_score_reaches_the_run_of_its_unit(desk, connect):
    playbook = connect()
    with playbook.run("Charged twice", unit=7) as run:
        run.metadata["plan"] = "pro"
    playbook.score(run.key, 1)
    playbook.score(run.key, False, comment="Thumbs down", expected="billing")
    playbook.score("other", "high")
    assert (playbook.flush(), playbook.dropped) == (False, 1)
    stored = Run.objects.get()
    assert (stored.unit, stored.metadata, stored.at) == ("7", {"plan": "pro"}, run.at)
    assert (stored.outcome, desk.playbook.scores.latest("at").expected) == (0, "billing")
