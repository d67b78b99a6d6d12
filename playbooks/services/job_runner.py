"""Running a job: loading what the engine needs, and recording how it ended."""

import logging
from contextlib import ExitStack

from django.conf import settings
from django.db import InterfaceError, OperationalError

from playbooks.adapters.builtin import BuiltinStudent, BuiltinTeacher
from playbooks.adapters.embeddings import embedder
from playbooks.adapters.openai_chat import Chat
from playbooks.adapters.openai_student import ChatStudent
from playbooks.adapters.openai_teacher import ChatTeacher
from playbooks.domain.errors import DeskError, ModelUnavailable
from playbooks.domain.evidence import Assumptions
from playbooks.domain.jobs import JobResult
from playbooks.domain.programs import ModelChoice
from playbooks.engine.contracts import Student, Teacher
from playbooks.engine.meter import Meter
from playbooks.engine.metrics import METRICS
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.serving import Prompter
from playbooks.engine.verified_evolve import Subject, VerifiedEvolve
from playbooks.models import Connection, Job
from playbooks.selectors import datasets
from playbooks.selectors.content import content_at
from playbooks.selectors.operations import rejections
from playbooks.services.connections import endpoint
from playbooks.services.job_claims import Claim, ClaimLost

logger = logging.getLogger(__name__)


def job_run(job_id: int) -> None:
    """Safe to call any number of times: only a call that claims the job does anything."""
    if (claim := Claim.take(job_id)) is None:
        return
    try:
        with claim.kept_alive(), ExitStack() as chats:
            claim.succeed(_evolve(claim, chats))
    except ClaimLost:
        logger.info("Job %s was cancelled or taken over.", job_id)
    except DeskError as error:
        claim.fail(str(error))
    except (OperationalError, InterfaceError):
        logger.exception("Job %s lost the database. The sweeper will queue it again.", job_id)
    except Exception as error:
        logger.exception("Job %s crashed.", job_id)
        claim.fail(f"The worker hit a fault ({type(error).__name__}). Its log has the details.")


def _evolve(claim: Claim, chats: ExitStack) -> JobResult:
    job = claim.job
    setup, options = job.setup, job.options
    student: Student = BuiltinStudent(embedder())
    teacher: Teacher = BuiltinTeacher(embedder())
    if not setup.student.is_builtin:
        student = ChatStudent(chats.enter_context(_chat(job, setup.student)), options.seed)
    if not setup.teacher.is_builtin:
        teacher = ChatTeacher(chats.enter_context(_chat(job, setup.teacher)), options.seed)
    labels = tuple(job.dataset.labels)
    rollouts = Rollouts(
        student=student,
        prompter=Prompter(setup.instruction, labels, setup.serving, embedder(), job.created_at),
        metric=METRICS[setup.metric],
        store=claim,
        # An earlier attempt's calls were paid for, so they count against the budget too.
        meter=Meter(claim, options.max_calls, job.usage.student_calls, job.usage.teacher_calls),
        runs=options.runs_per_task,
        concurrency=options.concurrency,
    )
    examples = [row.as_value() for row in datasets.examples(job.dataset)]
    return VerifiedEvolve(_subject(job), examples, rollouts, teacher, options).run()


def _subject(job: Job) -> Subject:
    playbook, setup = job.playbook, job.setup
    return Subject(
        slug=playbook.slug,
        content=content_at(playbook, job.revision),
        used_ids=set(playbook.bullets.values_list("key", flat=True)),
        lengths=playbook.lengths,
        rejections=rejections(playbook),
        assumed=Assumptions(
            revision=job.revision,
            student=str(setup.student),
            setup=setup.scoring_digest,
            builtin=setup.student.is_builtin,
        ),
    )


def _chat(job: Job, choice: ModelChoice) -> Chat:
    connection = Connection.objects.get(team_id=job.playbook.team_id, slug=choice.slug)
    if connection.choice != choice:
        raise ModelUnavailable(
            f"Connection {choice.slug} was changed after this job was queued. Start a new job."
        )
    return Chat(endpoint(connection), retries=settings.MODEL_RETRIES)
