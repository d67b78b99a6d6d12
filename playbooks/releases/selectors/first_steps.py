"""How far a team has come from no playbook to a connected app."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from playbooks.domain.jobs import JobStatus
from playbooks.domain.roles import Actor
from playbooks.models import Feedback, Job, Operation, OpStatus, Playbook, Run


@dataclass(frozen=True)
class FirstSteps:
    playbook: Playbook | None  # that the next step is about: an evolved one, or else the newest
    has_evolved: bool = False
    has_reviewed: bool = False

    @property
    def done(self) -> dict[str, bool]:
        return {
            "evolve": self.has_evolved,
            "review": self.has_reviewed,
            "connect": False,  # or there would be no steps left to show
        }

    @property
    def count(self) -> int:
        return sum(self.done.values())

    @property
    def next(self) -> str:
        return next(step for step, is_done in self.done.items() if not is_done)


def first_steps(actor: Actor, evolving_kinds: Collection[str]) -> FirstSteps | None:
    """Return the team's progress, or None once an app has reported. The demo does not count."""
    own = Playbook.objects.filter(team_id=actor.team_id, has_sample_votes=False)
    if any(reports.objects.filter(playbook__in=own).exists() for reports in (Run, Feedback)):
        return None
    evolves = Job.objects.filter(
        playbook=OuterRef("pk"),
        kind__in=evolving_kinds,
        status=JobStatus.SUCCEEDED,
    )
    ranked = own.annotate(is_evolved=Exists(evolves)).order_by("is_evolved", "pk")
    playbook = ranked.filter(archived_at=None).defer("extras").last()
    has_evolved = playbook is not None and playbook.is_evolved
    ops = Operation.objects.filter(proposal__playbook__in=own, proposal__job__isnull=False)
    return FirstSteps(
        playbook=playbook,
        has_evolved=has_evolved,
        has_reviewed=ops.exclude(status=OpStatus.PENDING).exists(),
    )
