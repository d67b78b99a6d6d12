"""Datasets through the API and the pages."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from playbooks.models import Dataset, Upload
from tests.support.confirming import confirm, post_confirmed
from tests.support.example_files import workbook
from tests.support.forms import submit

D = "/t/acme/datasets"
JAPANESE = "配送が遅い 🙂"
TICKETS = f"text,label\n{JAPANESE},delay\n<b>100%</b> wet,freight\nÉté,delay\nété,freight\n"
SHEETS = workbook(
    March=[["text", "label"], ["wet", "freight"]], April=[["text", "label"], ["late", "delay"]]
)


def file(data, content_type="text/csv"):
    return SimpleUploadedFile(
        "a.txt", data.encode() if isinstance(data, str) else data, content_type
    )


def examples(api, query="", slug="parcels"):
    return api.get(f"/datasets/{slug}/examples?{query}").json()["items"]


@pytest.mark.parametrize("kind", ["application/vnd.ms-excel", "application/octet-stream"])
def test_a_file_is_accepted_by_its_content(desk, kind):
    made = desk.api().upload("/datasets", slug="a", file=file(TICKETS, kind)).json()
    assert (made["count"], made["warnings"]) == (
        4,
        ["Equal inputs have different answers: lines 4, 5."],
    )


def test_the_api_says_which_field_settles_what_is_unclear(desk):
    api = desk.api()
    for data, field, value in [(SHEETS, "sheet", "April"), ("a,b,c\n1,2,3", "expected", "c")]:
        asked = api.upload("/datasets", slug=field, file=file(data))
        assert asked.status_code == 422
        assert asked.json()["error"]["message"].endswith(f"in the field “{field}”.")
        made = api.upload("/datasets", slug=field, file=file(data), **{field: value})
        assert made.status_code == 201
    assert examples(api, slug="expected")[0]["inputs"] == {"a": "1", "b": "2"}


def test_examples_are_searched_by_their_values_alone(desk):
    desk.dataset(TICKETS + "ÉTÉ,delay\n")
    api = desk.api()
    for query, lines in {
        "q=ÉTÉ": [4, 5, 6],
        "q=%25": [3],
        "q=text": [],
        "q=été+FREI": [5],
        "answer=freight": [3, 5],
        "finding=conflicts": [4, 6, 5],
        "finding=leaks": [],
    }.items():
        assert [example["line"] for example in examples(api, query)] == lines, query


def test_a_dataset_is_fixed_extended_and_exported_through_the_api(desk):
    api, url = desk.api(), "/datasets/parcels"
    desk.start(desk.dataset(TICKETS, label_task=True))
    fixed = api.send("PATCH", f"{url}/examples/1", {"alternatives": ["damage"]}).json()
    assert (fixed["alternatives"], fixed["version"]) == (["damage"], 2)
    assert [api.send("DELETE", f"{url}/examples/3").status_code for _ in range(2)] == [204, 404]
    assert api.post(f"{url}/examples", {"inputs": {"q": "=1"}, "expected": "-"}).status_code == 201
    longer = api.upload(f"{url}/append", file=file("text,label\ntorn,new\nblank,\n")).json()
    assert (longer["count"], longer["warnings"][1]) == (5, "New labels: “new”.")
    assert len(examples(api, "version=1")) == 4

    def content(slug):
        return [e | {"id": 0, "line": 0, "version": 0} for e in examples(api, slug=slug)]

    for name in ("csv", "jsonl"):
        export = api.get(f"{url}/export?format={name}")
        assert JAPANESE in export.text
        again = api.upload("/datasets", slug=name, file=file(export.content)).json()
        assert (content(name), again["labels"]) == (content("parcels"), longer["labels"])


def test_the_preview_asks_for_the_sheet_and_then_appends_it(desk):
    desk.dataset(TICKETS)
    browser = desk.browser()
    asked = browser.post(f"{D}/parcels/append/", {"file": file(SHEETS)}, follow=True)
    assert "Say which sheet" in asked.text
    url = asked.redirect_chain[-1][0]
    assert "With 1 new example, from line 6 on" in browser.get(f"{url}?sheet=April").text
    choice = {"input": "text", "expected": "label", "save": 1}
    saved = browser.post(f"{url}?sheet=April", choice)
    assert browser.get(f"{url}progress/").status_code == 404  # the old page asks once more
    assert "Added 1 example." in browser.get(saved.url).text
    assert (Dataset.objects.get().count, Upload.objects.count()) == (5, 0)


def test_a_large_file_is_read_by_its_preview_which_counts_the_rows(desk):
    browser = desk.browser()
    data = "text,label\n" + f"{'wet ' * 15},freight\n" * 5000 + "a,b,c\n"
    sent = browser.post(f"{D}/", {"file": file(data)}, headers={"HX-Request": "true"})
    assert "Line 5002 has 3 cells" in browser.get(sent["HX-Redirect"]).text
    assert "5,000 rows so far" in browser.get(sent["HX-Redirect"] + "progress/").text


def test_an_example_is_found_fixed_and_deleted_in_the_pages(desk):
    desk.dataset(TICKETS)
    browser, url = desk.browser(), f"{D}/parcels/examples/3/"
    page = browser.get(f"{D}/parcels/").text
    assert JAPANESE in page
    assert "&lt;b&gt;100%" in page
    assert f"{url}?finding=conflicts" in browser.get(f"{D}/parcels/?finding=conflicts").text
    assert "needs an expected answer" in submit(browser, url, "example", expected="").text
    question = browser.post(f"{url}delete/")
    saved = submit(browser, f"{url}?q=a", "example", expected="delay")
    assert saved.redirect_chain == [(f"{D}/parcels/?q=a", 302)]
    assert "has changed since you were asked" in confirm(browser, question).text
    assert "Example deleted." in post_confirmed(browser, f"{url}delete/", follow=True).text
    assert "<textarea" not in desk.browser("viewer").get(f"{D}/parcels/examples/0/").text
    assert "line 5 of dataset parcels" in browser.get("/t/acme/audit/").text


def test_checks_are_edited_or_replaced_by_an_answer(desk):
    dataset = desk.dataset("topic,__expected\nFrozen water,icontains: ice\n")
    browser, url = desk.browser(), f"{D}/parcels/examples/0/"
    for changes, expected, checks in [
        ({"check_1": "not-is-json"}, "icontains: ice\nnot-is-json", 2),
        ({"expected": "ice"}, "ice", 0),
    ]:
        submit(browser, url, "example", **changes)
        example = dataset.examples.get().as_value()
        assert (example.expected, len(example.checks)) == (expected, checks)


ORDERS = "message,team,qty,code\nwet,freight,2,007\nlate,delay,,=1\n"


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_several_expected_columns_are_uploaded_appended_and_exported(desk, file_format):
    api = desk.api()
    api.upload("/datasets", slug="a", file=file(ORDERS), expected=["code", "team", "qty"])
    longer = api.upload("/datasets/a/append", file=file("Qty,code,team,message\n3,,freight,torn"))
    assert longer.json()["expected_columns"] == ["team", "qty", "code"]
    assert [example["expected"] for example in examples(api, slug="a")] == [
        '{"team": "freight", "qty": "2", "code": "007"}',
        '{"team": "delay", "qty": "", "code": "=1"}',
        '{"team": "freight", "qty": "3", "code": ""}',
    ]
    lacking = api.upload("/datasets/a/append", file=file("message,team,qty\nlost,delay,1"))
    assert "line 2 has “team”, “qty”" in lacking.json()["error"]["message"]

    export = api.get(f"/datasets/a/export?format={file_format}").content
    again = api.upload("/datasets", slug="b", file=file(export)).json()
    assert again == api.get("/datasets/a").json() | {"slug": "b"}
    first, second = ([e | {"line": 0} for e in examples(api, slug=slug)] for slug in "ab")
    assert first == second


def test_the_preview_asks_for_the_expected_columns_and_names_those_left_over(desk):
    browser = desk.browser()
    asked = browser.post(f"{D}/", {"file": file(ORDERS)}, follow=True)
    assert "Say which column holds the expected answer" in asked.text
    url, choice = asked.redirect_chain[-1][0], {"input": "message", "expected": ["qty", "team"]}
    assert "Not used: <b>code</b>" in browser.post(url, choice).text
    saved = browser.post(url, choice | {"slug": "orders", "save": 1}, follow=True)
    assert "JSON answers, 2 fields" in saved.text
    assert Dataset.objects.get().expected_columns == ["team", "qty"]
