"""Votes from apps and agents."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg.errors import DeadlockDetected, LockNotAvailable

from playbooks.domain.errors import Conflict, TooLarge
from playbooks.domain.ops import Tally
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import LONGEST_COMMENT, LONGEST_NAME, check_length, check_storable
from playbooks.models import Bullet, Feedback, Playbook, VoteKind
from playbooks.selectors.feedback import cited_bullets, successors_of
from playbooks.services.common import key_lock
from playbooks.services.content.revisions import require_unarchived
from playbooks.services.content.votes import ledger_write

MOST_IDS = 2000
PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Receipt:
    feedback: Feedback  # under a repeated key, the first report
    is_new: bool
    tallies: list[Tally]  # by the ids of the bullets, or of those that they were merged into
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
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    if (count := len(helpful) + len(harmful)) > MOST_IDS:
        raise TooLarge(f"The feedback names {count:,} ids; the limit is {MOST_IDS:,}.")
    said = {"key": key, "run_key": run_key, "comment": comment}
    for name, text in said.items():
        check_length(text, name, LONGEST_COMMENT if name == "comment" else LONGEST_NAME)
    for name, value in {"helpful": helpful, "harmful": harmful, **said}.items():
        check_storable(value, name)

    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return _record(playbook, helpful, harmful, said | {"origin": actor.name})
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                raise
    raise Conflict("These bullets are being changed, and nothing was counted. Send it again.")


@transaction.atomic
def _record(
    playbook: Playbook, helpful: Sequence[str], harmful: Sequence[str], fields: dict[str, str]
) -> Receipt:
    # A review that spans many ops locks bullets in the ops' order. So votes give way and start
    # again, well before Postgres would settle a deadlock by failing either side.
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '250ms'")
    cited = list(dict.fromkeys([*helpful, *harmful]))
    named = cited_bullets(playbook, cited)
    unknown = [citation for citation in cited if citation not in named]
    values = {**fields, "unknown": unknown, "at": timezone.now()}
    if fields["key"]:
        key_lock("feedback", playbook.pk, fields["key"])
        keyed = Feedback.objects.exclude(key="")  # as the unique index does
        report, is_new = keyed.get_or_create(values, playbook=playbook, key=fields["key"])
        if not is_new:
            return Receipt(report, False, [], unknown)
    else:
        report = Feedback.objects.create(playbook=playbook, **values)

    ledger_write(
        playbook,
        _tallies(named, helpful, harmful),
        kind=VoteKind.VOTE,
        origin=report.origin,
        feedback_id=report.pk,
    )
    counted_for = successors_of(cited_bullets(playbook, cited))  # we may have waited for a merge
    return Receipt(report, True, _tallies(counted_for, helpful, harmful), unknown)


def _tallies(
    bullets: Mapping[str, Bullet], helpful: Sequence[str], harmful: Sequence[str]
) -> list[Tally]:
    up, down = ({bullets[c].key for c in ids if c in bullets} for ids in (helpful, harmful))
    return [Tally(key, int(key in up), int(key in down)) for key in sorted(up | down)]
