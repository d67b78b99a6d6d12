"""What an experiment shows, in plain words."""

from playbooks.domain.experiments import SMALLEST_GAP, ExperimentVerdict
from playbooks.models import Experiment


def headline(experiment: Experiment) -> str:
    result, name = experiment.result, f"Revision {experiment.revision}"
    if result.verdict is not ExperimentVerdict.UNDECIDED:
        return f"{name} is {result.verdict}"
    if result.change and max(-result.change.low, result.change.high) < SMALLEST_GAP:
        return f"{name} does about as well"
    return "Too early to tell" if experiment.is_running else "No difference was shown"


def finding(experiment: Experiment) -> str:
    """The size of the difference, with its interval."""
    result = experiment.result
    if (change := result.change) is None:
        return "Each side needs a scored run before they can be compared."
    new, old = f"Revision {experiment.revision}", f"revision {experiment.baseline}"
    way = "higher" if change.mean >= 0 else "lower"
    scores = f"{new} scores {_points(change.mean)} {way} than {old}."
    if result.verdict is ExperimentVerdict.UNDECIDED:
        return (
            f"{scores} That may be chance: the truth could be anywhere from "
            f"{_points(change.low)} lower to {_points(change.high)} higher."
        )
    least, most = sorted((abs(change.low), abs(change.high)))
    return f"{scores} That is beyond chance: the true gap is {_size(least)} to {_points(most)}."


def outlook(experiment: Experiment) -> str:
    """What a running experiment that has no verdict still needs."""
    result = experiment.result
    if not experiment.is_running or result.verdict is not ExperimentVerdict.UNDECIDED:
        return ""
    if not 0 < experiment.share < 1:
        return "At this share one side gets no traffic, so no verdict can come."
    if (runs := result.runs_needed) is None:
        return ""
    return f"To show a gap of {_points(result.gap)}, it needs about {runs:,} more runs."


def _points(share: float) -> str:
    return f"{_size(share)} point{'' if _size(share) == '1' else 's'}"


def _size(share: float) -> str:
    size = abs(100 * share)
    return f"{size:.0f}" if size >= 10 else f"{size:.1f}".removesuffix(".0")
