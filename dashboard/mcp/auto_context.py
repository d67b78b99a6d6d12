from django.utils import timezone
from pydantic import Field

from dashboard.mcp.calls import Answer, Caller, McpTool, Path, TaskType, Texts
from playbooks.domain.ranking import MIN_RELEVANCE
from playbooks.serving.context import context_for

INSTRUCTIONS = (
    "Follow these bullets where they apply. When the task ends, call complete_task with the ids "
    "of those that you applied."
)


class AutoContext(McpTool):
    """Get the team's lessons for a task. Call it before you start, and when the task changes."""

    tool = "auto_context"
    only_reads = True

    message: str = Field(min_length=1, max_length=100_000, description="The task, as it was put.")
    path: Path = ""
    prior_context: str = Field("", description="What came before, if the message is a follow-up.")
    working_files: Texts = Field([], description="The files that the task is about.")
    code_snippet: str = ""
    task_type: TaskType = ""
    limit: int | None = Field(None, ge=1, le=1000, description="How many bullets, at most.")
    max_tokens: int | None = Field(None, ge=1)

    def answer(self, caller: Caller) -> Answer:
        revisions = caller.resolve(self.task_type)
        around = " ".join([self.prior_context, *self.working_files, self.code_snippet]).strip()
        # The message alone comes first, since a long context would drown it.
        for query in dict.fromkeys([self.message, f"{self.message} {around[:100_000]}".strip()]):
            context = context_for(revisions, query, k=self.limit, max_tokens=self.max_tokens)
            if any(item.relevance >= MIN_RELEVANCE for item in context.bullets):
                break
        slugs = list(dict.fromkeys(item.playbook for item in context.bullets))
        return {
            "bullets": [
                {
                    "id": item.bullet.id,
                    "task_type": item.playbook,
                    "content": item.bullet.content,
                    "relevance_score": round(item.relevance, 3),
                    "utility_score": round(item.utility, 3),
                    "recency_score": round(item.recency, 3),
                    "final_score": round(item.score, 3),
                    "is_primary": item.playbook == slugs[0],
                }
                for item in context.bullets
            ],
            "bullet_ids": [item.bullet.id for item in context.bullets],
            "text": context.text,
            "revisions": {resolved.playbook.slug: resolved.revision for resolved in revisions},
            "unindexed": context.unindexed,
            "detected_context": {
                "primary_task": slugs[0] if slugs else None,
                "secondary_tasks": slugs[1:],
                "confidence": round(max((b.relevance for b in context.bullets), default=0), 3),
                "matched_keywords": [],
                "detected_language": None,
                "detected_frameworks": [],
            },
            "instructions": INSTRUCTIONS,
            "system_time": timezone.now().isoformat(),
            # Features of Delia's own, present so that code which reads them keeps working.
            "profiles": [],
            "other_available_profiles": [],
            "recommended_tools": [],
            "delia_workflow": {},
        }
