"""The playbook as it shrinks: each step is checked on train and validation, on top of the last."""

from collections.abc import Collection, Sequence

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Outcome, Trial
from playbooks.domain.text import counted, listed
from playbooks.engine.attribution import attribute
from playbooks.engine.comparison import Moves, changes_in
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.draws import Results
from playbooks.engine.gate import Thresholds
from playbooks.engine.learner import trial_of
from playbooks.engine.measuring import GateResult, Measurer
from playbooks.engine.tidy.ablation import Ablation

BLAMED_AT_ONCE = 16  # examples


class EnoughOps(Exception):
    """The proposal is as long as it may be."""


class Shrinking:
    def __init__(
        self, draft: Draft, results: Results, measurer: Measurer, options: JobOptions
    ) -> None:
        self.draft, self.results = draft, results
        self.kept: dict[int, Proposed] = {}  # by the number of its trial
        self._trials: list[tuple[Trial, bool]] = []  # and whether its check was its alone
        self._measurer, self._options = measurer, options

    @property
    def trials(self) -> tuple[Trial, ...]:
        """The trials, graded among all of the job's checks. A shared check verifies no op."""
        return tuple(
            trial.model_copy(update={"evidence": self._measurer.graded(trial.evidence)})
            if is_alone and trial.evidence
            else trial
            for trial, is_alone in self._trials
        )

    @property
    def ablation(self) -> Ablation:
        return Ablation(self._measurer.sampler, self.draft.content, self.results)

    def check_as_one(self, change: Sequence[Proposed], seen: Collection[int]) -> bool:
        """Gate these ops as one change, and say if it was kept. The `seen` places prove nothing."""
        if len(self._fitting(change)) < len(change):
            raise EnoughOps
        shown = {self.results[place].example.input_key for place in seen}
        candidate, check = self._check(change, shown)
        if check.passed:
            self._adopt(change, candidate, check)
        else:
            self._record(change, Outcome.REFUSED, check.evidence)
        return check.passed

    def check_group(self, group: Sequence[Proposed]) -> None:
        """Check ops that should change nothing at once, and refuse each that breaks an example.

        That is stricter than the gate, which would let one op's gain pay for another's loss.
        """
        asked, group = len(group), self._fitting(group) if group else []
        is_cut = len(group) < asked
        while group:
            candidate, check = self._check(group, ())
            if harmful := self._harmful(group, candidate, check.results):
                for index, places in harmful.items():
                    self._refuse(group[index], places)
                group = [one for index, one in enumerate(group) if index not in harmful]
                continue
            if check.passed:
                self._adopt(group, candidate, check)
            elif len(group) == 1:
                self._record(group, Outcome.REFUSED, check.evidence)
            else:  # by scattered losses that no one op explains
                self.check_group(group[: len(group) // 2])
                self.check_group(group[len(group) // 2 :])
            break
        if is_cut:
            raise EnoughOps

    def _fitting(self, group: Sequence[Proposed]) -> list[Proposed]:
        if (room := self._options.max_proposals - len(self.kept)) <= 0:
            raise EnoughOps
        return list(group[:room])

    def _check(self, group: Sequence[Proposed], shown: Collection[str]) -> tuple[Draft, GateResult]:
        candidate, measurer = self.draft.after(*group), self._measurer
        gate = measurer.gate(self.results, Thresholds.for_shrinking(self._options), shown)
        step = f"Checking {counted(len(group), 'change')} on top of {len(self.kept):,}"
        stop_early = self._options.stop_early and len(group) == 1  # tracing needs every result
        return candidate, measurer.check(
            gate, self.draft.content, candidate.content, step=step, stop_early=stop_early
        )

    def _harmful(
        self, group: Sequence[Proposed], candidate: Draft, results: Results
    ) -> dict[int, list[int]]:
        """By their index in the group: the ops that break examples, with those examples."""
        worse = {p: now for p, now in results.items() if now.mean < self.results[p].mean}
        lost = self.ablation.repeated(candidate.content, worse).broken
        found = attribute(
            self._measurer.sampler,
            lambda count: self.draft.after(*group[:count]).content,
            len(group),
            {place: (self.results[place], worse[place]) for place in lost[:BLAMED_AT_ONCE]},
            step="Tracing a loss to its change",
        )
        broken = {index: Moves(changes_in(pairs)).broken for index, pairs in found.items()}
        return {index: places for index, places in broken.items() if places}

    def _refuse(self, proposed: Proposed, broken: Sequence[int]) -> None:
        lines = listed([self.results[place].example.line for place in broken])
        refusal = f"On top of earlier changes, it breaks the examples on these lines: {lines}."
        self._record(
            [proposed], Outcome.REFUSED, Evidence(verdict=Verdict.REJECTED, refusal=refusal)
        )

    def _adopt(self, group: Sequence[Proposed], candidate: Draft, check: GateResult) -> None:
        self.kept |= self._record(group, Outcome.KEPT, check.evidence)
        self.draft, self.results = candidate, self._measurer.adopt(check)

    def _record(
        self, group: Sequence[Proposed], outcome: Outcome, evidence: Evidence
    ) -> dict[int, Proposed]:
        numbered = dict(enumerate(group, len(self._trials) + 1))
        alongside = tuple(numbered) if len(group) > 1 else ()
        on_top = {"earlier": tuple(self.kept), "alongside": alongside}
        assumed = self.draft.snapshot.assumed.model_copy(update=on_top)
        for number, proposed in numbered.items():
            verdict = evidence.verdict
            if outcome is Outcome.KEPT and proposed.caution:
                verdict = Verdict.UNVERIFIED  # examples that it is not about prove nothing
            own = evidence.model_copy(update={"assumed": assumed, "verdict": verdict})
            trial = trial_of(number, proposed, outcome, evidence.refusal, own)
            self._trials.append((trial, not alongside))
            self._measurer.rollouts.progress.observer.tried(trial)
        return numbered
