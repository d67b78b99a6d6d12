"""Running a job: loading what the engine needs, and recording how it ended."""

import logging

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Model

from playbooks.adapters.embeddings import embedder
from playbooks.domain.errors import DeskError
from playbooks.domain.estimates import most_calls
from playbooks.domain.examples import Example
from playbooks.domain.job_options import JobKind
from playbooks.domain.jobs import JobOutput, JobResult, Stop
from playbooks.engine.budget import BUDGET_TOO_SMALL, Budget, BudgetSpent
from playbooks.engine.calls import Calls
from playbooks.engine.draft import Draft
from playbooks.engine.evaluate import Side, evaluate
from playbooks.engine.evolve import Evolve
from playbooks.engine.learner import update
from playbooks.engine.metrics import check_gradable
from playbooks.engine.progress import ProgressReporter
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.tidy.by_votes import tidy_by_votes
from playbooks.engine.tidy.candidates import TidyInput
from playbooks.engine.tidy.job import Tidy
from playbooks.engine.verified_evolve import VerifiedEvolve
from playbooks.engine.verify import verify
from playbooks.models import BulletWorth, Marks
from playbooks.selectors import datasets, jobs
from playbooks.services.common import insert_many
from playbooks.services.running.job_claims import Claim, ClaimLost
from playbooks.services.running.job_findings import Row, marks_rows, worth_rows
from playbooks.services.running.job_snapshots import snapshot_of
from playbooks.services.running.throttle import SharedThrottle
from playbooks.services.setups.model_factory import ModelFactory

logger = logging.getLogger(__name__)


def job_run(job_id: int) -> None:
    """Safe to call any number of times: only a call that claims the job does anything."""
    if (claim := Claim.take(job_id)) is None:
        return
    try:
        with claim.kept_alive():
            _Work(claim).finish()
    except ClaimLost:
        logger.info("Job %s was cancelled or taken over.", job_id)
    except DeskError as error:
        claim.fail(str(error))
    except (OperationalError, InterfaceError):
        logger.exception("Job %s lost the database. The sweeper will queue it again.", job_id)
    except Exception as error:
        logger.exception("Job %s crashed.", job_id)
        claim.fail(f"The worker hit a fault ({type(error).__name__}). Its log has the details.")


class _Work:
    def __init__(self, claim: Claim) -> None:
        self._claim, job = claim, claim.job
        self._job, self._options, self._kind = job, job.options, JobKind(job.kind)
        options = self._options
        scope = f"{job.pk}:{job.created_at.isoformat()}"
        self._factory = ModelFactory(
            job.playbook.team_id, job.setup, job.dataset, scope=scope, seed=options.seed
        )
        budget = Budget(options.max_calls, options.max_tokens, options.max_cost)
        claim.log.restore(budget)
        throttle = SharedThrottle(job, self._factory.connection_ids)
        self._calls = Calls(
            claim.log, ProgressReporter(claim, budget), options.concurrency, throttle
        )
        self._findings: dict[type[Model], list[Row]] = {}

    def finish(self) -> None:
        with self._factory:
            try:
                output = self._output()
            except BudgetSpent:
                self._calls.progress.begin("Done")
                output = JobOutput(
                    JobResult(kind=self._kind, stop=Stop.BUDGET, summary=BUDGET_TOO_SMALL)
                )
            except DeskError:
                self._calls.progress.report()
                raise
        with transaction.atomic():
            self._claim.succeed(output)
            for table, rows in self._findings.items():
                insert_many(table, rows)

    def _output(self) -> JobOutput:
        job, options, factory, calls = self._job, self._options, self._factory, self._calls
        snapshot = snapshot_of(job)
        if self._kind is JobKind.UPDATE:
            return update(snapshot, job.assignment, factory.teacher(calls), calls.progress, options)
        brief = TidyInput(snapshot, job.assignment.spared, job.created_at, options)
        if job.dataset is None:
            return tidy_by_votes(brief, embedder(), calls.progress)
        examples = self._examples()
        listed = list(examples.values())
        rollouts = factory.rollouts(calls, job.created_at, runs=options.runs_per_task)
        if self._kind is JobKind.EVALUATE:
            return self._evaluate(Side(rollouts, snapshot.content), examples)
        if self._kind is JobKind.TIDY:
            return self._tidy(brief, listed, rollouts)
        if self._kind is JobKind.VERIFY:
            ops = dict(sorted(job.assignment.ops.items()))
            return verify(snapshot, ops, jobs.inputs_shown_for(ops), listed, rollouts, options)
        engine = Evolve if self._kind is JobKind.EVOLVE else VerifiedEvolve
        return engine(snapshot, listed, rollouts, factory.teacher(calls), options).run()

    def _examples(self) -> dict[int, Example]:
        assert self._job.dataset is not None
        split = self._options.split if self._kind is JobKind.EVALUATE else None
        every, setup = datasets.example_values(self._job.dataset), self._factory.setup
        examples = {place: one for place, one in every.items() if split in (None, one.split)}
        for example in examples.values():
            check_gradable(setup.metric, setup.metric_options, example)
        return examples

    def _evaluate(self, first: Side, examples: dict[int, Example]) -> JobOutput:
        job, options, sides = self._job, self._options, [first]
        if options.compares:
            assignment = job.assignment
            draft = Draft.of(snapshot_of(job, options.compare_revision))
            rollouts = self._factory.rollouts(
                self._calls, job.created_at, runs=options.runs_per_task, student=assignment.rival
            )
            ops = [op for _, op in sorted(assignment.ops.items())]
            sides.append(Side(rollouts, draft.after_ops(ops).content))
        result, results = evaluate(sides, list(examples.values()))
        labels = first.rollouts.prompter.answers.labels
        self._findings[Marks] = marks_rows(job, list(examples), results, labels)
        return JobOutput(result)

    def _tidy(self, brief: TidyInput, examples: list[Example], rollouts: Rollouts) -> JobOutput:
        job, budget = self._job, self._calls.budget
        assert job.dataset is not None
        bullets, judged = len(brief.snapshot.content.bullets), bool(job.setup.judge)
        own = most_calls(
            self._kind, self._options, job.dataset.splits, judged=judged, bullets=bullets
        )
        budget.max_calls = budget.max_calls or sum(own.values())
        tidy = Tidy(brief, examples, rollouts)
        output = tidy.run()
        self._findings[BulletWorth] = worth_rows(job, tidy.worths)
        return output
