"""The registry of job kinds. A new kind is a module here, a template, and a line in `KINDS`."""

from collections.abc import Collection, Iterable

from playbooks.domain.errors import Invalid
from playbooks.jobs.kinds import (
    check,
    check_judge,
    evaluate,
    evolve,
    learn_from_runs,
    tidy,
    update,
    verified_evolve,
    verify,
)
from playbooks.jobs.kinds.base import JobKind
from playbooks.models import Job, Operation

KINDS: list[JobKind] = [
    verified_evolve.VerifiedEvolveKind(),
    evolve.EvolveKind(),
    tidy.TidyKind(),
    evaluate.EvaluateKind(),
    verify.VerifyKind(),
    check.FileCheckKind(),
    update.UpdateKind(),
    learn_from_runs.LearnFromRunsKind(),
    check_judge.CheckJudgeKind(),
]
DEFAULT_KIND = KINDS[0].name


def job_kind(name: str, among: Iterable[JobKind] = KINDS) -> JobKind:
    by_name = {kind.name: kind for kind in among}
    if name not in by_name:
        raise Invalid(f"There is no job kind “{name}”. Choose from: {', '.join(by_name)}.")
    return by_name[name]


def startable_kind(name: str) -> JobKind:
    """Return the kind, if a person or a program may start a job of it by name."""
    return job_kind(name, [kind for kind in KINDS if not kind.is_traffic])


def traffic_kinds() -> list[str]:
    return [kind.name for kind in KINDS if kind.is_traffic]


def file_kinds() -> list[str]:
    return [kind.name for kind in KINDS if kind.needs_file]


def evolving_kinds() -> list[str]:
    return [kind.name for kind in KINDS if kind.evolves]


def inputs_shown_for(op_ids: Collection[int]) -> set[str]:
    """Return the keys of the inputs that these ops' authors and editors saw: they prove nothing."""
    exposed = Operation.objects.filter(pk__in=op_ids).values_list("exposed", flat=True)
    shown = {key for keys in exposed for key in keys}
    for source in Job.objects.filter(proposal__operations__in=op_ids).distinct():
        shown |= job_kind(source.kind).inputs_shown(source)
    return shown
