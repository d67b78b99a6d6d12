"""The verdict on a proposal as a whole, from examples that its author never saw."""

from collections.abc import Collection, Sequence

from playbooks.domain.evidence import Assumptions, ProposalEvidence, Verdict
from playbooks.domain.statistics import SIGNIFICANCE, sign_test
from playbooks.engine.comparison import PairedComparison
from playbooks.engine.draws import Sampler
from playbooks.engine.gate import cases_of, moves_in, unseen_counts
from playbooks.engine.results import change, score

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
    """Scores come from each example's first draw, and the counts from the moves that held.

    Validation chose among `looks` versions, so the p-value is multiplied by that.
    """
    first = [draws[0] for one in comparisons for draws in one.draws.values()]
    first = [pair for pair in first if pair[0].example.input_key not in exposed]
    before, after = [was for was, _ in first], [now for _, now in first]
    if (moved := change(before, after)) is None:
        return None
    moves = moves_in((pair for one in comparisons for pair in one.pairs.values()), exposed)
    moves = [move for move in moves if not move.is_exposed]
    fixed, broke = unseen_counts(moves)
    p_value, verdict = min(sign_test(fixed, broke) * looks, 1), Verdict.WEAK
    if p_value <= SIGNIFICANCE and moved.mean > 0:
        verdict = Verdict.VERIFIED
    elif sign_test(broke, fixed) <= SIGNIFICANCE:
        verdict = Verdict.REJECTED
    return ProposalEvidence(
        verdict=verdict,
        fixed=fixed,
        broke=broke,
        p_value=p_value,
        change=moved,
        before=score(before),
        after=score(after),
        cases=cases_of(moves),
        folds=folds,
        assumed=assumed,
    )
