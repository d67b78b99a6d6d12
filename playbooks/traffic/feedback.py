"""Votes from apps and agents."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg.errors import DeadlockDetected, LockNotAvailable

from playbooks.content.revisions import require_unarchived
from playbooks.content.selectors.feedback import cited_bullets, successors_of
from playbooks.content.votes import feedback_count
from playbooks.db import insert_keyed
from playbooks.domain.errors import Conflict, TooLarge
from playbooks.domain.ops import CountChange
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import LONGEST_COMMENT, LONGEST_NAME, check_storable
from playbooks.domain.text import check_length
from playbooks.models import BulletRow, Feedback, Playbook

MOST_IDS = 2000
PATIENCE_SECONDS = 30


@dataclass(frozen=True, kw_only=True)
class FeedbackReport:
    """An app's votes. Making one raises Invalid, naming the field, if it could not be stored."""

    helpful: Sequence[str] = ()
    harmful: Sequence[str] = ()
    key: str = ""
    run_key: str = ""
    comment: str = ""

    def __post_init__(self) -> None:
        if (count := len(self.helpful) + len(self.harmful)) > MOST_IDS:
            raise TooLarge(f"The feedback names {count:,} ids; the limit is {MOST_IDS:,}.")
        check_length(self.key, "key", LONGEST_NAME)
        check_length(self.run_key, "run_key", LONGEST_NAME)
        check_length(self.comment, "comment", LONGEST_COMMENT)
        for name, value in vars(self).items():
            check_storable(value, name)

    @property
    def cited(self) -> list[str]:
        return list(dict.fromkeys([*self.helpful, *self.harmful]))


@dataclass(frozen=True)
class Receipt:
    feedback: Feedback  # under a repeated key, the first report
    is_new: bool
    tallies: list[CountChange]  # by the ids of the bullets, or of those that they were merged into
    unknown: list[str]  # as they were cited

    @property
    def counted(self) -> int:
        return sum(tally.helpful + tally.harmful for tally in self.tallies)


def feedback_record(
    *,
    actor: Actor,
    playbook: Playbook,
    helpful: Sequence[str] = (),
    harmful: Sequence[str] = (),
    key: str = "",
    run_key: str = "",
    comment: str = "",
) -> Receipt:
    """Count each bullet once in each direction, or nothing at all if the key was sent before.

    A bullet that has left the playbook still takes votes, since a label may still serve it.
    """
    report = FeedbackReport(
        helpful=helpful, harmful=harmful, key=key, run_key=run_key, comment=comment
    )
    return feedback_record_many(actor=actor, playbook=playbook, reports=[report])[0]


def feedback_record_many(
    *, actor: Actor, playbook: Playbook, reports: Sequence[FeedbackReport]
) -> list[Receipt]:
    """Count the reports as if each were sent in turn, in a few statements for them all."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return _record(playbook, reports, actor.name)
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                raise
    raise Conflict("These bullets are being changed, and nothing was counted. Send it again.")


@transaction.atomic
def _record(playbook: Playbook, reports: Sequence[FeedbackReport], origin: str) -> list[Receipt]:
    # A review that spans many ops locks bullets in the ops' order. So votes give way and start
    # again, well before Postgres would settle a deadlock by failing either side.
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '250ms'")
    cited = {citation for report in reports for citation in report.cited}
    named, now = cited_bullets(playbook, cited), timezone.now()
    rows = [
        Feedback(
            playbook=playbook,
            key=report.key,
            run_key=report.run_key,
            comment=report.comment,
            unknown=[citation for citation in report.cited if citation not in named],
            origin=origin,
            at=now,
        )
        for report in reports
    ]
    stored = insert_keyed(Feedback.objects.filter(playbook=playbook), rows)
    votes = {
        row.pk: _tallies(named, report)
        for report, (row, is_new) in zip(reports, stored, strict=True)
        if is_new
    }
    feedback_count(playbook, votes, origin)
    counted_for = successors_of(cited_bullets(playbook, cited))  # we may have waited for a merge
    return [
        Receipt(row, is_new, _tallies(counted_for, report) if is_new else [], sent.unknown)
        for report, sent, (row, is_new) in zip(reports, rows, stored, strict=True)
    ]


def _tallies(bullets: Mapping[str, BulletRow], report: FeedbackReport) -> list[CountChange]:
    directions = (report.helpful, report.harmful)
    up, down = ({bullets[c].key for c in ids if c in bullets} for ids in directions)
    return [CountChange(key, int(key in up), int(key in down)) for key in sorted(up | down)]
