"""Live feedback and failures, as the Learning pages and a reviewer see them."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import OuterRef, Q, QuerySet, Subquery

from playbooks.db import one
from playbooks.domain.learning import Prompted
from playbooks.models import Operation, Playbook, Run, Signature, Update
from playbooks.traffic.selectors import learning
from playbooks.traffic.selectors.learning import UpdateOutcome

UPDATES_SHOWN = 10


@dataclass(frozen=True)
class Failure:
    signature: Signature
    run: Run | None  # the latest that is still kept
    outcome: UpdateOutcome | None  # of its latest update, if it has had one


@dataclass(frozen=True)
class Support:
    """The live traffic behind an op."""

    times: int  # that its lesson was arrived at
    signatures: list[Signature]
    told: list[Update]  # the latest of those that came from feedback or an agent's task


def signatures(playbook: Playbook) -> QuerySet[Signature]:
    """Return the playbook's failure signatures, the last seen first."""
    rows = playbook.signatures.select_related("update__job")
    return rows.defer("update__job__input_data").order_by("-last_at", "-pk")


def signature(playbook: Playbook, signature_id: int) -> Signature:
    return one(signatures(playbook).filter(pk=signature_id), f"failure signature {signature_id}")


def failures(rows: Sequence[Signature]) -> list[Failure]:
    links = Signature.runs.through.objects.filter(signature=OuterRef("pk")).order_by("-run_id")
    listed = Signature.objects.filter(pk__in=[row.pk for row in rows])
    latest = dict(listed.values_list("pk", Subquery(links.values("run_id")[:1])))
    runs = Run.objects.defer("output", "signals", "bullet_ids").in_bulk(latest.values())
    outcomes = learning.update_outcomes(row.update for row in rows)
    return [
        Failure(row, runs.get(latest.get(row.pk)), outcomes.get(row.update_id or 0)) for row in rows
    ]


def told(playbook: Playbook) -> QuerySet[Update]:
    """The updates that an app or an agent asked for, newest first."""
    rows = learning.updates(playbook).filter(was_retried=False)
    return rows.exclude(prompted_by=Prompted.FAILURE)


def update(playbook: Playbook, update_id: int) -> Update:
    return one(learning.updates(playbook).filter(pk=update_id), f"update {update_id}")


def support(op: Operation) -> Support | None:
    endorsing_updates = list(op.endorsements.values_list("update", flat=True))
    behind = Q(pk__in=[pk for pk in endorsing_updates if pk]) | Q(pk=op.proposal.job_id)
    updates = list(learning.updates(op.proposal.playbook).filter(behind)[:UPDATES_SHOWN])
    if not (updates or endorsing_updates):
        return None
    texts = {signal.signature for row in updates for signal in row.interaction.signals}
    # An erasure changes what an update's signals read as, and not the signatures that it covers.
    theirs = op.proposal.playbook.signatures.filter(Q(text__in=texts) | Q(update__in=updates))
    return Support(
        times=len(endorsing_updates) + 1,
        signatures=list(theirs.order_by("-times")),
        told=[row for row in updates if row.prompted_by != Prompted.FAILURE],
    )


def dataset_for(playbook: Playbook) -> str:
    """Return the slug that its new examples go to: its labeling dataset, or its latest job's."""
    if playbook.labeling_dataset:
        return playbook.labeling_dataset
    used = playbook.jobs.exclude(dataset=None).filter(dataset__deleted_at=None).order_by("-pk")
    return used.values_list("dataset__slug", flat=True).first() or f"{playbook.slug[:59]}-live"
