"""Doubted labels, from the end of a job to a person's decision."""

import pytest

from playbooks.datasets.doubts import doubt_correct, doubt_keep
from playbooks.datasets.edits import example_delete, example_edit
from playbooks.datasets.selectors import datasets, doubts
from playbooks.domain.audit import Action
from playbooks.domain.doubts import usable_suggestion
from playbooks.domain.erasing import MARK
from playbooks.domain.errors import Conflict
from playbooks.domain.examples import Example, Split
from playbooks.domain.jobs import DoubtedLabel, JobOutput, JobResult
from playbooks.jobs.claims import Claim
from playbooks.models import Dataset, LabelDoubt
from tests.support import parcels
from tests.support.desk import at_once

CSV = parcels.CSV.replace("wet parcel #001#,freight", "wet parcel #001#,billing")
DOUBT = DoubtedLabel(
    line=3,
    input="wet parcel #001#",
    expected="billing",
    reason="Every other <b>wet</b> parcel goes to freight.",
    suggested="Freight",
)
POSITION = 1
PAGE, LIST = "/t/acme/datasets/parcels/", "/datasets/parcels/doubted-labels"


@pytest.fixture
def dataset(desk):
    return desk.dataset(CSV)


def latest(desk):
    return datasets.dataset(desk.operator, "parcels")


def answer(desk):
    return datasets.example(latest(desk), POSITION).expected


def ended(job, *doubted):
    Claim.take(job.pk).succeed(JobOutput(JobResult(doubted_labels=doubted or (DOUBT,))))
    return job


def doubting(desk, *doubted):
    return ended(desk.start(latest(desk)), *doubted)


def decide(desk, job, decision, **form):
    url = f"/t/acme/doubted-labels/{job.doubts.get().pk}/{decision}/"
    return desk.browser("editor", hx_request="true").post(url, form).text


def test_a_doubt_shows_on_both_pages_and_changes_nothing_until_it_is_corrected(desk, dataset):
    job = doubting(desk)
    pages = (PAGE, f"/t/acme/jobs/{job.pk}/")
    for url in pages:
        page = desk.browser("editor").get(url).text
        assert "Every other &lt;b&gt;wet&lt;/b&gt; parcel" in page
        assert "Correct to freight" in page
        assert "Run the job again" not in page
        assert "Correct to" not in desk.browser("viewer").get(url).text
    assert (answer(desk), latest(desk).version) == ("billing", 1)

    assert "Run the job again" in decide(desk, job, "correct", expected="freight")
    assert (answer(desk), latest(desk).version) == ("freight", 2)
    assert datasets.example(dataset, POSITION).expected == "billing"
    (event,) = desk.events(Action.DOUBT_CORRECTED)
    assert (event.actor, event.payload.data["after"]["expected"]) == ("acme-editor", "freight")
    assert "corrected" in desk.browser().get("/t/acme/audit/").text
    for url in pages:
        page = desk.browser("editor").get(url).text
        assert "Correct to" not in page
        assert "Run the job again" in page

    desk.start(latest(desk))
    assert "Run the job again" not in desk.browser("editor").get(PAGE).text


def test_two_jobs_doubts_are_one_and_a_kept_label_is_not_listed_again(desk, dataset):
    api, first = desk.api("editor"), doubting(desk)
    example_delete(actor=desk.operator, dataset=dataset, position=0)
    second, running = doubting(desk), desk.start(latest(desk))
    (listed,) = api.get(LIST).json()["items"]
    assert (listed["job"], listed["example"], listed["suggested"]) == (second.pk, 1, "freight")

    assert "Kept" in decide(desk, first, "keep")
    assert not ended(running).doubts.exists()
    assert api.get(LIST).json()["count"] == 0
    assert api.get(f"{LIST}?status=kept").json()["count"] == 1
    assert api.post(f"/doubted-labels/{listed['id']}/correct").status_code == 409
    assert (answer(desk), len(desk.events(Action.DOUBT_KEPT))) == ("billing", 1)

    example_edit(actor=desk.operator, dataset=dataset, position=POSITION, expected="general")
    doubting(desk, DOUBT.model_copy(update={"expected": "general"}))
    (listed,) = api.get(LIST).json()["items"]
    corrected = api.post(f"/doubted-labels/{listed['id']}/correct").json()
    assert (corrected["status"], corrected["corrected_to"]) == ("corrected", "freight")


