"""Learning from many bad runs at once: the teacher reads them together, and writes one proposal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from playbooks.domain.calls import Fault
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.examples import Example
from playbooks.domain.job_options import Interaction, JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Outcome, Stop
from playbooks.domain.text import counted
from playbooks.engine import curation, replies
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.curation import MOST_OPS, Curated, Curation
from playbooks.engine.draft import Draft
from playbooks.engine.excerpts import Excerpts, both_ends
from playbooks.engine.learner import Learner
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.replies import DATA_NOTICE, UnusableReply, ask_with_repair, attempt
from playbooks.engine.teacher import FIELD_CHARS, PlaybookSnapshot, Teacher, as_shown

RUNS_CHARS = 80_000  # for all the runs of one request

INSTRUCTIONS = f"""\
You curate a playbook: a list of short lessons that is placed in another model's prompt. Here are \
runs of that model which went badly.

{DATA_NOTICE}
- task: what the other model was told to do.
- playbook: the lessons, with how often each helped and harmed.
- full_sections: these take a new bullet only if you also MERGE or REMOVE in them.
- runs: each with its input and output, and whatever is known of its score from 0 to 1, the \
expected answer, people's feedback, and errors.
- shared_text: if present, what every input holds. It is cut from the runs.
- rejected_by_reviewers: bullets that people turned down, and why. Do not repeat their faults.
- your_last_try: if present, what was refused of your last reply, and why. The rest was applied. \
Send only repaired ops.

Find the causes that several runs share, and make one change for each cause, not one for each run. \
Leave out a run whose cause you cannot tell. A bullet says what to do and when, holds for inputs \
that you have not seen, and keeps within bullet_length, in characters.

Reply with one JSON object and nothing else. Its one key, operations, is a list of up to \
{MOST_OPS} ops, and may be empty. An op is an object with a type, a list of bullet_ids, a \
section's short name, the bullet's content, and your reason in a sentence. The types are:
- ADD: a new bullet. No ids.
- UPDATE: one id, and its whole new content. Prefer it to a REMOVE and an ADD.
- REMOVE: one id of a bullet that caused these failures.
- MERGE: two or more ids that say the same, and the content that replaces them."""


_Answer = Curated | UnusableReply


class BadRuns:
    def __init__(
        self,
        snapshot: PlaybookSnapshot,
        teacher: Teacher,
        progress: ProgressReporter,
        options: JobOptions,
    ) -> None:
        self._teacher, self._progress = teacher, progress
        self._learner = Learner(snapshot, teacher, options)
        self._read = self._parts = 0

    def run(self, runs: Sequence[Interaction]) -> JobOutput:
        stop, learner = Stop.FINISHED, self._learner
        self._progress.begin("Reading the runs", len(runs))
        try:
            self._learn(runs)
        except BudgetSpent:
            stop = Stop.BUDGET
        proposal = learner.proposal()
        self._progress.begin("Done")
        how = f"in {self._parts} parts, to fit its window" if self._parts > 1 else "together"
        what = f"proposed {counted(len(proposal), 'change')}" if proposal else "proposed nothing"
        summary = f"The teacher read {counted(self._read, 'run')} {how}, and {what}."
        summary += learner.dropped_note
        if stop is Stop.BUDGET:
            summary += f" The budget stopped it, of {counted(len(runs), 'run')}."
        tried = len(proposal) + learner.refused.total()
        result = JobResult(proposals_tried=tried, kept=len(proposal), stop=stop, summary=summary)
        reason = f"Learned from {counted(self._read, 'run')}."
        return JobOutput(result, tuple(learner.trials(proposal, Outcome.KEPT, reason)))

    def _learn(self, runs: Sequence[Interaction]) -> None:
        """Ask about all the runs, or about each half if they are too long for the teacher."""
        first, repair = ask_with_repair(
            partial(self._ask, runs, draft=self._learner.draft), _faults
        )
        if not _is_too_long(first):
            self._note_refused(first, repair)
            self._read, self._parts = self._read + len(runs), self._parts + 1
            self._progress.report(self._read)
        elif len(runs) == 1:
            raise ModelUnavailable(
                "One run does not fit the teacher's window. Choose a teacher with a larger one."
            )
        else:
            self._learn(runs[: len(runs) // 2])
            self._learn(runs[len(runs) // 2 :])

    def _note_refused(self, first: _Answer, repair: _Answer | None) -> None:
        """Record the ops that stay refused. Raises ModelUnavailable if no reply was usable."""
        learner = self._learner
        if isinstance(first, UnusableReply):
            if isinstance(repair, UnusableReply):
                raise ModelUnavailable(f"The teacher gave no usable reply. {repair}") from repair
            first = Curated(learner.draft)
        second = repair if isinstance(repair, Curated) else Curated(learner.draft)
        refused = first.still_refused(second, is_repaired=bool(second.applied))
        learner.refused.update(replace(one, is_repairable=False) for one in refused)
        learner.draft = curation.with_cautions(learner.draft, refused)

    def _ask(self, runs: Sequence[Interaction], draft: Draft, **more: Any) -> _Answer:
        curator = self._learner.curator
        together = Interaction(input=" ".join(run.input[-FIELD_CHARS:] for run in runs))
        data = curator.playbook_data(draft, together, Counter()) | _shown(runs) | more
        reply = self._teacher.ask_whole(INSTRUCTIONS, curation.long_format(draft), data)
        if isinstance(parsed := attempt(replies.parse, reply, Curation), UnusableReply):
            return parsed
        curated = curator.screened(draft, parsed.operations, "")
        self._learner.draft = curated.draft
        return curated


def _is_too_long(answer: _Answer) -> bool:
    return isinstance(answer, UnusableReply) and answer.fault is Fault.TOO_LONG


def _faults(answer: _Answer) -> dict[str, Any] | None:
    if isinstance(answer, Curated):
        return answer.repair_request()
    return None if _is_too_long(answer) else {"your_last_try": [{"fault": str(answer)}]}


def _shown(runs: Sequence[Interaction]) -> dict[str, Any]:
    """The runs, each cut to its share of the room. An input keeps what sets it apart."""
    longest = min(RUNS_CHARS // (2 * len(runs)), FIELD_CHARS)
    examples = [Example(0, {"input": run.input}, "") for run in runs]
    excerpts = Excerpts(examples)
    shown = [
        {
            name: both_ends(v, longest) if isinstance(v, str) else v
            for name, v in as_shown(run).items()
        }
        | {"input": excerpts.of(example, longest)}
        for run, example in zip(runs, examples, strict=True)
    ]
    shared = excerpts.shared_text(RUNS_CHARS // 10)
    return {"runs": shown} | ({"shared_text": shared} if shared else {})
