from django.utils import timezone
from pydantic import Field

from dashboard.mcp import suggestions
from dashboard.mcp.calls import Answer, Caller, McpTool, Path, TaskType, Texts
from playbooks.domain.errors import DeskError
from playbooks.domain.job_options import Interaction
from playbooks.domain.learning import Prompted
from playbooks.domain.runs import LONGEST_COMMENT, LONGEST_NAME
from playbooks.traffic.agents import TaskVotes, task_vote
from playbooks.traffic.feedback import MOST_IDS
from playbooks.traffic.updates import update_start


class CompleteTask(McpTool):
    """Report how a task ended. The bullets that you applied get their votes at once.

    A summary or a failure reason starts a reflection. Its lessons, and a new insight, become
    proposals for the team to review.
    """

    tool = "complete_task"

    success: bool
    bullets_applied: Texts = Field(max_length=MOST_IDS, description="Ids from auto_context.")
    task_summary: str = Field("", description="What the task was, and what you did.")
    failure_reason: str = Field("", max_length=LONGEST_COMMENT)
    new_insight: str = Field("", description="One rule for next time: what to do, and when.")
    path: Path = ""
    task_type: TaskType = ""
    key: str = Field("", max_length=LONGEST_NAME, description="Votes count once for each key.")

    def answer(self, caller: Caller) -> Answer:
        """Vote, then reflect. A later refusal fails nothing, or a retry would vote again."""
        votes = task_vote(
            actor=caller.actor,
            playbooks=caller.playbooks(self.task_type),
            bullet_ids=self.bullets_applied,
            helped=self.success,
            comment=self.failure_reason,
            key=self.key,
        )
        marked = "helpful" if self.success else "harmful"
        answer: Answer = {
            "status": "completed",
            "success": self.success,
            "feedback_recorded": [
                {"bullet_id": tally.bullet_id, "task_type": playbook.slug, "marked": marked}
                for playbook, tally in votes.tallies
            ],
            "bullets_updated": len(votes.tallies),
            "unknown": votes.unknown,
            "system_time": timezone.now().isoformat(),
        }
        if votes.ambiguous:
            message = "Several playbooks have these ids. Send just them again, with a task_type."
            answer |= {"ambiguous": votes.ambiguous, "message": message}
        slug = next((playbook.slug for playbook in votes.cited), self.task_type)
        if self.task_summary.strip() or self.failure_reason.strip():
            answer |= self._reflection(caller, slug, votes)
        if self.new_insight.strip():
            answer |= self._insight(caller, slug)
        return answer

    def _reflection(self, caller: Caller, slug: str, votes: TaskVotes) -> Answer:
        ending = "The task succeeded." if self.success else "The task failed."
        try:
            playbook = caller.playbook(slug)
            interaction = Interaction(
                input=self.task_summary.strip() or self.failure_reason,
                score=self.success,
                feedback=f"{ending} {self.failure_reason}".strip(),
                bullet_ids=tuple(votes.cited.get(playbook, ())),
            )
            job = update_start(
                actor=caller.actor,
                playbook=playbook,
                interaction=interaction,
                key=self.key,
                prompted_by=Prompted.TASK,
            ).job
        except DeskError as error:
            return {"reflection_error": str(error)}
        if job.error:
            return {"reflection_error": job.error}
        return {
            "reflection": {"job": job.pk, "status": job.status, "task_type": playbook.slug},
            "curation": {"message": "Whatever the reflection finds becomes a proposal."},
        }

    def _insight(self, caller: Caller, slug: str) -> Answer:
        section = "learned_strategies" if self.success else "failure_modes"
        try:
            added = suggestions.add(caller, caller.playbook(slug), section, self.new_insight)
        except DeskError as error:
            return {"new_bullet_added": False, "rejection_reason": str(error)}
        details = {
            "bullet_id": added.get("bullet", {}).get("id"),
            "rejection_reason": added.get("reason"),
            "similar_bullet_exists": added.get("existing_bullet_id"),
        }
        return {"new_bullet_added": added["status"] == "added", "new_insight": added} | {
            name: value for name, value in details.items() if value
        }
