from typing import Literal

from pydantic import Field

from dashboard.mcp import suggestions
from dashboard.mcp.calls import Answer, Caller, McpTool, Path, TaskType
from playbooks.domain.errors import Invalid
from playbooks.domain.ranking import MIN_RELEVANCE
from playbooks.domain.roles import Ability
from playbooks.serving import index
from playbooks.serving.context import WAITS_FOR, context_for
from playbooks.serving.selectors import served_bullets

FOUND, LISTED = 5, 100  # without a limit


class PlaybookTool(McpTool):
    """Look through the team's playbooks, or propose a change to one.

    - add (content, section): propose a bullet.
    - delete (bullet_id): propose removing a bullet.
    - list: the playbooks and their sizes; with a task_type, its bullets too.
    - search (query): the best bullets by meaning.
    - stats: how useful the bullets have proved.
    - index: how many bullets can be searched. It is never needed, as changes index themselves.
    """

    tool = "playbook"

    action: Literal["add", "list", "search", "delete", "stats", "index"]
    task_type: TaskType = ""
    path: Path = ""
    content: str = Field("", description="One rule: what to do, and when.")
    section: str = ""
    bullet_id: str = ""
    query: str = Field("", max_length=100_000)
    limit: int | None = Field(None, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)

    def answer(self, caller: Caller) -> Answer:
        return {
            "add": self._add,
            "list": self._list,
            "search": self._search,
            "delete": self._delete,
            "stats": self._stats,
            "index": self._index,
        }[self.action](caller)

    def _given(self, name: str) -> str:
        if not (value := str(getattr(self, name))).strip():
            raise Invalid(f"The action {self.action} needs {name}.")
        return value

    def _add(self, caller: Caller) -> Answer:
        content, section = self._given("content"), self.section.strip() or "general_strategies"
        return suggestions.add(caller, caller.playbook(self.task_type), section, content)

    def _delete(self, caller: Caller) -> Answer:
        caller.actor.require(Ability.PROPOSE)
        return suggestions.delete(caller, caller.playbook(self.task_type), self._given("bullet_id"))

    def _list(self, caller: Caller) -> Answer:
        revisions = caller.resolve(self.task_type)
        sizes = {one.playbook.slug: served_bullets.versions(one).count() for one in revisions}
        answer: Answer = {"playbooks": sizes, "total": sum(sizes.values()), "path": self.path}
        if self.task_type:
            answer["bullets"] = [
                {"id": b.id, "content": b.content, "section": b.section, "utility": b.utility}
                for b in served_bullets.page(revisions[0], self.offset, self.limit or LISTED)
            ]
        return answer

    def _search(self, caller: Caller) -> Answer:
        limit, query = self.limit or FOUND, self._given("query")
        context = context_for(caller.resolve(self.task_type), query, k=limit, max_tokens=2**31)
        # A pinned bullet is served whatever the query, but is no match for that.
        matches = [item for item in context.bullets if item.relevance >= MIN_RELEVANCE][:limit]
        return {
            "query": query,
            "task_type": self.task_type or None,
            "count": len(matches),
            "results": [
                {
                    "id": item.bullet.id,
                    "task_type": item.playbook,
                    "content": item.bullet.content,
                    "section": item.bullet.section,
                    "score": round(item.score, 3),
                    "relevance": round(item.relevance, 3),
                    "utility": round(item.utility, 3),
                }
                for item in matches
            ],
            "unindexed": context.unindexed,
        }

    def _stats(self, caller: Caller) -> Answer:
        each = [served_bullets.utilities(one) for one in caller.resolve(self.task_type)]
        count = sum(one.bullets for one in each)
        return {
            "task_type": self.task_type or None,
            "total_bullets": count,
            "avg_utility": round(sum(one.total for one in each) / count, 3) if count else 0,
            "high_utility": sum(one.high for one in each),
            "low_utility": sum(one.low for one in each),
        }

    def _index(self, caller: Caller) -> Answer:
        revisions = caller.resolve(self.task_type)
        snapshots = [
            index.at_revision(one.playbook, one.revision, waits_for=WAITS_FOR) for one in revisions
        ]
        unindexed = sum(snapshot.unindexed for snapshot in snapshots)
        return {
            "status": "indexing" if unindexed else "indexed",
            "indexed": sum(len(snapshot.rows) for snapshot in snapshots) - unindexed,
            "unindexed": unindexed,
        }
