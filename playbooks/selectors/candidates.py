"""The playbook that a job would leave, if all that it kept were accepted."""

from playbooks.domain.bullets import Content
from playbooks.domain.errors import Conflict
from playbooks.domain.jobs import JobStatus, Outcome
from playbooks.domain.roles import Actor
from playbooks.engine.draft import Draft
from playbooks.engine.teacher import PlaybookSnapshot
from playbooks.models import Job
from playbooks.selectors.content import content_at
from playbooks.selectors.operations import operations


def candidate(actor: Actor, job: Job) -> Content:
    """New bullets have the ids that accepting them gives, whether or not that has happened."""
    if job.status != JobStatus.SUCCEEDED:
        raise Conflict(f"Job {job.pk} has no candidate: its status is {job.status}.")
    kept = [row.number for row in job.trials.all() if row.record.outcome is Outcome.KEPT]
    ops = list(operations(actor).filter(proposal__job=job, position__in=kept))
    made = {op.made.key for op in ops if op.made}
    used = set(job.playbook.bullets.values_list("key", flat=True)) - made
    snapshot = PlaybookSnapshot(job.playbook.slug, content_at(job.playbook, job.revision), used)
    return Draft.of(snapshot).after_ops(op.as_value() for op in ops).content
