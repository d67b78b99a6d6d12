"""What a verified evolve in rounds returns for JSON answers, written out by hand."""

from playbooks.domain.evidence import (
    Evidence,
    FieldScore,
    ProposalEvidence,
    Score,
    ScoreChange,
    Scores,
    Verdict,
)
from playbooks.domain.jobs import DoubtedLabel, JobOutput, JobResult, Outcome, Round, Stop, Trial


def _score(items, quantities):
    fields = (
        FieldScore(name="item", points=items, count=40),
        FieldScore(name="qty", points=quantities, count=40),
    )
    return Score(points=(items + quantities) / 2, count=40, fields=fields, wholly_right=quantities)


def _trial(number, content):
    return Trial(
        number=number,
        outcome=Outcome.KEPT,
        reason="Without this, 12 examples go wrong.",
        section="rules",
        content=content,
        evidence=Evidence(verdict=Verdict.WEAK, left_out=True),
    )


_BEFORE, _AFTER = (
    Scores(train=score, validation=score, test=score) for score in (_score(30, 10), _score(40, 36))
)
_CHANGE = ScoreChange(mean=0.45, low=0.3, high=0.6, count=40)
ROUNDS_OUTPUT = JobOutput(
    JobResult(
        before=_BEFORE,
        after=_AFTER,
        change=_CHANGE,
        rounds=(Round(number=1, ops=2, scores=_AFTER), Round(number=2, ops=3, kept=False)),
        doubted_labels=(DoubtedLabel(line=3, input="a pair", expected="3", reason="It is 2."),),
        proposals_tried=2,
        kept=2,
        stop=Stop.NO_GAIN,
        summary="Kept 2 of 2 changes.",
    ),
    (_trial(1, "Count a dozen as 12 in qty."), _trial(2, "Count a pair as 2 in qty.")),
    ProposalEvidence(
        verdict=Verdict.VERIFIED,
        fixed=26,
        broke=0,
        p_value=0.0001,
        change=_CHANGE,
        before=_BEFORE.test,
        after=_AFTER.test,
    ),
)