@pytest.mark.parametrize("decision", ["correct", "keep"])
@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        ({"expected": "general"}, "its answer is now “general”"),
        ({"inputs": {"ticket": "a refund"}}, "its input is now “a refund”"),
        ("delete", "has since been deleted"),
        ("keep", "acme-editor has already kept this label"),
        ("correct", "acme-editor has already corrected this label to “tracking”"),
    ],
)
def test_a_decision_from_an_old_page_is_refused_with_what_changed(
    desk, dataset, decision, meanwhile, said
):
    job, example = doubting(desk), {"dataset": dataset, "position": POSITION}
    if meanwhile == "delete":
        example_delete(actor=desk.operator, **example)
    elif isinstance(meanwhile, dict):
        example_edit(actor=desk.operator, **example, **meanwhile)
    else:
        decide(desk, job, meanwhile, expected="tracking")
    before = datasets.example_values(latest(desk)), list(LabelDoubt.objects.values())
    assert said in decide(desk, job, decision, expected="freight")
    assert (datasets.example_values(latest(desk)), list(LabelDoubt.objects.values())) == before
    assert "Doubted labels" not in desk.browser().get(PAGE).text


def test_a_doubt_outlives_a_move_to_another_split(desk, dataset):
    job = doubting(desk)
    split = next(s for s in Split if s != datasets.example(dataset, POSITION).split)
    example_edit(actor=desk.operator, dataset=dataset, position=POSITION, split=split)
    decide(desk, job, "correct", expected="freight")
    assert (answer(desk), datasets.example(latest(desk), POSITION).split) == ("freight", split)


def test_an_unusable_answer_is_refused_and_what_was_typed_stays(desk, model_server):
    desk.connect(model_server, teacher="local")
    rows = (f'{{"ticket": "wet {n}", "expected": {{"team": "t{n}"}}}}' for n in range(9))
    desk.dataset("\n".join(rows))
    job = doubting(desk, DOUBT.model_copy(update={"line": 2}))
    said = decide(desk, job, "correct", expected="{team: freight")
    assert "must be a JSON object" in said
    assert "{team: freight</textarea>" in said
    refused = desk.api().post(f"/doubted-labels/{job.doubts.get().pk}/correct")
    assert (refused.status_code, Dataset.objects.count()) == (422, 1)
    decide(desk, job, "correct", expected='{"team": "freight"}')
    assert answer(desk) == '{"team": "freight"}'


@pytest.mark.parametrize(
    ("expected", "labels", "suggested", "usable"),
    [
        ("a_b", ["a_b", "c_d"], "C d.", "c_d"),
        ("a_b", ["a_b", "c_d"], "e", ""),
        ("a_b", ["a_b", "c_d"], "A_B", ""),
        ('{"a": 1, "b": 2}', [], '{"b": 3}', '{"a": 1, "b": 3}'),
        ('{"a": 1, "b": 2}', [], '{"c": 3}', ""),
        ('{"a":1}', [], '{"a": 1}', ""),
        ('{"a": 1}', [], "a should be 2", ""),
        ("12", [], "about twenty", ""),
        ("12", [], "21", "21"),
        ("Paris", [], " Rome ", "Rome"),
        ("Paris", [], "", ""),
    ],
)
def test_a_suggestion_is_offered_only_if_it_is_a_valid_answer(expected, labels, suggested, usable):
    assert usable_suggestion(suggested, Example(1, {"q": "?"}, expected), labels) == usable


def test_examples_that_share_a_line_are_told_apart(desk, dataset):
    dataset.examples.update(line=DOUBT.line)
    assert doubting(desk).doubts.get().example.position == POSITION


def test_an_erasure_reaches_a_doubt_and_leaves_it_open(desk, dataset):
    job = doubting(desk)
    desk.erase("parcel")
    (doubt,) = doubts.of_job(job)
    assert doubt.is_open
    assert doubt.row.reason == DOUBT.reason.replace("parcel", MARK)


@pytest.mark.django_db(transaction=True)
def test_of_two_decisions_at_once_one_stands(desk, dataset, monkeypatch):
    monkeypatch.setattr("playbooks.background._send", lambda *task: None)
    (doubt,) = doubts.of_job(doubting(desk))
    outcomes = at_once(
        lambda: doubt_correct(actor=desk.operator, doubt=doubt),
        lambda: doubt_keep(actor=desk.operator, doubt=doubt),
    )
    assert sum(isinstance(outcome, Conflict) for outcome in outcomes) == 1
    decision = LabelDoubt.objects.get().decision
    assert answer(desk) == {"corrected": "freight", "kept": "billing"}[decision]
