"""The playbook as a job sees it, which is the same at each of its attempts."""

from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from playbooks.content.selectors.content import content_at
from playbooks.domain.bullets import Content
from playbooks.domain.evidence import Assumptions
from playbooks.engine.teacher import PlaybookSnapshot, Rejection
from playbooks.models import BulletVersion, Job, JobSnapshot
from playbooks.models.content import valid_at
from playbooks.review.selectors.operations import rejections


class _FirstState(BaseModel):
    """What can change under a job, as its first attempt found it: votes, ids and rejections."""

    counts: dict[str, tuple[int, int, datetime]]
    used_ids: frozenset[str]
    rejections: tuple[Rejection, ...]


def snapshot_of(job: Job, revision: int | None = None, *, store: bool = True) -> PlaybookSnapshot:
    playbook, config = job.playbook, job.config
    state = _first_state(job, store)
    content = content_at(playbook, job.revision if revision is None else revision)
    if revision in (None, job.revision):
        content = replace(content, instruction=config.instruction)  # which its evidence names
    return PlaybookSnapshot(
        slug=playbook.slug,
        content=_counted(content, state),
        used_ids=state.used_ids,
        lengths=playbook.lengths,
        rejections=state.rejections,
        assumed=Assumptions(
            revision=job.revision,
            student=str(config.student),
            setup=config.scoring_digest,
            builtin=config.student.is_builtin,
            dataset=job.dataset.slug if job.dataset else "",
            job=job.pk,
        ),
    )


def _first_state(job: Job, store: bool) -> _FirstState:
    if stored := JobSnapshot.objects.filter(job=job).first():
        return _FirstState.model_validate(stored.data)
    rows = job.playbook.bullets.values_list("key", "helpful", "harmful", "touched_at")
    versions = BulletVersion.objects.filter(valid_at(job.revision), playbook=job.playbook)
    reworded = dict(versions.values_list("bullet__key", "reworded_at"))
    counts = {key: (up, down, max(at, reworded.get(key) or at)) for key, up, down, at in rows}
    # A bullet that an op under verification has already made gets its own id back.
    made = job.playbook.bullets.filter(made_by__in=job.options.ops).values_list("key", flat=True)
    state = _FirstState(
        counts=counts,
        used_ids=frozenset(counts).difference(made),
        rejections=rejections(job.playbook),
    )
    if store:
        JobSnapshot.objects.get_or_create(job=job, defaults={"data": state.model_dump(mode="json")})
    return state


def _counted(content: Content, state: _FirstState) -> Content:
    bullets = []
    for bullet in content.bullets:
        helpful, harmful, at = state.counts[bullet.id]
        bullets.append(replace(bullet, helpful=helpful, harmful=harmful, touched_at=at))
    return replace(content, bullets=tuple(bullets))
