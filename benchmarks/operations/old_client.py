"""The first release's client runs its own tests against today's server. It needs the git history.

    .venv/bin/python -m benchmarks.operations.old_client [PYTEST ARGUMENT ...]

Those tests reach into the server under its names of the time, so their imports are rewritten and
`old_client_fixtures` adds the attributes that were renamed. No other line of theirs changes. One
assertion, about the server's own rows, is known not to hold by default; the run names it.
"""

import subprocess
import sys
from pathlib import Path

from benchmarks.support.harness import ROOT, environment, run, scratch_folder

RELEASE = "c6d4d0b04811d40f506513a3d8e509a6a31828a4"
TESTS = ("test_reading.py", "test_reporting.py", "test_evolving.py")

IMPORTS = {
    "from playbooks.domain.errands import Answer": (
        "from playbooks.domain.client_tasks import ClientTaskAnswer as Answer"
    ),
    "from playbooks.models import Dataset, Errand, Job, Run": (
        "from playbooks.models import Dataset, ClientTask as Errand, Job, Run"
    ),
    "from playbooks.services.content import history": (
        "from playbooks.releases import labels as history"
    ),
    "from playbooks.services.running import client_jobs, jobs, mailboxes": (
        "from playbooks.jobs import client_jobs, lifecycle as jobs; "
        "from playbooks.programs import client_sessions as mailboxes"
    ),
    "from playbooks.services.running.job_runner import job_run": (
        "from playbooks.jobs.runner import job_run"
    ),
    # A test starts a process with ROOT's client, which has to be the old one too.
    "from tests.support.launched import ROOT": (
        "from pathlib import Path; ROOT = Path(__file__).parents[1]"
    ),
}
CONFTEST = """\
from pathlib import Path

import playbook_desk_client

pytest_plugins = ["tests.conftest", "tests.client.conftest"]
pytest_plugins += ["benchmarks.operations.old_client_fixtures"]
assert Path(playbook_desk_client.__file__).is_relative_to(Path(__file__).parents[1])
"""


def unpack(folder: Path) -> Path:
    """Put the release's client and its adapted tests in the folder, and return the tests' place."""
    archive, git = folder / "client.tar", ["git", "-C", str(ROOT)]
    run([*git, "archive", "-o", str(archive), RELEASE, "client"], environment())
    run(["tar", "-xf", str(archive), "-C", str(folder)], environment())
    (tests := folder / "old_tests").mkdir()
    (tests / "conftest.py").write_text(CONFTEST)
    for name in TESTS:
        lines = run([*git, "show", f"{RELEASE}:tests/client/{name}"], environment()).split("\n")
        (tests / name).write_text("".join(f"{IMPORTS.get(line, line)}\n" for line in lines))
    return tests


def main() -> None:
    with scratch_folder() as folder:
        command = [sys.executable, "-m", "pytest", str(unpack(folder)), "--ds=tests.settings"]
        command += ["--import-mode=importlib", f"--rootdir={folder}", "-rxfE", *sys.argv[1:]]
        variables = environment(PYTHONPATH=f"{folder / 'client'}:{ROOT}")
        done = subprocess.run(command, cwd=folder, env=variables, check=False)
    sys.exit(1 if done.returncode else 0)


if __name__ == "__main__":
    main()
