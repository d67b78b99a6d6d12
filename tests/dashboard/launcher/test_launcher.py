"""scripts/start, for real."""

import os
import signal
import socket
import subprocess
import threading
from types import SimpleNamespace

import pytest

from dashboard.home import Home
from dashboard.launcher import postgres_binaries, processes
from dashboard.launcher.processes import Child, StartError, stop_all, wait_until
from tests.support import parcels
from tests.support.launched import Launched, free_port
from tests.support.model_server import play_parcels

P = "/playbooks/support"


def descendants(pid):
    listing = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True, text=True).stdout
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    found = {pid}
    for _ in range(3):
        found |= {child for child, parent in pairs if parent in found}
    return found


def still_running(pids):
    command = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    states = subprocess.run(command, capture_output=True, text=True).stdout.split()
    return [state for state in states if not state.startswith("Z")]


def start_job(api, model_server):
    api.post("/playbooks", json={"slug": "support", "name": "Support"})
    api.post("/datasets", data={"slug": "parcels"}, files={"file": ("a.csv", parcels.CSV)})
    api.post(
        "/connections",
        json={"slug": "m", "base_url": model_server.url, "model": "m", "api_key": "k"},
    )
    api.put(f"{P}/program", json={"instruction": "Route it.", "student": "m"})
    return api.post(f"{P}/jobs", json={"kind": "verified_evolve", "dataset": "parcels"}).json()[
        "id"
    ]


def has_succeeded(api, job_id):
    return wait_until(
        lambda: api.get(f"/jobs/{job_id}").json()["status"] == "succeeded", seconds=120
    )


@pytest.mark.xdist_group("restart")
def test_it_starts_refuses_a_twin_stops_whole_and_carries_on_where_it_was(model_server):
    reached, release = threading.Event(), threading.Event()

    def hang_at_the_first_lesson(request):
        if request.is_for_teacher:
            reached.set()
            release.wait(120)
        return play_parcels(request)

    model_server.script = hang_at_the_first_lesson
    with Launched() as desk:
        desk.start("--no-demo")
        assert "Password:" in desk.output
        api = desk.api()
        assert api.get("/playbooks").json()["count"] == 0

        twin = desk.run("scripts/start", "--port", str(free_port()))
        assert twin.returncode == 1
        assert f"already running from {desk.home}, at {desk.url}/" in twin.stderr

        job_id = start_job(api, model_server)
        assert reached.wait(120)
        family = descendants(desk.process.pid)
        assert len(family) > 6
        assert desk.stop(signal.SIGINT) == 0
        assert wait_until(lambda: not still_running(family), seconds=20)
        assert "Run scripts/start first" in desk.manage("verify_audit").stderr
        assert "Wrote" in desk.manage("backup", desk.folder / "desk.zip").stdout

        release.set()
        model_server.requests.clear()
        desk.start()
        assert "Password:" not in desk.output
        api.base_url = f"{desk.url}/api/v1"  # the token outlived the restart
        assert has_succeeded(api, job_id)
        assert api.get(f"{P}/operations").json()["count"] == 3
        assert all("Context Playbook" in r.system for r in model_server.student_requests)
        assert model_server.requests[0].headers["authorization"] == "Bearer k"
        assert api.get("/playbooks").json()["count"] == 1
        assert desk.manage("verify_audit").returncode == 0


def test_a_taken_port_is_named_before_anything_starts():
    with Launched() as desk, socket.create_server(("127.0.0.1", 0)) as ours:
        port = ours.getsockname()[1]
        refused = desk.run("scripts/start", "--port", str(port))
        assert refused.returncode == 1
        assert f"Port {port} is taken. Choose another with --port." in refused.stderr
        assert not (desk.home / "postgres").exists()


@pytest.mark.parametrize(
    ("ending", "is_revived"), [("kill -9 $$", True), ("kill -ALRM $$", True), ("exit 1", False)]
)
def test_a_killed_child_is_started_again_and_a_failed_one_is_not(tmp_path, ending, is_revived):
    script = f"test -e ran && exec sleep 60; touch ran; {ending}"
    child = Child("It", ["sh", "-c", script], stop_signal=signal.SIGTERM, cwd=tmp_path)
    assert wait_until(lambda: child.has_ended, seconds=20)
    assert (child.revive_if_killed(), child.has_ended) == (is_revived, not is_revived)
    stop_all([child], grace=5)


def test_a_child_is_made_nicer_and_the_launcher_is_not():
    own = os.nice(0)
    child = Child("It", ["sleep", "60"], stop_signal=signal.SIGTERM, niceness=3)
    assert (os.getpriority(os.PRIO_PROCESS, child.pid), os.nice(0)) == (min(own + 3, 19), own)
    stop_all([child], grace=5)


def test_a_child_that_stays_suspended_is_replaced(monkeypatch):
    monkeypatch.setattr(processes, "SUSPENDED_SECONDS", 0)
    child = Child("It", ["sleep", "60"], stop_signal=signal.SIGTERM)
    for _ in range(2):
        child.kill_if_left_suspended()
    assert not child.has_ended
    os.kill(child.pid, signal.SIGSTOP)
    assert wait_until(lambda: child.kill_if_left_suspended() or child.has_ended, seconds=20)
    assert child.revive_if_killed()
    stop_all([child], grace=5)


@pytest.mark.parametrize(
    ("programs", "answer", "run"),
    [
        ({"sudo", "apt-get"}, None, set()),
        ({"sudo", "apt-get"}, "", set()),
        ({"sudo", "apt-get"}, "y", {"sudo"}),
        ({"sudo", "apt-get", "micromamba"}, "y", {"micromamba"}),
    ],
)
def test_sudo_is_the_last_way_to_postgres_and_needs_a_yes(
    monkeypatch, tmp_path, programs, answer, run
):
    commands = set()
    monkeypatch.setattr(postgres_binaries, "is_root", lambda: False)
    monkeypatch.setattr(postgres_binaries, "_find", lambda home, major: None)
    monkeypatch.setattr(postgres_binaries, "_succeeds", lambda words: not commands.add(words[0]))
    monkeypatch.setattr("shutil.which", lambda name: name in programs)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: answer is not None))
    monkeypatch.setattr("builtins.input", lambda question: answer)
    with pytest.raises(StartError, match="sudo apt-get install postgresql"):
        postgres_binaries.locate(Home(tmp_path), None)
    assert commands == run
