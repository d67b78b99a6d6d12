"""Verify: measuring ops that are in review already."""

from collections.abc import Collection, Mapping, Sequence

from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop
from playbooks.domain.ops import Op, OpType
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.gate import Gate, Thresholds, why_kept
from playbooks.engine.learner import trial_of
from playbooks.engine.results import scores
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.teacher import PlaybookSnapshot


def verify(
    snapshot: PlaybookSnapshot,
    ops: Mapping[int, Op],
    shown: Collection[str],
    examples: Sequence[Example],
    rollouts: Rollouts,
    options: JobOptions,
    earlier: Sequence[Evidence] = (),
) -> JobOutput:
    """Put the ops through the gate as one change. `shown` is what their author had seen."""
    gated = [example for example in examples if example.split is not Split.TEST]
    start = Draft.of(snapshot)
    draft = start.after_ops(ops.values())
    rollouts.progress.enter(0, 2)
    before = rollouts.baseline(start.content, gated, step="Scoring the playbook without the change")
    thresholds = Thresholds.for_shrinking(options)
    if any(op.type in (OpType.ADD, OpType.UPDATE) for op in ops.values()):
        thresholds = Thresholds.of(options, sum(e.split is Split.TRAIN for e in gated))
    rollouts.progress.enter(1, 2)
    evidence, after = Gate(before, before, shown, thresholds).check(
        rollouts, draft.content, step="Scoring it with the change", stop_early=False
    )
    assumed = snapshot.assumed.model_copy(update={"together": tuple(ops) * (len(ops) > 1)})
    evidence = evidence.model_copy(update={"assumed": assumed})
    passed = evidence.verdict is not Verdict.REJECTED
    reason = why_kept(evidence) if passed else f"It failed the gate. {evidence.refusal}"
    outcome = Outcome.KEPT if passed else Outcome.REFUSED
    trials = [
        trial_of(n, Proposed(op), outcome, "", evidence) for n, op in enumerate(ops.values(), 1)
    ]
    rollouts.progress.begin("Done")
    result = JobResult(
        before=scores(before),
        after=scores(after),
        tokens=(start.tokens, draft.tokens),
        best_score=scores(after if passed else before).validation.mean,
        proposals_tried=len(ops),
        kept=len(ops) * passed,
        stop=Stop.FINISHED,
        summary=reason,
    )
    return JobOutput(result, tuple(trials))
