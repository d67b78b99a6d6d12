"""Filling the labeling queue, and handing each item to one person.

The queue holds a few hundred items, and is topped up from the runs that it has not looked at. So
no step reads more than a batch, however many runs there are.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from playbooks.content.revisions import require_unarchived
from playbooks.datasets.selectors import doubts
from playbooks.db import key_lock
from playbooks.domain.labeling import (
    HELD_FOR,
    Decision,
    Reason,
    input_fingerprint,
    likeness,
    words_of,
)
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import FAILED_BELOW
from playbooks.models import LabelDoubt, Playbook, QueueItem, Run
from playbooks.traffic.selectors import queue_items
from playbooks.traffic.selectors.queue_items import Destination

BATCH = 200  # runs of each sort; also how many items may wait before no more are fetched
EXAMPLES_COMPARED = 2000  # the latest
RIVALS = 20  # items that are compared again before one is handed out


@dataclass(frozen=True)
class Taken:
    item: QueueItem | None
    has_more: bool = False  # there is no item yet, but runs are left to look at


def queue_lock(playbook: Playbook) -> None:
    key_lock("labeling", playbook.pk)


@transaction.atomic
def item_take(*, actor: Actor, playbook: Playbook) -> Taken:
    """Return the item that this person holds, or else hold the next one for them."""
    actor.require(Ability.LABEL, playbook.team_id)
    require_unarchived(playbook)
    queue_lock(playbook)
    waiting = queue_items.waiting(playbook)
    item = _still_open(actor, waiting.filter(held_by=actor.key).first())
    if item is None:
        free = waiting.filter(Q(held_by="") | Q(held_until__lt=Now()))
        free = free.exclude(skipped_by__contains=[actor.key])
        examples = _Examples(queue_items.destination(actor, playbook))
        _add_doubts(playbook)
        has_more = _add_runs(playbook, free, examples)
        while item is None and (best := _best(free, examples)):
            item = _still_open(actor, best)
        if item is None:
            return Taken(None, has_more)
    item_hold(actor, item)
    return Taken(item)


def item_hold(actor: Actor, item: QueueItem) -> None:
    """Make it the one item that this person holds. The caller has locked the queue."""
    queue_items.waiting(item.playbook).filter(held_by=actor.key).update(held_by="")
    item.held_by, item.held_until = actor.key, timezone.now() + HELD_FOR
    item.save(update_fields=["held_by", "held_until"])


@transaction.atomic
def runs_enqueue(*, actor: Actor, playbook: Playbook, run_ids: Collection[int]) -> int:
    """Put these runs first, unless they have no input or have a label. Returns how many wait."""
    actor.require(Ability.EDIT, playbook.team_id)
    require_unarchived(playbook)
    queue_lock(playbook)
    examples, count = _Examples(queue_items.destination(actor, playbook)), 0
    for run in playbook.runs.filter(pk__in=run_ids, example_in="").order_by("pk"):
        if any((inputs := examples.inputs_of(run)).values()):
            values = {"reason": Reason.CHOSEN, "fingerprint": input_fingerprint(inputs)}
            values |= {"skipped_by": [], "decision": "", "answer": "", "decided_by_key": ""}
            QueueItem.objects.update_or_create(values, playbook=playbook, run=run)
            count += 1
    queue_items.waiting(playbook).filter(held_by=actor.key).update(held_by="")
    return count


@transaction.atomic
def skips_forget(*, actor: Actor, playbook: Playbook) -> None:
    """Offer this person again what they have skipped."""
    actor.require(Ability.LABEL, playbook.team_id)
    queue_lock(playbook)
    items = list(queue_items.skipped(actor, playbook))
    for item in items:
        item.skipped_by.remove(actor.key)
        item.decided_by_key = "" if item.decided_by_key == actor.key else item.decided_by_key
    QueueItem.objects.bulk_update(items, ["skipped_by", "decided_by_key"])


def queue_prune() -> None:
    """Delete the items whose run is gone, and that no example needs for its author."""
    QueueItem.objects.filter(run=None, doubt=None, example_in="").delete()


class _Examples:
    """The destination's latest examples, to compare runs with."""

    def __init__(self, where: Destination) -> None:
        self._dataset, self.inputs_of = where.dataset, where.inputs_of

    @cached_property
    def fingerprints(self) -> set[str]:
        return set(map(input_fingerprint, self._inputs))

    def likeness(self, run: Run) -> float:
        return likeness(words_of(self.inputs_of(run)), self._words)

    @cached_property
    def _words(self) -> set[frozenset[str]]:
        return set(map(words_of, self._inputs))

    @cached_property
    def _inputs(self) -> list[dict[str, str]]:
        if self._dataset is None:
            return []
        rows = self._dataset.examples.order_by("-position")
        return list(rows.values_list("inputs", flat=True)[:EXAMPLES_COMPARED])


