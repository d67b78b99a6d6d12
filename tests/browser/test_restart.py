"""The running product is stopped in the middle of a job, and started again."""

import signal
import subprocess
import threading

from dashboard.launcher.processes import wait_until
from tests.browser.steps import finished
from tests.support import parcels
from tests.support.launched import free_port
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
    return api.post(f"{P}/jobs", json={"kind": "verified_evolve", "dataset": "parcels"}).json()


def test_it_refuses_a_twin_stops_whole_and_carries_on_where_it_was(product, model_server):
    reached, release = threading.Event(), threading.Event()

    def hang_at_the_first_lesson(request):
        if request.is_for_teacher:
            reached.set()
            release.wait(120)
        return play_parcels(request)

    model_server.script = hang_at_the_first_lesson
    product.manage("create_team", "restarted")
    api = product.api("restarted")

    twin = product.run("scripts/start", "--port", str(free_port()))
    assert twin.returncode == 1
    assert f"already running from {product.home}, at {product.url}/" in twin.stderr

    job = start_job(api, model_server)
    assert reached.wait(120)
    family = descendants(product.process.pid)
    assert len(family) > 6
    assert product.stop(signal.SIGINT) == 0
    assert wait_until(lambda: not still_running(family), seconds=20)
    assert "Run scripts/start first" in product.manage("verify_audit").stderr
    assert "Wrote" in product.manage("backup", product.folder / "desk.zip").stdout

    release.set()
    model_server.requests.clear()
    product.start("--no-demo")
    assert "Password:" not in product.output
    assert finished(api, job)
    assert api.get(f"{P}/operations").json()["count"] == 3
    assert all("Context Playbook" in r.system for r in model_server.student_requests)
    assert model_server.requests[0].headers["authorization"] == "Bearer k"
    assert api.get("/playbooks").json()["count"] == 1
    assert product.manage("verify_audit").returncode == 0
