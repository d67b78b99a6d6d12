"""How a verified evolve ended, in words, and what to do if it kept nothing."""

from playbooks.domain.evidence import Score
from playbooks.domain.jobs import Outcome, Stop
from playbooks.domain.text import counted
from playbooks.engine.verified_evolve.strategy import Learned

_WHY = {
    Stop.NO_FAILURES: " It ended early because no train example fails any more.",
    Stop.NO_CLUSTERS: " It ended early because every cluster of failures had been tried.",
    Stop.MAX_PROPOSALS: " That is as many as it may propose.",
}


def summary(learned: Learned, train: Score) -> str:
    tried, kept = len(learned.trials), len(learned.proposal.candidates)
    if not tried:
        if learned.stop is Stop.BUDGET:
            return "The budget ran out before any proposal could be checked."
        if learned.stop is not Stop.NO_FAILURES:
            return "The teacher read the failures, and proposed nothing."
        if train.points < train.count:
            return "No train example scores below the failure threshold: there is nothing to learn."
        return "The playbook already gets every train example right: there is nothing to learn."
    proposals = counted(tried, "proposal")
    why = _WHY.get(learned.stop, "")
    if learned.stop is Stop.BUDGET:
        why = f" The budget stopped it after {proposals}."
    elif learned.stop is Stop.MAX_PROPOSALS and not learned.rounds:
        why = ""
    return f"Kept {kept or 'none'} of {proposals}.{why}"


def advice(learned: Learned, train: Score, doubts: int) -> str:
    """Return the likeliest way to get something from the next job."""
    if learned.stop is Stop.BUDGET:
        return "Raise the budget, or leave it empty: the form shows the most that a job can spend."
    if learned.stop is Stop.NO_FAILURES and not learned.trials:
        if train.points < train.count:
            return "Raise the threshold in the program, to learn from partly right answers."
        return "Add examples that your app gets wrong, and run it again."
    if doubts:
        return f"Check the {counted(doubts, 'label')} that the teacher doubts, and run it again."
    if learned.trials and all(trial.outcome is Outcome.DROPPED for trial in learned.trials):
        return "None of the teacher's changes could be tried. Read why, or use a stronger teacher."
    return (
        "Evaluate the playbook and read a few failures. If their answers are in fact right, change "
        "the metric. If the inputs lack what decides the answer, add it. Otherwise add more "
        "examples of each failure, or choose a stronger teacher."
    )
