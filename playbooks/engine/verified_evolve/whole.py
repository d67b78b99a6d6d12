"""The verdict on a proposal as a whole, from examples that its author never saw."""

from collections.abc import Collection, Sequence

from playbooks.domain.evidence import Assumptions, ProposalEvidence, Verdict
from playbooks.domain.statistics import SIGNIFICANCE, sign_test
from playbooks.engine.comparison import PairedComparison
from playbooks.engine.draws import Sampler
from playbooks.engine.gate import UnseenResults
from playbooks.engine.results import change

FEW_MOVES = 40  # up to so many, noise could decide the verdict, and each is drawn again
STEP = "Scoring the result on examples that the teacher never saw"


def settle(sampler: Sampler, comparisons: Sequence[PairedComparison]) -> None:
    """Draw the moves of these comparisons again, if they are few."""
    if sum(len(comparison.pairs) for comparison in comparisons) <= FEW_MOVES:
        sampler.confirm(comparisons, STEP)


def grade(
    comparisons: Sequence[PairedComparison],
    exposed: Collection[str],
    *,
    looks: int,
    folds: int,
    assumed: Assumptions,
) -> ProposalEvidence | None:
    """Return the proposal's evidence, or None if its author saw every example.

    Validation chose among `looks` versions, so the p-value is multiplied by that.
    """
    unseen = UnseenResults(comparisons, exposed)
    if (moved := change(unseen.before, unseen.after)) is None:
        return None
    fixed, broke = unseen.fixed, unseen.broke
    p_value, verdict = min(sign_test(fixed, broke) * looks, 1), Verdict.WEAK
    if p_value <= SIGNIFICANCE and moved.mean > 0:
        verdict = Verdict.VERIFIED
    elif sign_test(broke, fixed) <= SIGNIFICANCE:
        verdict = Verdict.REJECTED
    return ProposalEvidence(
        verdict=verdict,
        p_value=p_value,
        change=moved,
        folds=folds,
        assumed=assumed,
        **unseen.fields(),
    )
