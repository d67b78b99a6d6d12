"""The launcher's parts. tests/browser/test_restart.py stops and starts the whole."""

import os
import signal
import socket
from types import SimpleNamespace

import pytest

from dashboard.home import Home
from dashboard.launcher import postgres_binaries, processes
from dashboard.launcher.first_start import create_first_team
from dashboard.launcher.processes import Child, StartError, stop_all, wait_until
from playbooks.models import Playbook, Team
from tests.support.launched import Launched


def test_the_first_team_is_made_once_and_can_do_without_the_demo(db):
    assert create_first_team(demo=False).demo_job is None
    assert create_first_team(demo=True) is None
    assert (Team.objects.count(), Playbook.objects.count()) == (1, 0)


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
