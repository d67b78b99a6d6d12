"""The tabs of a team and of a playbook, and the pages under each."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from django.urls import reverse

from playbooks.domain.roles import Ability, Actor


@dataclass(frozen=True)
class Page:
    title: str
    route: str
    also: tuple[str, ...] = ()  # other routes that count as this page; `op*` is a pattern
    needs: Ability = Ability.READ

    def covers(self, route: str) -> bool:
        return any(fnmatchcase(route, name) for name in (self.route, *self.also))


@dataclass(frozen=True)
class Link:
    title: str
    url: str
    is_current: bool


@dataclass(frozen=True)
class Menu:
    tabs: list[Link]
    pages: list[Link]  # of the current tab; none if it has only one


Tabs = dict[str, Sequence[Page]]

TEAM: Tabs = {
    "Home": [Page("Home", "home", needs=Ability.ENTER)],
    "Inbox": [Page("Inbox", "inbox")],
    "Datasets": [Page("Datasets", "datasets", ("dataset*", "example*", "upload"))],
    "Team": [
        Page("Members", "team", ("member-change",)),
        Page("Connections", "connections", ("connection", "connection-*")),
        Page("API tokens", "tokens", needs=Ability.ADMINISTER),
        Page("Webhooks", "webhooks", ("webhook*",), needs=Ability.ADMINISTER),
        Page("Audit", "audit"),
        Page("Erase", "erase", needs=Ability.ADMINISTER),
    ],
}

PLAYBOOK: Tabs = {
    "Overview": [Page("Overview", "playbook")],
    "Bullets": [
        Page("List", "bullets", ("bullet*", "outline", "sections")),
        Page("Instruction", "prompt-instruction"),
        Page("Prompt", "prompt"),
        Page("For a task", "prompt-task"),
        Page("Import and export", "files"),
    ],
    "Review": [Page("Review", "proposals", ("review*", "op", "op-*"))],
    "Improve": [
        Page("Jobs", "jobs", ("job*", "tidy*")),
        Page("Examples", "playbook-datasets"),
        Page("Program", "program"),
        Page("Try it", "program-try", needs=Ability.EDIT),
    ],
    "Traffic": [
        Page("Runs", "runs", ("run", "run-*", "runs-*")),
        Page("Labeling", "labeling", ("labeling-*",), needs=Ability.LABEL),
        Page("Judge", "judge"),
        Page("Learning", "learning", ("learning*",)),
        Page("Trends", "trends", ("trends*",)),
        Page("Connect", "connect"),
    ],
    "Releases": [
        Page("Revisions", "revisions", ("compare", "label-delete")),
        Page("Experiments", "experiments", ("experiment", "experiment-*")),
        Page("Audit", "history"),
    ],
}


def menu(tabs: Tabs, actor: Actor, route: str, *args: str) -> Menu:
    """The links that the actor may follow from `route`. A tab leads to its first such page."""

    def link(title: str, pages: Sequence[Page]) -> Link:
        is_current = any(page.covers(route) for page in pages)
        return Link(title, reverse(pages[0].route, args=args), is_current)

    top, below = [], []
    for title, pages in tabs.items():
        if allowed := [page for page in pages if actor.can(page.needs)]:
            top.append(link(title, allowed))
            if top[-1].is_current and len(allowed) > 1:
                below = [link(page.title, [page]) for page in allowed]
    return Menu(top, below)
