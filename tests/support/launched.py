"""The real product, started with scripts/start in a home of its own."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from dashboard.launcher.processes import wait_until

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Launched:
    def __init__(self, **environment):
        self.folder = Path(tempfile.mkdtemp(prefix="playbook-desk-tests-", dir="/tmp"))
        self.folder.chmod(0o711)
        self.home = self.folder / "a home with spaces"
        self.environment = os.environ | {"PLAYBOOK_DESK_HOME": str(self.home), **environment}
        del self.environment["DJANGO_SETTINGS_MODULE"]
        self.process = self.port = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def start(self, *arguments):
        self.port = self.port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [ROOT / "scripts/start", "--port", str(self.port), *arguments],
                env=self.environment,
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: "Ready:" in self.output or self.process.poll() is not None, seconds=240)
        assert f"Ready: {self.url}/\n" in self.output, self.output
        if shown := re.search(r"Password: +(\S+)", self.output):
            self.password = shown[1]
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            return self.process.wait(60)
        return None

    def run(self, *command, stdin="", **environment):
        return subprocess.run(
            command,
            cwd=ROOT,
            env=self.environment | environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def manage(self, *arguments, stdin=""):
        return self.run(sys.executable, "manage.py", *arguments, stdin=stdin)

    def api(self, team="main"):
        token = self.manage("create_token", team, "--role", "admin").stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=30)
