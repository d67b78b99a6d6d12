"""For a small dataset: scoring each example by a draft whose teacher never saw it."""

from playbooks.domain.job_options import JobOptions
from playbooks.engine import plans
from playbooks.engine.comparison import PairedComparison
from playbooks.engine.draft import Draft
from playbooks.engine.draws import Results
from playbooks.engine.measuring import Measurer
from playbooks.engine.verified_evolve.drafting import Drafter
from playbooks.engine.verified_evolve.proposal import DraftProposal
from playbooks.engine.verified_evolve.trying import RoundTrial

FEWEST_SUSPECTS = 2  # examples that a fold's draft must spoil, before its ops are looked into


def cross_validation(
    start: Draft, baseline: Results, measurer: Measurer, drafter: Drafter, options: JobOptions
) -> list[PairedComparison]:
    """Return for each fold an undrawn comparison of the playbook with the other folds' draft.

    Nothing that is known of a fold's own examples may reach its draft, so `drafter` must be new.
    """
    comparisons = []
    for number, held_out in enumerate(_folds(measurer), 1):
        name = f"fold {number} of {plans.FOLDS}"
        measurer.rollouts.progress.begin(f"Asking the teacher to draft without {name}")
        drafter.screen.doubts.clear()
        rest = {place: baseline[place] for place in measurer.gated if place not in held_out}
        empty, most = DraftProposal.of(start), options.max_proposals
        screened = drafter.many(empty, rest, rest, most_each=most, most=most)
        proposal = screened.proposal
        if screened.candidates:
            doubted, step = drafter.screen.doubts, f"Trying the draft for {name}"
            trial = RoundTrial(
                measurer, empty, rest, screened.candidates, doubted=doubted, step=step
            )
            if trial.run_all() >= FEWEST_SUSPECTS:
                call_limit = measurer.sampler.left / plans.FOLDS / 2
                trial.keep_what_helps(call_limit)
                trial.run_all()
                trial.roll_back_harm(call_limit)
                proposal = trial.proposal
        comparisons.append(PairedComparison(start.content, proposal.content, held_out))
    return comparisons


def _folds(measurer: Measurer) -> list[list[int]]:
    """Split the places into folds. Each answer is spread over them, and equal inputs share one."""
    examples = measurer.examples
    order = sorted(measurer.shuffled(measurer.gated), key=lambda place: examples[place].expected)
    keys = dict.fromkeys(examples[place].input_key for place in order)
    fold_of = {key: turn % plans.FOLDS for turn, key in enumerate(keys)}
    folds = ([p for p in order if fold_of[examples[p].input_key] == n] for n in range(plans.FOLDS))
    return list(filter(None, folds))
