"""Evidence as a job would store it, for tests of what is done with it."""

from playbooks.domain.evidence import ProposalEvidence, Score, Verdict
from playbooks.domain.statistics import paired_change, sign_test


def whole_evidence(*, right=60, fixed=55, broke=1, of=123, **fields) -> ProposalEvidence:
    measured = {
        "verdict": Verdict.VERIFIED,
        "fixed": fixed,
        "broke": broke,
        "p_value": sign_test(fixed, broke),
        "change": paired_change([1] * fixed + [-1] * broke + [0] * (of - fixed - broke)),
        "before": Score(points=right, count=of),
        "after": Score(points=right + fixed - broke, count=of),
    }
    return ProposalEvidence(**measured | fields)
