"""Running a job: loading what the engine needs, and recording how it ended."""

import logging

from django.db import InterfaceError, OperationalError, transaction

from playbooks.db import insert_many
from playbooks.domain.errors import DeskError
from playbooks.domain.jobs import JobOutput, JobResult, Stop
from playbooks.engine.budget import BUDGET_TOO_SMALL, Budget, BudgetSpent
from playbooks.engine.calls import Calls
from playbooks.engine.progress import ProgressReporter
from playbooks.jobs.claims import Claim, ClaimLost
from playbooks.jobs.kinds import job_kind
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.throttle import SharedThrottle
from playbooks.programs.model_factory import ModelFactory

logger = logging.getLogger(__name__)


def job_run(job_id: int) -> None:
    """Claim the job and run it to its end. Does nothing unless it is queued, so it can repeat."""
    if (claim := Claim.take(job_id)) is None:
        return
    try:
        with claim.kept_alive():
            _finish(claim)
    except ClaimLost:
        logger.info("Job %s was cancelled or taken over.", job_id)
    except DeskError as error:
        claim.fail(str(error))
    except (OperationalError, InterfaceError):
        logger.exception("Job %s lost the database. The sweeper will queue it again.", job_id)
    except Exception as error:
        logger.exception("Job %s crashed.", job_id)
        claim.fail(f"The worker hit a fault ({type(error).__name__}). Its log has the details.")


def _finish(claim: Claim) -> None:
    kind, context = job_kind(claim.job.kind), _context(claim)
    with context.factory:
        try:
            output = kind.run(context)
        except BudgetSpent:
            context.calls.progress.begin("Done")
            advice = "Start it again with a larger budget."
            output = JobOutput(JobResult(stop=Stop.BUDGET, summary=BUDGET_TOO_SMALL, advice=advice))
        except DeskError:
            context.calls.progress.report()
            raise
    with transaction.atomic():
        claim.succeed(output)
        for table, rows in context.findings.items():
            insert_many(table, rows)


def _context(claim: Claim) -> RunContext:
    job, options = claim.job, claim.job.options
    scope = f"{job.pk}:{job.created_at.isoformat()}"
    factory = ModelFactory(
        job.playbook.team_id, job.config, job.dataset, scope=scope, seed=options.seed
    )
    budget = Budget(options.max_calls, options.max_tokens, options.max_cost)
    claim.log.restore(budget)
    throttle = SharedThrottle(job, factory.connection_ids)
    calls = Calls(claim.log, ProgressReporter(claim, budget), options.concurrency, throttle)
    return RunContext(job, factory, calls)
