"""Verify: measuring ops that are in review already."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from playbooks.domain.evidence import EarlierCheck, Evidence, Verdict
from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop
from playbooks.domain.ops import Op
from playbooks.engine import plans
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.gate import Thresholds, why_kept
from playbooks.engine.learner import trial_of
from playbooks.engine.measuring import Measurer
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
    """Put the ops through the gate as one change.

    `shown` is what their authors had seen, and `earlier` the evidence that they have now.
    """
    gated = [example for example in examples if example.split is not Split.TEST]
    measurer = Measurer(rollouts, gated, limit=plans.verify_answers(len(gated)))
    measurer.exposed.update(shown)
    start = Draft.of(snapshot)
    draft = start.after_ops(ops.values())
    rollouts.progress.enter(0, 2)
    before = measurer.baseline(start.content, "Scoring the playbook without the change")
    must_gain = any(map(_has_new_words, ops.values()))
    thresholds = Thresholds.of(options) if must_gain else Thresholds.for_shrinking(options)
    record = max(map(_record_of, earlier), key=len, default=())
    # Each check that fell short raises the bar, so that pressing again cannot pass by luck.
    tries = 1 + sum(one.verdict is not Verdict.VERIFIED for one in record)
    thresholds = replace(thresholds, significance=thresholds.significance / tries**2)
    rollouts.progress.enter(1, 2)
    check = measurer.check(
        measurer.gate(before, thresholds),
        start.content,
        draft.content,
        step="Scoring it with the change",
        stop_early=False,
    )
    comparisons = max([tries**2, *(one.comparisons for one in earlier if len(ops) == 1)])
    assumed = snapshot.assumed.model_copy(update={"together": tuple(ops) if len(ops) > 1 else ()})
    evidence = measurer.graded(check.evidence, comparisons).model_copy(
        update={"assumed": assumed, "earlier_checks": record}
    )
    assert evidence.before and evidence.after  # noqa: PT018
    outcome = Outcome.KEPT if check.passed else Outcome.REFUSED
    rollouts.progress.begin("Done")
    result = JobResult(
        before=evidence.before,
        after=evidence.after,
        tokens=(start.tokens, draft.tokens),
        best_score=(evidence.after if check.passed else evidence.before).validation.mean,
        proposals_tried=len(ops),
        kept=len(ops) if check.passed else 0,
        stop=Stop.FINISHED,
        summary=why_kept(evidence) if check.passed else f"It failed the gate. {evidence.refusal}",
    )
    trials = (
        trial_of(n, Proposed(op), outcome, "", evidence) for n, op in enumerate(ops.values(), 1)
    )
    return JobOutput(result, tuple(trials))


def _has_new_words(op: Op) -> bool:
    return op.type.writes_text and all(op.content != bullet.content for bullet in op.seen)


def _record_of(evidence: Evidence) -> tuple[EarlierCheck, ...]:
    """All of an op's checks so far, the latest last."""
    if evidence.after is None:
        return evidence.earlier_checks
    latest = EarlierCheck(
        job=evidence.assumed.job,
        dataset=evidence.assumed.dataset,
        **evidence.model_dump(include={"verdict", "fixed", "broke", "p_value"}),
    )
    return (*evidence.earlier_checks, latest)
