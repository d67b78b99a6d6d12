import json
from datetime import timedelta

import pytest
from django.utils import timezone

from playbooks.accounts.teams import token_create
from playbooks.datasets.edits import example_edit
from playbooks.datasets.renaming import dataset_rename
from playbooks.datasets.selectors import datasets, doubts
from playbooks.domain.errors import Conflict, Forbidden, Invalid
from playbooks.domain.fitting import UnusualAnswer
from playbooks.domain.labeling import ENOUGH_EXAMPLES
from playbooks.domain.roles import Role
from playbooks.models import Dataset, QueueItem, Run
from playbooks.traffic import queue
from playbooks.traffic.feedback import feedback_record
from playbooks.traffic.labeling import destination_set, item_answer, item_skip, item_undo
from playbooks.traffic.runs import runs_prune
from playbooks.traffic.selectors import queue_items
from tests.support import parcels
from tests.support.desk import at_once
from tests.support.traffic import TEAMS, label, labeled, report, score, take

P = "/t/acme/playbooks/support"


@pytest.fixture
def ann(desk):
    return desk.member("labeler", "ann").actor


@pytest.fixture
def bo(desk):
    return desk.member("labeler", "bo").actor


def order(desk):
    """The inputs in the order that one person is given them."""
    seen = []
    while item := take(desk):
        seen.append(item.run.input)
        item_skip(actor=desk.operator, item=item)
    return seen


def test_bad_runs_come_first_then_those_unlike_any_example_and_near_equals_once(desk):
    bullet = desk.add("Quote prices in euros.")
    report(desk, "My parcel is late")
    label(desk)
    for given in ("Do you sell gift cards", "my parcel is late!", "My parcel is very late", None):
        report(desk, given)
    for key in ("Charged on order 1", "Charged on order 2", "Wet box"):
        report(desk, key, key=key)
    item_skip(actor=(other := desk.reviewer), item=take(desk, other))  # the queue has seen them all
    queue.skips_forget(actor=other, playbook=desk.playbook)
    score(desk, "Charged on order 1", 0)
    feedback_record(
        actor=desk.operator, playbook=desk.playbook, harmful=[bullet.id], run_key="Wet box"
    )
    assert order(desk) == [
        *("Charged on order 1", "Wet box", "Do you sell gift cards", "My parcel is very late")
    ]


def test_the_queue_reads_on_past_a_batch_of_repeats(desk, monkeypatch):
    monkeypatch.setattr(queue, "BATCH", 2)
    for given in ("Wet box", *["Hello"] * 5):
        report(desk, given)
    label(desk)
    taken = [queue.item_take(actor=desk.operator, playbook=desk.playbook) for _ in range(2)]
    assert (taken[0], taken[1].item.run.input) == (queue.Taken(None, has_more=True), "Wet box")


@pytest.mark.django_db(transaction=True)
def test_people_who_work_at_once_never_get_the_same_run(desk):
    people = [desk.member("labeler", name).actor for name in ("ann", "bo", "cy")]
    for ticket, team in list(TEAMS.items())[:9]:
        report(desk, ticket, team)
    calls = [lambda one=one: label(desk, actor=one, is_meant=True).run_id for one in people]
    assert len({run for _ in range(3) for run in at_once(*calls)}) == len(labeled(desk)) == 9


def test_a_run_is_held_for_a_while_and_a_late_answer_overwrites_nothing(desk, ann, bo):
    report(desk, "Wet box")
    item = take(desk, ann)
    assert (take(desk, ann), take(desk, bo)) == (item, None)
    QueueItem.objects.update(held_until=timezone.now() - timedelta(seconds=1))
    assert take(desk, bo) == item
    with pytest.raises(Conflict, match="Someone else"):
        item_answer(actor=ann, item=item)
    label(desk, "shipping", bo)
    with pytest.raises(Conflict, match="bo has already answered “shipping”"):
        item_answer(actor=ann, item=item)
    with pytest.raises(Conflict):
        item_undo(actor=ann, item=item)
    assert labeled(desk) == {"Wet box": "shipping"}


def test_an_answer_keeps_its_author_past_a_rename_and_past_its_run(desk, ann):
    for given in ("Wet box", "Late box"):
        report(desk, given)
    label(desk, actor=ann)
    assert desk.events("dataset.created")[0].actor == "ann"
    dataset_rename(actor=desk.operator, dataset=Dataset.objects.get(), slug="post")
    assert queue_items.destination(ann, desk.playbook).slug == "post"
    Run.objects.update(stored_at=timezone.now() - timedelta(days=31))
    runs_prune()
    assert take(desk) is None
    queue.queue_prune()
    assert QueueItem.objects.count() == 1
    (answer,) = desk.api("viewer").get("/playbooks/support/labeling").json()["items"]
    assert (answer["decided_by"], answer["example_in"], answer["run_id"]) == ("ann", "post", None)
    assert "labeled by ann" in desk.browser("viewer").get("/t/acme/datasets/post/examples/0/").text


