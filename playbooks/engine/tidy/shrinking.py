"""The playbook as it shrinks: each step is checked on train and validation, on top of the last."""

from collections.abc import Collection, Sequence

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import Outcome, Trial
from playbooks.domain.text import counted, listed
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.gate import Gate, Thresholds
from playbooks.engine.learner import trial_of
from playbooks.engine.results import Result
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.tidy.ablation import Ablation

BLAMED_AT_ONCE = 16  # examples


class EnoughOps(Exception):
    """The proposal is as long as it may be."""


class Shrinking:
    def __init__(
        self, draft: Draft, results: list[Result], rollouts: Rollouts, options: JobOptions
    ) -> None:
        self.draft, self.results = draft, results
        self.kept: dict[int, Proposed] = {}  # by the number of its trial
        self.tried = 0
        self.trials: list[Trial] = []
        self._start, self._rollouts, self._options = results, rollouts, options

    @property
    def ablation(self) -> Ablation:
        return Ablation(self._rollouts, self.draft.content, self.results)

    def as_one(self, change: Sequence[Proposed], seen: Collection[int]) -> bool:
        """The gate alone decides. `seen` drew suspicion on the bullets, so they prove nothing."""
        if len(self._fitting(change)) < len(change):
            raise EnoughOps
        shown = {self.results[place].example.input_key for place in seen}
        candidate, evidence, results = self._check(change, shown)
        if evidence.verdict is Verdict.REJECTED:
            self._record(change, Outcome.REFUSED, evidence)
        else:
            self._adopt(change, candidate, evidence, results)
        return evidence.verdict is not Verdict.REJECTED

    def together(self, group: Sequence[Proposed]) -> None:
        """Ops that should change nothing share one check. One that breaks an example drops out.

        That is stricter than the gate, which would let one op's gain pay for another's loss.
        """
        asked, group = len(group), self._fitting(group) if group else []
        is_cut = len(group) < asked
        while group:
            candidate, evidence, results = self._check(group, ())
            if culprits := self._culprits(group, candidate, results):
                for index, places in culprits.items():
                    self._refuse(group[index], places)
                group = [one for index, one in enumerate(group) if index not in culprits]
                continue
            if evidence.verdict is not Verdict.REJECTED:
                self._adopt(group, candidate, evidence, results)
            elif len(group) == 1:
                self._record(group, Outcome.REFUSED, evidence)
            else:  # by scattered losses that no one op explains
                self.together(group[: len(group) // 2])
                self.together(group[len(group) // 2 :])
            break
        if is_cut:
            raise EnoughOps

    def _fitting(self, group: Sequence[Proposed]) -> list[Proposed]:
        if (room := self._options.max_proposals - len(self.kept)) <= 0:
            raise EnoughOps
        return list(group[:room])

    def _check(
        self, group: Sequence[Proposed], shown: Collection[str]
    ) -> tuple[Draft, Evidence, list[Result]]:
        candidate = self.draft.after(*group)
        gate = Gate(self._start, self.results, shown, Thresholds.for_shrinking(self._options))
        step = f"Checking {counted(len(group), 'op')} on top of {len(self.kept):,}"
        stop_early = self._options.stop_early and len(group) == 1  # blame needs every result
        return candidate, *gate.check(
            self._rollouts, candidate.content, step=step, stop_early=stop_early
        )

    def _culprits(
        self, group: Sequence[Proposed], candidate: Draft, results: Sequence[Result]
    ) -> dict[int, list[int]]:
        worse = {n: now for n, now in enumerate(results) if now.mean < self.results[n].mean}
        lost = self.ablation.steady(candidate.content, worse).broken
        return self.ablation.blame(
            group,
            {place: worse[place] for place in lost[:BLAMED_AT_ONCE]},
            lambda some: self.draft.after(*some).content,
            "Tracing a loss to its op",
        )

    def _refuse(self, proposed: Proposed, broken: Sequence[int]) -> None:
        lines = listed([self.results[place].example.line for place in broken])
        refusal = f"On top of the ops before it, it breaks the examples on these lines: {lines}."
        self._record(
            [proposed], Outcome.REFUSED, Evidence(verdict=Verdict.REJECTED, refusal=refusal)
        )

    def _adopt(
        self, group: Sequence[Proposed], candidate: Draft, evidence: Evidence, results: list[Result]
    ) -> None:
        self.kept |= self._record(group, Outcome.KEPT, evidence)
        self.draft, self.results = candidate, results

    def _record(
        self, group: Sequence[Proposed], outcome: Outcome, evidence: Evidence
    ) -> dict[int, Proposed]:
        numbered = dict(enumerate(group, self.tried + 1))
        self.tried += len(group)
        on_top = {"earlier": tuple(self.kept), "alongside": tuple(numbered) * (len(group) > 1)}
        assumed = self.draft.snapshot.assumed.model_copy(update=on_top)
        for number, proposed in numbered.items():
            verdict = evidence.verdict
            if outcome is Outcome.KEPT and proposed.caution:
                verdict = Verdict.UNVERIFIED  # examples that it is not about prove nothing
            elif outcome is Outcome.KEPT and len(group) > 1:
                verdict = Verdict.WEAK  # a group's gain is no one op's
            own = evidence.model_copy(update={"assumed": assumed, "verdict": verdict})
            trial = trial_of(number, proposed, outcome, evidence.refusal, own)
            self.trials.append(trial)
            self._rollouts.progress.observer.tried(trial)
        return numbered
