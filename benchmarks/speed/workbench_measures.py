"""What `workbench` times. Django must be set up first."""

import statistics
from dataclasses import dataclass

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.speed import workbench_data as data
from benchmarks.support.harness import milliseconds
from playbooks.accounts import members, teams
from playbooks.content import imports
from playbooks.content.playbooks import playbook_create
from playbooks.content.selectors.content import live_bullet
from playbooks.domain.roles import Actor, Role
from playbooks.models import Playbook
from playbooks.review import bullet_edits
from playbooks.serving import vectors

SMALL, LARGE, VOTES_EACH, OPS = 100, 10_000, 100, 200
PAGE_MS, IMPORT_SECONDS, EDIT_RATIO = 200, 10, 1.5
REPEATS = 9
P = "/playbooks/main"
PAGES = (
    *("/", "/inbox/", "/ops/{op}/", "/audit/", "/search/?q=refund+abroad"),
    *(
        "/search/?q=money+back&by=meaning",
        f"{P}/",
        f"{P}/bullets/",
        f"{P}/bullets/?page=last",
        f"{P}/bullets/?section=section+7",
    ),
    *(
        f"{P}/bullets/?q=refund+abroad",
        f"{P}/bullets/?q=money+back&by=meaning",
        f"{P}/bullets/?show=flagged",
    ),
    *(
        f"{P}/bullets/?show=harmful&sort=worst",
        f"{P}/bullets/?tag=tag+3",
        f"{P}/sections/",
        f"{P}/bullet/s-9/",
    ),
    *(f"{P}/edit/s-9/", f"{P}/text/?section=section+7", f"{P}/trends/"),
    *(f"{P}/trends/?section=section+7", f"{P}/trends/bullets/", f"{P}/trends/size/"),
    *(f"{P}/prompt/", f"{P}/revisions/", f"{P}/revisions/compare/", f"{P}/revisions/compare/?to=1"),
    *(f"{P}/history/", f"{P}/review/", f"{P}/jobs/", f"{P}/files/", f"{P}/program/"),
    f"{P}/settings/",
)


@dataclass
class PageBench:
    actor: Actor
    playbook: Playbook
    client: Client
    op: int
    import_seconds: float

    def get(self, page: str) -> None:
        url = f"/t/{self.playbook.team.slug}{page.format(op=self.op)}"
        if (status := self.client.get(url).status_code) != 200:
            raise SystemExit(f"{url} answered {status}")

    def queries(self, page: str) -> int:
        self.get(page)
        with CaptureQueriesContext(connection) as captured:
            self.get(page)
        return len(captured)

    def edit(self, number: int) -> None:
        bullet = live_bullet(self.playbook, f"s-{number}")
        bullet_edits.bullet_edit(
            actor=self.actor,
            playbook=self.playbook,
            bullet_id=bullet.id,
            version=bullet.version,
            content=data.lesson(2 * 10**6 + number),
        )


def _set_up(size: int) -> PageBench:
    operator = Actor.operator(teams.team_create(slug=f"size-{size}").pk)
    admin = members.member_create(
        actor=operator, username=f"admin-{size}", role=Role.ADMIN, password="only a benchmark"
    )
    playbook = playbook_create(actor=operator, slug="main", name="Main")
    draft = imports.import_draft(
        actor=operator, playbook=playbook, name="main.json", data=data.ax_snapshot(size)
    )
    seconds = milliseconds(lambda: imports.import_submit(actor=operator, staged=draft)) / 1000
    first_edit = milliseconds(PageBench(operator, playbook, Client(), 0, 0).edit, 0)
    print(f"The first edit after importing {size:,} bullets: {first_edit:.0f} ms")
    data.cast_votes(playbook, VOTES_EACH)
    op = data.propose(operator, playbook, OPS)
    client = Client()
    client.force_login(admin.user)
    return PageBench(operator, playbook, client, op, seconds)


def measure() -> list[str]:
    """Print the figures, and return the targets that were missed."""
    small, large = _set_up(SMALL), _set_up(LARGE)
    print(f"Importing {LARGE:,} bullets: {large.import_seconds:.1f} s")
    missed = ["import"] if large.import_seconds >= IMPORT_SECONDS else []
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, long before a million votes

    edits = [(milliseconds(small.edit, n), milliseconds(large.edit, n)) for n in range(60, 100)]
    few, many = map(statistics.median, zip(*edits, strict=True))
    print(f"One edit: {few:.1f} ms at {SMALL}, {many:.1f} ms at {LARGE:,}: {many / few:.2f} times")
    missed += ["edit"] if many / few > EDIT_RATIO else []

    list(vectors.embedding_steps(small.playbook.pk))
    embedding = milliseconds(list, vectors.embedding_steps(large.playbook.pk))
    print(f"Embedding, a worker's part: {embedding / 1000:.0f} s")
    print(f"{'page':50} median ms  slowest  queries at {SMALL} and {LARGE:,}")
    for page in PAGES:
        queries = small.queries(page), large.queries(page)
        times = [milliseconds(large.get, page) for _ in range(REPEATS)]
        median = statistics.median(times)
        print(f"{page:50} {median:9.0f} {max(times):8.0f} {queries[0]:8} {queries[1]:3}")
        missed += [page] if median >= PAGE_MS or queries[1] > queries[0] else []
    connection.close()
    return missed
