"""Reflecting and curating run after run, and the ops that it all comes to."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from playbooks.domain.bullets import Source
from playbooks.domain.errors import Invalid
from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.job_options import Interaction, JobInput, JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop, Trial
from playbooks.domain.learning import NEEDS_A_TEACHER
from playbooks.domain.ops import Op, OpType
from playbooks.domain.text import counted
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.curation import Curator, RefusedOp, cited
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.reflection import reflect
from playbooks.engine.replies import UnusableReply
from playbooks.engine.teacher import PlaybookSnapshot, Teacher

DROPS_LISTED = 200


class Learner:
    """Reflects and curates into a draft. Tags are kept apart, so that rankings do not shift."""

    def __init__(
        self, snapshot: PlaybookSnapshot, teacher: Teacher, options: JobOptions, section: str = ""
    ) -> None:
        self.draft = Draft.of(snapshot)
        self.refused: Counter[RefusedOp] = Counter()
        self._tags: Counter[tuple[str, str]] = Counter()
        self._teacher = teacher
        self.curator = Curator(
            teacher, options.max_section_size, section, options.allow_dynamic_sections
        )
        self._rounds = options.max_reflector_rounds

    def learn(self, run: Interaction, *, failed: bool) -> None:
        try:
            reflection = reflect(self._teacher, self.draft, run, rounds=self._rounds)
        except UnusableReply as error:
            self.refused[RefusedOp(f"The reflector's reply was unusable. {error}")] += 1
            return
        tags = {}
        for tag in reflection.bullet_tags:
            with suppress(Invalid):
                if (key := cited(self.draft, tag.id).id) in run.bullet_ids:
                    tags[key] = tag.tag.strip().lower()
        if failed or reflection.has_insight:
            curated = self.curator.curate(self.draft, run, reflection, self._tags)
            self.draft = curated.draft
            self.refused.update(replace(one, is_repairable=False) for one in curated.refused)
            for vote in curated.votes:  # one run is one vote, whoever casts it
                tags[vote.op.seen[0].id] = "helpful" if vote.op.type is OpType.BOOST else "harmful"
        self._tags.update(tags.items())

    def proposal(self) -> list[Proposed]:
        """The net change so far, and a vote for each untouched bullet whose tags lean one way."""
        changes = self.draft.net_change()
        touched = {bullet.id for proposed in changes for bullet in proposed.op.seen}
        for bullet in self.draft.snapshot.content.bullets:
            helpful, harmful = self._tags[bullet.id, "helpful"], self._tags[bullet.id, "harmful"]
            if helpful != harmful and bullet.id not in touched:
                kind = OpType.BOOST if helpful > harmful else OpType.DEMOTE
                reason = f"Tagged helpful in {counted(helpful, 'run')}, and harmful in {harmful}."
                changes.append(Proposed(Op(kind, (bullet,), source=Source.REFLECTOR), reason))
        return changes

    @property
    def dropped_note(self) -> str:
        """A sentence to end a summary with, if anything was dropped."""
        count = self.refused.total()
        return f" Dropped {count:,} of the teacher's changes and replies." if count else ""

    def trials(self, proposal: Sequence[Proposed], outcome: Outcome, reason: str) -> list[Trial]:
        """Return a trial for each of the proposal's ops, then the dropped, commonest first."""
        evidence = Evidence(verdict=Verdict.UNVERIFIED, assumed=self.draft.snapshot.assumed)
        trials = [
            trial_of(number, proposed, outcome, reason, evidence)
            for number, proposed in enumerate(proposal, 1)
        ]
        for one, times in self.refused.most_common(DROPS_LISTED):
            trials.append(
                Trial(
                    number=len(trials) + 1,
                    outcome=Outcome.DROPPED,
                    reason=one.reason,
                    type=one.type,
                    content=one.content,
                    times=times,
                )
            )
        return trials


def trial_of(
    number: int, proposed: Proposed, outcome: Outcome, reason: str, evidence: Evidence
) -> Trial:
    op = proposed.op
    return Trial(
        number=number,
        outcome=outcome,
        reason=reason,
        type=op.type,
        bullet_ids=tuple(bullet.id for bullet in op.seen),
        section=op.section or op.seen[0].section,
        content=op.content or op.seen[0].content,
        weakness=proposed.reason,
        caution=proposed.caution,
        evidence=evidence,
    )


def update(
    snapshot: PlaybookSnapshot,
    job_input: JobInput,
    teacher: Teacher,
    progress: ProgressReporter,
    options: JobOptions,
) -> JobOutput:
    """Run one reflection and curation, from one interaction and with no metric."""
    assert job_input.interaction is not None
    if teacher.is_builtin and not job_input.interaction.expected:
        raise Invalid(NEEDS_A_TEACHER)
    learner, stop = Learner(snapshot, teacher, options, job_input.section), Stop.FINISHED
    progress.begin("Reflecting")
    run = job_input.interaction
    if not run.bullet_ids:  # the app did not say, so any of them may have been served
        run = run.model_copy(update={"bullet_ids": tuple(learner.draft.bullets)})
    try:
        learner.learn(run, failed=bool(run.signals))
    except BudgetSpent:
        stop = Stop.BUDGET
    proposal = learner.proposal()
    trials = learner.trials(proposal, Outcome.KEPT, "Learned from one interaction.")
    progress.begin("Done")
    dropped = learner.refused.total()
    count = counted(len(proposal), "change")
    summary = f"Proposed {count}." if proposal else "Nothing was proposed."
    if dropped:
        summary += learner.dropped_note
    elif not proposal and stop is Stop.FINISHED:
        summary = "The teacher found nothing to change."
    if stop is Stop.BUDGET:
        summary += " The budget stopped it."
    tried = len(proposal) + dropped
    result = JobResult(proposals_tried=tried, kept=len(proposal), stop=stop, summary=summary)
    return JobOutput(result, tuple(trials))
