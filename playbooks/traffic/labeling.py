"""A person's answer to an item of the labeling queue: giving it, skipping it and undoing it."""

from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.datasets.datasets import dataset_from_examples
from playbooks.datasets.doubts import doubt_correct, doubt_keep, doubt_reopen
from playbooks.datasets.edits import example_add_typed, example_delete
from playbooks.datasets.renaming import dataset_delete
from playbooks.datasets.selectors import datasets, doubts
from playbooks.datasets.store import lock_latest, summarise
from playbooks.domain.answers import as_json, bare
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Example, clean_value, labels_of
from playbooks.domain.labeling import Decision, input_fingerprint
from playbooks.domain.roles import Ability, Actor, Role
from playbooks.domain.text import check_slug, clip
from playbooks.models import Playbook, QueueItem, Run
from playbooks.traffic.queue import item_hold, queue_lock
from playbooks.traffic.selectors import queue_items


@transaction.atomic
def item_answer(
    *, actor: Actor, item: QueueItem, answer: str | None = None, is_meant: bool = False
) -> QueueItem:
    """Put the answer into the dataset. None says that the output was right.

    An answer that is unlike the dataset's others raises UnusualAnswer, unless it `is_meant`.
    """
    item = _lock_waiting(actor, item)
    card = queue_items.card(actor, item)
    item.answer = clean_value(card.output if answer is None else answer)
    if not item.answer:
        raise Invalid("Give the right answer.", field="expected")
    is_right = _are_equal(item.answer, clean_value(card.output))
    if card.doubt and is_right:
        doubt_keep(actor=_as_editor(actor), doubt=card.doubt)
    elif card.doubt:
        done = doubt_correct(actor=_as_editor(actor), doubt=card.doubt, expected=item.answer)
        item.answer = done.row.corrected_to
    else:
        _add_example(_as_editor(actor), item, is_meant)
        is_right = is_right or _is_same_label(item.answer, card.output)
    wrong = Decision.CORRECTED if card.output else Decision.WRITTEN
    item.decision, item.fingerprint = Decision.RIGHT if is_right else wrong, ""
    return _release(actor, item)


@transaction.atomic
def item_skip(*, actor: Actor, item: QueueItem) -> QueueItem:
    """Record that this person skips the item, which leaves it to others."""
    item = _lock_waiting(actor, item)
    item.skipped_by = sorted({*item.skipped_by, actor.key})
    return _release(actor, item)


@transaction.atomic
def item_undo(*, actor: Actor, item: QueueItem) -> QueueItem:
    """Take back this person's own answer or skip, and hand them the item again."""
    item = _lock(actor, item)
    if item.decided_by_key != actor.key:
        raise Conflict("That has been undone already, or someone else has since had it.")
    if not item.decision:
        _require_free(actor, item)
    elif item.doubt_id:
        doubt_reopen(actor=_as_editor(actor), doubt=doubts.doubt(actor, item.doubt_id))
    else:
        _remove_example(_as_editor(actor), item)
    if item.run:
        where = queue_items.destination(actor, item.playbook)
        item.fingerprint = input_fingerprint(where.inputs_of(item.run))
    item.skipped_by = [key for key in item.skipped_by if key != actor.key]
    item.decision = item.answer = item.example_in = item.decided_by = item.decided_by_key = ""
    item.example_position, item.decided_at, item.made_example = None, None, False
    item.save()
    item_hold(actor, item)
    return item


@transaction.atomic
def destination_set(*, actor: Actor, playbook: Playbook, slug: str) -> None:
    """Send the next answers to this dataset, which the first of them makes if it is not there."""
    actor.require(Ability.EDIT, playbook.team_id)
    check_slug(slug)
    playbook = playbook_lock(playbook)
    before = queue_items.destination(actor, playbook).slug
    Playbook.objects.filter(pk=playbook.pk).update(labeling_dataset=slug)
    if slug != before:
        audit_record(
            actor,
            Action.PLAYBOOK_CHANGED,
            f"playbook {playbook.slug}",
            before={"labeling_dataset": before},
            after={"labeling_dataset": slug},
            playbook=playbook,
        )


