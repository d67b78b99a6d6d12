"""An answer that is typed on a page fits its dataset, or its author has said that it is meant."""

import re
from importlib import import_module

import pytest
from django.apps import apps

from playbooks.datasets.edits import example_delete, example_version
from playbooks.datasets.selectors import datasets
from playbooks.models import Dataset, Run
from playbooks.programs.programs import program_set_metric
from tests.support.live import fail

JSON = 'ticket,answer\nfirst,"{""queue"": ""a""}"\nsecond,"{""queue"": ""b""}"\n'
NUMBERS = "ticket,answer\nfirst,1\nsecond,2.5\n"


def make(desk, run, **form):
    url = f"/t/acme/playbooks/support/learning/runs/{run.pk}/example/"
    return desk.browser().post(url, {"slug": "parcels", **form})


def last_answer(desk):
    return datasets.examples(datasets.dataset(desk.operator, "parcels")).last().expected


def box_in(page):
    return re.search(r'name="meant" value="(\w+)"', page.text)[1]


@pytest.mark.parametrize(
    ("data", "typed", "told"),
    [
        (None, "frieght", "Did you mean “freight”?"),
        (JSON, "Send it to queue a.", "other answers are JSON"),
        (JSON, '{"qeue": "a"}', "No other answer has the field “qeue”"),
        (NUMBERS, "several", "other answers are numbers"),
    ],
)
def test_an_unusual_answer_is_saved_only_once_it_is_meant(desk, data, typed, told):
    count, run = desk.dataset(data).count, fail(desk)
    page = make(desk, run, expected=typed)
    assert told in page.text
    assert make(desk, run, expected=f"x{typed}", meant=box_in(page)).status_code == 200
    assert (Dataset.objects.get().count, Run.objects.get().example_in) == (count, "")
    make(desk, run, expected=typed, meant=box_in(page))
    assert last_answer(desk) == typed


def test_a_label_takes_its_spelling_and_a_contradiction_is_refused(desk):
    desk.dataset()
    make(desk, fail(desk), expected="Freight.")
    assert last_answer(desk) == "freight"
    page = make(desk, fail(desk, input="where is my ORDER?"), expected="billing")
    assert "has this input, with the answer “freight”" in page.text
    assert 'name="meant"' not in page.text
    assert last_answer(desk) == "freight"


def test_a_new_dataset_starts_with_an_answer_that_the_metric_can_score(desk):
    program_set_metric(actor=desk.operator, playbook=desk.playbook, metric="json_fields")
    assert "cannot score this example" in make(desk, fail(desk), expected="Prose.").text
    assert not Dataset.objects.exists()


def test_an_examples_own_pages_offer_the_labels_and_ask_too(desk):
    dataset, browser = desk.dataset(), desk.browser()
    example = datasets.example(dataset, 0).as_value()
    form = {
        "input_0": "Damp",
        "expected": "frieght",
        "split": "train",
        "version": example_version(example),
    }
    for page in ("0", "new"):
        url = f"/t/acme/datasets/parcels/examples/{page}/"
        assert '<datalist id="labels"><option value="billing">' in browser.get(url).text
        assert "Did you mean “freight”?" in browser.post(url, form).text
    assert Dataset.objects.get().labels == dataset.labels


def test_a_run_stops_claiming_an_example_that_was_deleted(desk):
    dataset, runs = desk.dataset(), [fail(desk, input=text) for text in ("Damp", "Soaked")]
    for run in runs:
        make(desk, run, expected="freight")
    example_delete(actor=desk.operator, dataset=dataset, position=dataset.count)
    pages = [desk.browser().get(f"/t/acme/playbooks/support/runs/{r.pk}/").text for r in runs]
    assert ["An example in" in page for page in pages] == [False, True]
    assert "Make example" in pages[0]


def test_an_upgrade_finds_the_examples_that_runs_claim(desk):
    desk.dataset(NUMBERS)
    for given in ("first", {"ticket": "second", "lang": "en"}, "deleted since"):
        fail(desk, input=given)
    Run.objects.update(example_in="parcels")
    import_module("playbooks.migrations.0014_deleted_datasets_and_examples").find_examples(
        apps, None
    )
    claims = Run.objects.order_by("pk").values_list("example_in", "example_position")
    assert list(claims) == [("parcels", 0), ("parcels", 1), ("", None)]
