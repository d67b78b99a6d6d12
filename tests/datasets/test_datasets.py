from functools import partial

import pytest

from dashboard.downloads import dataset_download
from playbooks.datasets.datasets import dataset_from_examples, upload_stage
from playbooks.datasets.edits import (
    dataset_append,
    example_add,
    example_delete,
    example_edit,
    example_version,
)
from playbooks.datasets.selectors import datasets
from playbooks.domain.checks import Check
from playbooks.domain.errors import Conflict, Invalid, NotFound
from playbooks.domain.examples import Example, Split
from playbooks.formats.example_files import ExportFormat
from playbooks.models import Dataset
from tests.support.desk import at_once
from tests.support.example_files import jsonl, read, turns

SMALL = "text,label,split\nwet,freight,train\nWET,delay,train\nlate,delay,test\n"


def values(dataset):
    return [row.as_value() for row in datasets.examples(dataset)]


def latest(desk):
    return datasets.dataset(desk.operator, "parcels")


def test_a_fix_is_audited_and_brings_labels_and_findings_up_to_date(desk):
    dataset = desk.dataset(SMALL, label_task=True)
    assert dataset.findings[0]["kind"] == "conflicts"
    example_edit(actor=desk.operator, dataset=dataset, position=0, expected="delay")
    now = latest(desk)
    assert (now.pk, now.labels) == (dataset.pk, ["delay"])
    assert [finding["kind"] for finding in now.findings] == ["duplicates"]
    change = desk.events("example.edited")[0].payload.data
    assert (change["before"]["expected"], change["after"]["expected"]) == ("freight", "delay")


def test_a_version_that_a_job_has_used_never_changes(desk):
    used = desk.dataset(SMALL, label_task=True)
    job, before = desk.start(used), values(used)
    given = {"actor": desk.operator, "dataset": used}
    example_edit(**given, position=0, expected="freight")
    assert latest(desk).version == 1  # nothing changed
    example_edit(**given, position=0, inputs={"text": "soaked"})
    example_delete(**given, position=1)
    dataset_append(**given, draft=read("text,label\ntorn,freight"))
    job.refresh_from_db()
    assert (values(job.dataset), job.dataset.version, job.dataset.count) == (before, 1, 3)
    assert [example.input_text for example in values(latest(desk))] == ["soaked", "late", "torn"]
    assert [dataset.version for dataset in datasets.datasets(desk.operator)] == [2]


@pytest.mark.django_db(transaction=True)
def test_two_edits_at_once_make_one_new_version_and_both_hold(desk):
    used = desk.dataset(SMALL, label_task=True)
    desk.start(used)
    edit = partial(example_edit, actor=desk.operator, dataset=used, expected="new")
    at_once(partial(edit, position=0), partial(edit, position=2))
    assert Dataset.objects.count() == 2
    assert [example.expected for example in values(latest(desk))] == ["new", "delay", "new"]


def test_equal_inputs_stay_in_one_split_through_edits(desk):
    edit = partial(example_edit, actor=desk.operator, dataset=desk.dataset(SMALL))
    edit(position=0, split=Split.VALIDATION)
    assert latest(desk).splits == {"train": 0, "validation": 2, "test": 1}
    assert edit(position=2, inputs={"text": "Wet"}).split == "validation"


def test_a_bad_or_stale_edit_changes_nothing(desk):
    dataset = desk.dataset(SMALL)
    before = values(dataset)
    edit = partial(example_edit, actor=desk.operator, dataset=dataset, position=0)
    for changes in ({"expected": " "}, {"inputs": {"nope": "a"}}, {"checks": ["python: 1"]}):
        with pytest.raises(Invalid):
            edit(**changes)
    with pytest.raises(Conflict, match="has changed since you saw it"):
        edit(expected="new", version=example_version(before[1]))
    assert (values(latest(desk)), desk.events("example.edited")) == (before, [])


def test_an_id_is_never_used_again_and_the_last_example_stays(desk):
    given = {"actor": desk.operator, "dataset": desk.dataset("text,label\na,x\nb,y")}
    example_delete(**given, position=1)
    with pytest.raises(Conflict, match="last example"):
        example_delete(**given, position=0)
    assert example_add(**given, inputs={"text": "c"}, expected="z").position == 2
    with pytest.raises(NotFound):
        example_delete(**given, position=1)


def test_appending_moves_nothing_and_keeps_the_shares(desk):
    def rows(numbers):
        return "question,answer\n" + "".join(f"q{n},{'ab'[n % 2]}\n" for n in numbers)

    dataset = desk.dataset(rows(range(50)))
    before = values(dataset)
    now, _ = dataset_append(actor=desk.operator, dataset=dataset, draft=read(rows(range(50, 100))))
    assert values(now)[:50] == before
    assert now.splits == {"train": 60, "validation": 20, "test": 20}
    assert len({example.line for example in values(now)}) == 100


