"""What either way of growing a playbook comes to."""

from dataclasses import dataclass, field

from playbooks.domain.jobs import Round, Stop, Trial
from playbooks.engine.draws import Results
from playbooks.engine.verified_evolve.proposal import DraftProposal


@dataclass
class Learned:
    proposal: DraftProposal  # the ops that were kept
    stop: Stop = Stop.FINISHED
    trials: list[Trial] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    train: Results | None = None  # under the proposal, if that has been run as it stands
    looks: int = 1  # the versions among which validation chose
    best_validation: float | None = None  # of any step that was kept
