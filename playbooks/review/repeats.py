"""Folding a lesson that is learned again into the op that already waits with it."""

from collections.abc import Sequence

from playbooks.content.selectors.content import duplicate_of
from playbooks.domain.bullets import fingerprint
from playbooks.domain.jobs import Outcome, Trial
from playbooks.domain.learning import Prompted
from playbooks.domain.ops import OpType
from playbooks.domain.text import counted, listed
from playbooks.models import Endorsement, Job, Operation, OpStatus, Playbook, Update

_VOTES = (OpType.BOOST, OpType.DEMOTE)


def waiting_twin(
    playbook: Playbook, kind: OpType, content: str, bullet_ids: Sequence[str]
) -> Operation | None:
    """Return the pending op that makes this very change and is not stale, if there is one."""
    pending = Operation.objects.filter(
        proposal__playbook=playbook, status=OpStatus.PENDING, type=kind
    )
    text_key = fingerprint(content)
    alike = [
        pk
        for pk, *texts in pending.values_list("pk", "content", "edited_content")
        if not kind.writes_text or text_key in map(fingerprint, texts)
    ]
    rows = Operation.objects.filter(pk__in=alike).defer("evidence_data").order_by("pk")
    for op in rows.prefetch_related("targets__version__bullet"):
        seen = [target.version for target in op.targets.all()]
        is_fresh = all(version.valid_to is None for version in seen)
        if is_fresh and {version.bullet.key for version in seen} == set(bullet_ids):
            return op
    return None


def repeats_fold(job: Job, kept: Sequence[Trial]) -> list[Trial]:
    """Return those of an update's trials that are new, and record what became of the others.

    The caller holds the playbook's lock, so of two updates with one lesson, one finds the other's.
    """
    update = Update.objects.filter(job=job).first()
    has_voted = update is not None and update.prompted_by == Prompted.TASK
    news, endorsed, caution = [], [], ""
    for trial in kept:
        assert trial.type is not None
        if has_voted and trial.type in _VOTES:
            _drop(job, trial, "The task's votes were counted when it was reported.")
        elif op := waiting_twin(job.playbook, trial.type, trial.content, trial.bullet_ids):
            Endorsement.objects.create(operation=op, update=update, origin=job.started_by)
            _drop(job, trial, f"It strengthened {op}, which already waits with the same lesson.")
            endorsed.append(op)
            if trial.type.writes_text:
                caution = f"What may replace it waits apart from it, as {op}."
        elif trial.type is OpType.ADD and (key := duplicate_of(job.playbook, trial.content)):
            _drop(job, trial, f"Bullet {key}, which was added meanwhile, already says this.")
        else:
            news.append(trial)
    if len(news) < len(kept):
        _summarise(job, news, endorsed)
    return [
        trial.model_copy(update={"caution": trial.caution or caution})
        if trial.type is OpType.REMOVE
        else trial
        for trial in news
    ]


def _drop(job: Job, trial: Trial, reason: str) -> None:
    dropped = trial.model_copy(
        update={"outcome": Outcome.DROPPED, "reason": reason, "evidence": None}
    )
    job.trials.filter(number=trial.number).update(data=dropped.model_dump(mode="json"))


def _summarise(job: Job, news: Sequence[Trial], endorsed: Sequence[Operation]) -> None:
    summary = f"Proposed {counted(len(news), 'change')}." if news else "Nothing new was proposed."
    if endorsed:
        summary += f" Strengthened what already waits for review: {listed(endorsed)}."
    job.refresh_from_db(fields=["result_data"])
    job.result_data |= {"kept": len(news), "summary": summary}
    job.save(update_fields=["result_data"])