def _as_editor(actor: Actor) -> Actor:
    """Return the actor as an editor, for the few edits that labeling makes under their name."""
    return replace(actor, role=Role.EDITOR)


def _lock(actor: Actor, item: QueueItem) -> QueueItem:
    actor.require(Ability.LABEL, item.playbook.team_id)
    playbook = playbook_lock(item.playbook)
    queue_lock(playbook)
    item = queue_items.item(playbook, item.pk)
    if not (item.run_id or item.doubt_id):
        raise Conflict("That run is no longer kept.")
    return item


def _lock_waiting(actor: Actor, item: QueueItem) -> QueueItem:
    item = _lock(actor, item)
    if item.decision == Decision.CLOSED or (item.run and item.run.example_in and not item.decision):
        raise Conflict("That one has been dealt with outside the queue.")
    if item.decision:
        raise Conflict(f"{item.decided_by} has already answered “{clip(item.answer, 80)}”.")
    _require_free(actor, item)
    return item


def _require_free(actor: Actor, item: QueueItem) -> None:
    is_held = item.held_until is not None and item.held_until > timezone.now()
    if is_held and item.held_by not in ("", actor.key):
        raise Conflict("Someone else is labeling that one now.")


def _release(actor: Actor, item: QueueItem) -> QueueItem:
    item.decided_by, item.decided_by_key, item.decided_at = actor.name, actor.key, timezone.now()
    item.held_by = ""
    item.save()
    return item


def _add_example(actor: Actor, item: QueueItem, is_meant: bool) -> None:
    assert item.run is not None
    playbook = item.playbook
    where = queue_items.destination(actor, playbook)
    inputs, used = where.inputs_of(item.run), 0
    if where.dataset:
        used = lock_latest(actor, where.dataset).positions_used
        row = example_add_typed(
            actor=actor,
            dataset=where.dataset,
            inputs=inputs,
            expected=item.answer,
            is_meant=is_meant or item.answer in where.labels,
        )
    else:
        examples, note = [Example(1, inputs, item.answer)], queue_items.own_note(playbook)
        made = dataset_from_examples(actor=actor, slug=where.slug, examples=examples, note=note)
        row = made.examples.get()
    item.answer, item.made_example = row.expected, row.position >= used
    item.example_in, item.example_position = where.slug, row.position
    Run.objects.filter(pk=item.run.pk).update(example_in=where.slug, example_position=row.position)
    Playbook.objects.filter(pk=playbook.pk).update(labeling_dataset=where.slug)
    _settle_task(actor, playbook)


def _settle_task(actor: Actor, playbook: Playbook) -> None:
    """Decide anew whether a forming dataset is a label task, which its first row cannot tell."""
    where = queue_items.destination(actor, playbook)
    if where.dataset and where.is_forming and bool(where.labels) != bool(where.dataset.labels):
        held = datasets.example_values(where.dataset)
        where.dataset.labels = labels_of(list(held.values())) if where.labels else []
        summarise(where.dataset, datasets.as_draft(where.dataset, held))
        where.dataset.save()


def _remove_example(actor: Actor, item: QueueItem) -> None:
    Run.objects.filter(pk=item.run_id or 0).update(example_in="", example_position=None)
    if not (item.made_example and item.example_in) or item.example_position is None:
        return
    dataset = lock_latest(actor, datasets.dataset(actor, item.example_in))
    if (now := datasets.example(dataset, item.example_position).expected) != item.answer:
        raise Conflict(f"Its answer has since been changed to “{clip(now, 80)}”, so it stays.")
    if dataset.count == 1 and dataset.note == queue_items.own_note(item.playbook):
        dataset_delete(actor=actor, dataset=dataset)
    else:
        example_delete(actor=actor, dataset=dataset, position=item.example_position)


def _are_equal(answer: str, output: str) -> bool:
    return answer == output or (as_json(answer) is not None and as_json(answer) == as_json(output))


def _is_same_label(answer: str, output: str) -> bool:
    """Whether the output gives this label, as `Billing.` gives `billing`."""
    return bool(output) and as_json(answer) is None and bare(answer) == bare(output)
