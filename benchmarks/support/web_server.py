"""The product's web server on loopback, with no worker. Use it within `scratch_desk`."""

import os
import resource
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from dashboard.launcher import servers
from playbooks.domain.limits import MB


@dataclass(frozen=True)
class WebServer:
    url: str
    pid: int
    log: Path

    @property
    def crashes(self) -> str:
        """Its log, if that holds a traceback."""
        text = self.log.read_text()
        return text if "Traceback" in text else ""

    @property
    def peak_mb(self) -> int:
        """The most that any of its processes has had resident. Linux only."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        statuses = (Path(f"/proc/{pid}/status").read_text() for pid in children)
        return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1024


@contextmanager
def web_server(
    port: int = 0,
    *,
    memory_mb: int = 2048,
    module: str = "benchmarks.support.sealed_asgi",
    **settings: str,
) -> Iterator[WebServer]:
    """Past `memory_mb` of data, a process gets a MemoryError."""
    settings = {"ALLOWED_HOSTS": "127.0.0.1", **settings}
    with (
        socket.create_server(("127.0.0.1", port)) as listener,
        tempfile.NamedTemporaryFile() as log,
    ):
        process = subprocess.Popen(
            servers.web(f"fd://{listener.fileno()}", 2, 8, grace=3, module=module),
            cwd=Path(__file__).resolve().parents[2],
            env=os.environ | {f"PLAYBOOK_DESK_{name}": value for name, value in settings.items()},
            pass_fds=[listener.fileno()],
            stderr=log,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * MB,) * 2),
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            httpx2.get(f"{url}/healthz", timeout=120, trust_env=False).raise_for_status()
            yield WebServer(url, process.pid, Path(log.name))
        finally:
            process.terminate()
            process.wait()
