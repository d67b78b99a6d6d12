"""How far the scores of labeled runs agree with the people who labeled them."""

from dataclasses import dataclass

from playbooks.domain.agreement import Agreement, JudgedCase
from playbooks.domain.labeling import Decision
from playbooks.domain.runs import FAILED_BELOW, ScoreSource
from playbooks.jobs.selectors import interactions
from playbooks.models import Playbook

LABELS_COMPARED = 1000  # the latest


@dataclass(frozen=True)
class ScoreAgreement:
    labeled: int
    judge: Agreement  # of the scores that say that a judge gave them
    others: Agreement


def score_agreement(playbook: Playbook) -> ScoreAgreement:
    items = list(interactions.labeled(playbook)[:LABELS_COMPARED])
    labeled = [(item, item.run) for item in items if item.run]
    scores = playbook.scores.filter(run_key__in=[run.key for _, run in labeled]).order_by(
        "at", "pk"
    )
    latest = {(score.run_key, score.source): score for score in scores}
    cases: dict[ScoreSource, list[JudgedCase]] = {source: [] for source in ScoreSource}
    for item, run in labeled:
        late = {source: latest[run.key, source] for source in cases if (run.key, source) in latest}
        said = {source: (score.score, score.comment) for source, score in late.items()}
        if not late and run.score is not None:
            said[ScoreSource.APP] = (run.score, "")
        for source, (score, comment) in said.items():
            shown = interactions.interaction_of(run, expected=item.answer)
            is_right = item.decision == Decision.RIGHT
            cases[source].append(
                JudgedCase(shown, is_right, score, score >= FAILED_BELOW, comment, run.pk)
            )
    return ScoreAgreement(
        len(items), *(Agreement(cases[s]) for s in (ScoreSource.JUDGE, ScoreSource.APP))
    )