def _best(free: QuerySet[QueueItem], examples: _Examples) -> QueueItem | None:
    """Of the most pressing sort, the item that is least like any example as they are now."""
    ordered = free.select_related("run").order_by("reason", "likeness", "pk")
    if not (items := list(ordered[:RIVALS])) or items[0].reason <= Reason.DOUBTED:
        return items[0] if items else None
    rivals = [item for item in items if item.reason == items[0].reason]
    for item in rivals:
        assert item.run is not None
        item.likeness = examples.likeness(item.run)
    QueueItem.objects.bulk_update(rivals, ["likeness"])
    return min(rivals, key=lambda item: item.likeness)


def _still_open(actor: Actor, item: QueueItem | None) -> QueueItem | None:
    """Return the item, or close it if it has been dealt with outside the queue."""
    if item is None:
        return None
    is_open = (
        not item.run.example_in if item.run else doubts.doubt(actor, item.doubt_id or 0).is_open
    )
    if not is_open:
        QueueItem.objects.filter(pk=item.pk).update(
            decision=Decision.CLOSED, fingerprint="", held_by="", decided_by_key=""
        )
        return None
    return item


def _add_doubts(playbook: Playbook) -> None:
    """Queue the open doubts, with one item for all jobs' doubts of one label."""
    undecided = LabelDoubt.objects.filter(job__playbook=playbook, decision="")
    columns = ("example__dataset__slug", "example__position", "example__expected")
    queued = set(undecided.filter(queue_item__isnull=False).values_list(*columns))
    new = undecided.filter(queue_item=None).order_by("pk").values_list("pk", *columns)
    latest = {tuple(label): pk for pk, *label in new if tuple(label) not in queued}
    QueueItem.objects.bulk_create(
        QueueItem(playbook=playbook, doubt_id=pk, reason=Reason.DOUBTED) for pk in latest.values()
    )


def _add_runs(playbook: Playbook, free: QuerySet[QueueItem], examples: _Examples) -> bool:
    """Look at a batch of each sort of run that the queue is short of. True if there were any."""
    new = playbook.runs.filter(is_triaged=False).order_by("outcome", "-pk")
    sorts = []
    if free.filter(reason=Reason.FAILED).count() < BATCH:
        sorts.append(new.filter(outcome__lt=FAILED_BELOW))
    if free.filter(reason=Reason.NEW).count() < BATCH:
        sorts += [new.filter(outcome=None), new.filter(outcome__gte=FAILED_BELOW)]
    ids = [pk for sort in sorts for pk in sort.values_list("pk", flat=True)[:BATCH]]
    voted = _voted_down(playbook)
    # Locked, so that a score or an erasure comes wholly before this look or after it.
    rows = Run.objects.filter(pk__in={*ids, *voted}).only("input", "outcome", "example_in")
    runs = list(rows.select_for_update(no_key=True, skip_locked=True).order_by("-pk"))
    if runs:
        _triage(playbook, runs, voted, examples)
        Run.objects.filter(pk__in=[run.pk for run in runs], is_triaged=False).update(
            is_triaged=True
        )
    return bool(ids)


def _voted_down(playbook: Playbook) -> set[int]:
    """The runs that the latest reports of votes call harmful, and that do not wait as such yet."""
    latest = list(playbook.feedback.order_by("-pk").values_list("pk", flat=True)[: 5 * BATCH])
    reports = playbook.feedback.filter(pk__in=latest, votes__harmful__gt=0).order_by("-pk")
    keys = list(reports.exclude(run_key="").values_list("run_key", flat=True)[:BATCH])
    runs = playbook.runs.exclude(key="").filter(key__in=keys, example_in="")
    return set(runs.exclude(queue_item__reason__lt=Reason.NEW).values_list("pk", flat=True))


def _triage(playbook: Playbook, runs: Sequence[Run], voted: set[int], examples: _Examples) -> None:
    """Queue each input once, by its most pressing run, unless an example has it."""

    def reason_of(run: Run) -> Reason:
        if run.has_failed:
            return Reason.FAILED
        return Reason.VOTED_DOWN if run.pk in voted else Reason.NEW

    own = {item.run_id: item for item in playbook.queue.filter(run__in=runs)}
    known = {item.fingerprint: item for item in queue_items.waiting(playbook)}
    new = []
    for run in sorted(runs, key=reason_of):
        reason = reason_of(run)
        if item := own.get(run.pk):
            if item.reason not in (Reason.CHOSEN, reason):
                playbook.queue.filter(run=run).update(reason=reason)
        elif run.example_in or not any((inputs := examples.inputs_of(run)).values()):
            continue
        elif twin := known.get(text_key := input_fingerprint(inputs)):
            if reason < twin.reason and not (twin.held_by or twin.skipped_by):
                twin.run, twin.reason = run, reason
                twin.save(update_fields=["run", "reason"])
        elif text_key not in examples.fingerprints:
            values = {"reason": reason, "fingerprint": text_key, "likeness": examples.likeness(run)}
            new.append(known.setdefault(text_key, QueueItem(playbook=playbook, run=run, **values)))
    QueueItem.objects.bulk_create(new)
