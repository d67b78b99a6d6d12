"""Tidy without a dataset: from votes and a teacher's reading, and so for a person to judge."""

from playbooks.domain.effects import is_voted_down
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop
from playbooks.engine.contracts import Embedder
from playbooks.engine.draft import Draft
from playbooks.engine.learner import trial_of
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.tidy.candidates import (
    TidyInput,
    best_voted_first,
    merge_of,
    removal,
    twin_groups,
)
from playbooks.engine.tidy.ending import summary
from playbooks.engine.tidy.twins import TwinCheck

BY_VOTES = "Proposed from votes alone: no example was run."
BY_LIKENESS = "No example was run. Check that the kept words say all that the rest do."


def tidy_by_votes(
    tidy_input: TidyInput, embedder: Embedder, twins: TwinCheck, progress: ProgressReporter
) -> JobOutput:
    progress.begin("Reading the votes and comparing the bullets")
    bullets, vote_reasons = tidy_input.open_bullets, tidy_input.vote_reasons()
    try:
        sound = best_voted_first([bullet for bullet in bullets if not is_voted_down(bullet)])
        groups, remark = twin_groups(sound, embedder), ""
    except ModelUnavailable as error:
        groups, remark = [], f" Twins were not looked for. {error}"
    groups = twins.confirmed(groups)
    merged = {bullet.id for group in groups for bullet in group}
    proposal = [
        *(
            removal(bullet, vote_reasons[bullet.id], BY_VOTES)
            for bullet in bullets
            if bullet.id in vote_reasons and bullet.id not in merged
        ),
        *(merge_of(group, BY_LIKENESS) for group in groups),
    ]
    stop = Stop.MAX_PROPOSALS if len(proposal) > tidy_input.options.max_proposals else Stop.FINISHED
    proposal = proposal[: tidy_input.options.max_proposals]
    evidence = Evidence(verdict=Verdict.UNVERIFIED, assumed=tidy_input.snapshot.assumed)
    trials = [trial_of(n, one, Outcome.KEPT, "", evidence) for n, one in enumerate(proposal, 1)]
    progress.begin("Done")
    start = Draft.of(tidy_input.snapshot)
    tokens = start.tokens, start.after(*proposal).tokens
    result = JobResult(
        tokens=tokens,
        proposals_tried=len(proposal),
        kept=len(proposal),
        stop=stop,
        summary=f"{summary(proposal, tokens, stop)} No example was run.{remark}{twins.remark}",
        alike=twins.listed,
    )
    return JobOutput(result, tuple(trials))