def test_undo_takes_back_answers_and_skips_but_not_a_teammates_edit(desk, ann):
    for given in ("Wet box", "Charged twice", "Gift cards"):
        report(desk, given)
    first, second = label(desk, "a", ann), label(desk, "b", ann)
    skipped = item_skip(actor=ann, item=take(desk, ann))
    assert take(desk, ann) is None
    for item in (skipped, second, first):
        assert queue_items.latest_by(ann, desk.playbook) == item
        item_undo(actor=ann, item=item)
        assert take(desk, ann) == item
    assert (Dataset.objects.count(), Run.objects.exclude(example_in="").count()) == (0, 0)
    item = label(desk, "a", ann)
    example_edit(actor=desk.operator, dataset=Dataset.objects.get(), position=0, expected="c")
    with pytest.raises(Conflict, match="changed to “c”"):
        item_undo(actor=ann, item=item)


def test_a_new_dataset_becomes_a_label_task_that_catches_typos_and_can_be_evolved(desk, ann):
    for ticket, team in TEAMS.items():
        report(
            desk, [{"role": "system", "content": "Old"}, {"role": "user", "content": ticket}], team
        )
    label(desk, actor=ann)
    with pytest.raises(UnusualAnswer):
        label(desk, "frieght", ann)
    for _ in range(ENOUGH_EXAMPLES - 1):
        assert not queue_items.progress(queue_items.destination(ann, desk.playbook)).is_enough
        label(desk, actor=ann)
    assert "Run a job" in desk.browser("editor").get(f"{P}/labeling/").text
    assert labeled(desk).items() <= TEAMS.items()
    dataset = Dataset.objects.get()
    assert set(dataset.labels) == set(labeled(desk).values())
    assert min(dataset.splits.values()) > 0
    desk.start(dataset)
    label(desk, actor=ann)
    assert queue_items.progress(queue_items.destination(ann, desk.playbook)).new == 1


def test_a_doubted_label_waits_once_and_its_correction_can_be_undone(desk, ann):
    dataset = desk.dataset()
    example, other = dataset.examples.first(), dataset.labels[-1]
    other = other if other != example.expected else dataset.labels[0]
    for _ in range(2):
        row = desk.start(dataset).doubts.create(example=example, reason="Odd", suggested=other)
    report(desk, "Gift cards", score=0)
    assert queue_items.card(ann, take(desk, ann)).suggested == other
    assert take(desk).run.input == "Gift cards"

    def now():
        latest = datasets.dataset(ann, "parcels")
        return datasets.example(latest, 0).expected, doubts.doubt(ann, row.pk).status

    item = label(desk, other, ann)
    assert now() == (other, "corrected")
    item_undo(actor=ann, item=item)
    assert now() == (example.expected, "open")
    label(desk, actor=ann)
    assert (now(), take(desk, ann)) == ((example.expected, "kept"), None)


def test_a_labeler_only_labels(desk, ann):
    with pytest.raises(Forbidden):
        destination_set(actor=ann, playbook=desk.playbook, slug="mine")
    with pytest.raises(Invalid, match="token's role"):
        token_create(actor=desk.operator, role=Role.LABELER)
    home = desk.browser("labeler").get("/", follow=True).text
    assert (f"{P}/labeling/" in home, "/datasets/" in home) == (True, False)


def test_a_json_answer_is_corrected_field_by_field_and_a_refusal_keeps_what_was_typed(desk):
    report(desk, {"claim": "<b>Wet</b>"}, {"sum": 5, "team": "a"}, key="k")
    score(desk, "k", 0, comment="Too low")
    browser = desk.browser("labeler")
    page = browser.get(f"{P}/labeling/")
    assert all(text in page.text for text in ("&lt;b&gt;Wet", "Too low"))
    url = f"{P}/labeling/{page.context['card'].item.pk}/"
    refused = browser.post(url, {'field["sum"]': "ten", 'field["team"]': "mine"}).text
    assert all(text in refused for text in ("must be a number", 'value="mine"'))
    browser.post(url, {'field["sum"]': "10", 'field["team"]': "a"})
    assert json.loads(labeled(desk)["<b>Wet</b>"]) == {"sum": 10, "team": "a"}
    assert "has already answered" in browser.post(url, {"action": "right"}).text


def test_chosen_runs_come_first_and_go_to_the_chosen_dataset(desk):
    desk.dataset()
    report(desk, "Wet box", score=0)
    chosen = report(desk, {"ticket": "Gift cards", "shop": 3}, parcels.ROWS[0][1], score=1)
    browser = desk.browser("editor")
    browser.get(f"{P}/labeling/")
    browser.post(f"{P}/labeling/dataset/", {"name": "parcels"})
    item = browser.post(f"{P}/runs/label/", {"runs": chosen.pk}, follow=True).context["card"].item
    browser.post(f"{P}/labeling/{item.pk}/", {"action": "right"})
    assert labeled(desk, "parcels")["Gift cards"] == chosen.output


def test_an_erasure_reaches_answers_and_fingerprints(desk):
    report(desk, "Zoe is late")
    report(desk, "Who called?", score=0)
    label(desk, "It was Zoe")
    desk.erase("Zoe")
    assert set(QueueItem.objects.values_list("answer", "fingerprint")) == {
        ("It was ███", ""),
        ("", ""),
    }
