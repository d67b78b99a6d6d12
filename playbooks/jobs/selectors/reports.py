"""All that a job did, as one document that can be kept beside a release."""

from typing import Any

from playbooks.domain.evidence import ProposalEvidence, Score, Scores
from playbooks.domain.statistics import score_interval
from playbooks.jobs.selectors.effects import effects
from playbooks.jobs.selectors.jobs import trials_with_ops
from playbooks.models import BulletEffectRow, Job, Operation, TrialRow


def job_report(job: Job) -> dict[str, Any]:
    result, dataset, config = job.result, job.dataset, job.config
    models = {"student": config.student, "teacher": config.teacher, "judge": config.judge}
    return {
        "job": job.pk,
        "kind": job.kind,
        "status": job.status,
        "summary": result.summary or job.error,
        "advice": result.advice,
        "started_by": job.started_by,
        "started_at": job.started_at,
        "finished_at": job.finished_at,
        "playbook": {"slug": job.playbook.slug, "revision": job.revision},
        "dataset": dataset and {"slug": dataset.slug, "version": dataset.version, **dataset.splits},
        "program": config.described(),
        "models": {
            role: _named(str(choice), choice.is_builtin)
            for role, choice in models.items()
            if choice
        },
        "options": job.options.model_dump(mode="json"),
        "usage": job.usage.model_dump(mode="json"),
        "before": _scores(result.before),
        "after": _scores(result.after),
        "unread_replies": result.unread,
        "change": result.change and result.change.model_dump(),
        "playbook_tokens": result.tokens
        and dict(zip(("before", "after"), result.tokens, strict=True)),
        "epochs": [epoch.model_dump() | {"score": _score(epoch.score)} for epoch in result.epochs],
        "rounds": [dict(one) | {"scores": _scores(one.scores)} for one in result.rounds],
        "doubted_labels": [label.model_dump() for label in result.doubted_labels],
        "alike": [pair.model_dump() for pair in result.alike],
        "check": result.check and result.check.model_dump(mode="json"),
        "evidence": _evidence(job.proposal.evidence) if hasattr(job, "proposal") else None,
        "decisions": [_decision(trial, op) for trial, op in trials_with_ops(job)],
        "bullets": [_effects(row) for row in effects(job)],
    }


def _evidence(evidence: ProposalEvidence | None) -> dict[str, Any] | None:
    if evidence is None:
        return None
    scores = {"before": _score(evidence.before), "after": _score(evidence.after)}
    return evidence.model_dump(mode="json", exclude={"cases", "assumed"}) | scores


def _effects(row: BulletEffectRow) -> dict[str, Any]:
    return {
        "id": row.version.bullet.key,
        "tokens": row.version.tokens,
        "finding": row.finding,
        "examples": row.examples,
        "effect": row.effect,
        "interval_95": (row.low, row.high) if row.examples else None,
    }


def _named(name: str, is_builtin: bool) -> str:
    return f"{name} (not a language model)" if is_builtin else name


def _scores(scores: Scores | None) -> dict[str, Any] | None:
    return {split: _score(score) for split, score in scores} if scores else None


def _score(score: Score | None) -> dict[str, Any] | None:
    if score is None or not score.count:
        return None
    described = {"mean": score.mean, "count": score.count, "interval_95": score_interval(score)}
    if not score.fields:
        return described
    fields = {field.name: field.mean for field in score.fields}
    return described | {"fields": fields, "wholly_right": score.wholly_right_share}


def _decision(row: TrialRow, op: Operation | None) -> dict[str, Any]:
    trial, evidence = row.record, row.record.evidence
    counts = {"verdict", "fixed", "broke", "unchanged", "unrun", "p_value", "quotes", "left_out"}
    return trial.model_dump(mode="json", exclude={"evidence", "shown"}) | {
        "evidence": evidence
        and evidence.model_dump(mode="json", include=counts)
        | {"before": _scores(evidence.before), "after": _scores(evidence.after)},
        "review": op
        and {"op": op.pk, "status": op.status, "by": op.decided_by or None, "at": op.decided_at},
    }
