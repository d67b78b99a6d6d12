"""A made-up routing task, and a scripted student on loopback that knows only what bullets say."""

import httpx2

from benchmarks.support import routing
from benchmarks.support.harness import call

QUEUES = {"wet": "freight", "late": "tracking", "overcharged": "billing", "hello": "general"}
ROWS = [(f"{topic} parcel {n:03}", queue) for topic, queue in QUEUES.items() for n in range(25)]
CSV = "ticket,label\n" + "".join(f"{ticket},{queue}\n" for ticket, queue in ROWS)
LESSONS = len(QUEUES) - 1  # untaught, the student says `general`
API_KEY = "key-of-the-scripted-student"


class TicketStudent(routing.ModelServer):
    def __init__(self) -> None:
        super().__init__(latency=0, api_key=API_KEY)
        self.script = _answer

    def connect(self, api: httpx2.Client) -> None:
        connection = {"base_url": self.url, "model": "scripted", "api_key": API_KEY}
        call(api, "POST", "/connections", json=connection | {"slug": "student"})


def _answer(messages: routing.Messages) -> str:
    system, ticket = messages[0]["content"], messages[-1]["content"]
    queue = next((queue for topic, queue in QUEUES.items() if topic in ticket), "general")
    return queue if f"Answer {queue}" in system else "general"


def upload(api: httpx2.Client) -> None:
    call(api, "POST", "/datasets", data={"slug": "tickets"}, files={"file": ("tickets.csv", CSV)})


def start_job(api: httpx2.Client, slug: str) -> int:
    """A verified evolve of a new playbook, with `builtin` as its teacher."""
    call(api, "POST", "/playbooks", json={"slug": slug, "name": slug})
    program = {"instruction": f"Route it for {slug}.", "student": "student", "teacher": "builtin"}
    call(api, "PUT", f"/playbooks/{slug}/program", json=program)
    job = {"kind": "verified_evolve", "dataset": "tickets", "options": {"concurrency": 4}}
    return int(call(api, "POST", f"/playbooks/{slug}/jobs", json=job)["id"])