def test_an_appended_row_joins_its_equal_whatever_its_file_says(desk):
    given = {"actor": desk.operator, "dataset": desk.dataset(SMALL)}
    given["draft"] = read("query,answer,split\nLate,delay,train\nnew,delay,validation")
    given["upload"] = upload_stage(actor=desk.operator, name="more", data=SMALL.encode())
    now, notes = dataset_append(**given)
    assert [example.split for example in values(now)[3:]] == ["test", "validation"]
    assert notes == ["Rows went to the split that already has their input: line 2."]
    with pytest.raises(Conflict, match="saved already"):
        dataset_append(**given)


def test_appended_chats_stay_chats(desk):
    chat = jsonl({"messages": turns(system="In French.", user="Yes", assistant="Oui")})
    draft = read(chat, options={"instruction": ""})
    now, _ = dataset_append(actor=desk.operator, dataset=desk.dataset(SMALL), draft=draft)
    first, *_, last = values(now)
    assert (first.input_text, first.turns) == ("wet", ())
    assert last.turns == (("system", "In French."), ("user", "Yes"))


def test_a_run_becomes_an_example_once_whatever_its_lone_input_is_named(desk):
    add = partial(example_add, actor=desk.operator, dataset=desk.dataset(SMALL), expected="lost")
    row = add(inputs={"input": " LATE\r\n"})
    assert row.as_value() == Example(5, {"text": "LATE"}, "lost", Split.TEST)
    assert add(inputs={"query": "LATE"}).position == row.position
    assert (latest(desk).count, len(desk.events("example.added"))) == (4, 1)
    with pytest.raises(Invalid, match="inputs are “text”, but these are “a”, “b”"):
        add(inputs={"a": "1", "b": "2"})


def test_a_dataset_is_made_from_values_and_gives_them_back(desk):
    check = Check.parse("not-contains-any: a, b")
    examples = [
        Example(1, {"z": "one", "a": "1"}, "No", Split.TEST, alternatives=("N",)),
        Example(2, {"z": "two", "a": ""}, str(check), Split.TEST, checks=(check,)),
    ]
    make = partial(dataset_from_examples, actor=desk.operator)
    stored = values(make(slug="kept", examples=examples, keep_splits=True))
    assert (stored, list(stored[0].inputs)) == (examples, ["z", "a"])
    assert make(slug="split", examples=examples).splits["train"] == 1
    with pytest.raises(Invalid, match="Example 3: An example needs an expected answer"):
        make(slug="bad", examples=[*examples, Example(0, {"z": "three"}, "")])
    assert Dataset.objects.count() == 2


def test_splits_are_the_users_own_only_where_they_gave_some(desk):
    make = partial(
        dataset_from_examples, actor=desk.operator, examples=[Example(1, {"a": "b"}, "c")]
    )
    assert desk.dataset(SMALL, slug="given").has_own_splits
    assert make(slug="kept", keep_splits=True).has_own_splits
    assert not desk.dataset("text,label,split\na,x,\nb,y,", slug="blank").has_own_splits
    assert not make(slug="split").has_own_splits


def test_moving_an_example_makes_the_splits_of_the_next_version_the_users_own(desk):
    job = desk.start(desk.dataset())
    given = {"actor": desk.operator, "dataset": job.dataset}
    row = example_add(**given, inputs={"text": "new"}, expected="freight")
    example_edit(**given, position=row.position, expected="billing", split=Split(row.split))
    example_delete(**given, position=0)
    dataset_append(**given, draft=read("text,label\ntorn,freight"))
    assert not latest(desk).has_own_splits
    other = Split.TEST if row.split == Split.TRAIN else Split.TRAIN
    example_edit(**given, position=row.position, split=other)
    dataset_append(**given, draft=read("text,label\nbent,freight"))
    assert [d.has_own_splits for d in Dataset.objects.order_by("version")] == [False, True]


def test_appending_a_file_with_splits_makes_them_the_users_own(desk):
    now, _ = dataset_append(actor=desk.operator, dataset=desk.dataset(), draft=read(SMALL))
    assert now.has_own_splits


@pytest.mark.parametrize("file_format", ExportFormat)
def test_an_export_remembers_that_nobody_chose_its_splits_until_they_change(desk, file_format):
    exported = dataset_download(desk.dataset(), file_format).content.decode()
    assert not desk.dataset(exported, slug="same").has_own_splits
    moved = exported.replace('"train"', '"test"', 1)
    assert desk.dataset(moved, slug="moved").has_own_splits
