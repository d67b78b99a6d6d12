"""What the two ways of growing a playbook share: in rounds, and one bullet at a time."""

from dataclasses import dataclass, field

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Outcome, Round, Stop, Trial
from playbooks.engine.draft import Draft
from playbooks.engine.draws import Results
from playbooks.engine.gate import Thresholds
from playbooks.engine.measuring import Measurer
from playbooks.engine.verified_evolve.drafting import Drafter
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal

UNCHECKED = "Proposed without a check, because verify is off."


@dataclass
class Learned:
    proposal: DraftProposal  # the ops that were kept
    stop: Stop = Stop.FINISHED
    trials: list[Trial] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    train: Results | None = None  # under the proposal, if that has been run as it stands
    looks: int = 1  # the versions among which validation chose
    best_validation: float | None = None  # of any step that was kept


@dataclass
class Strategy:
    """Grows a proposal from a playbook and its results on train and validation."""

    _start: Draft
    _results: Results
    _measurer: Measurer
    _drafter: Drafter
    _options: JobOptions

    def __post_init__(self) -> None:
        self._proposal, self._assumed = DraftProposal.of(self._start), self._start.snapshot.assumed
        self._progress = self._measurer.rollouts.progress
        self._thresholds = Thresholds.of(self._options)

    def _unverified(self, candidate: Candidate, reason: str = UNCHECKED) -> Trial:
        evidence = Evidence(verdict=Verdict.UNVERIFIED, assumed=self._assumed)
        return candidate.trial(Outcome.KEPT, reason, evidence)
