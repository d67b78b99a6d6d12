import json

from playbooks.datasets.selectors import datasets
from playbooks.domain.audit import Action
from playbooks.models import Signature
from tests.support.forms import submit
from tests.support.live import LESSON, fail, signal, teaching, work

P = "/playbooks/support"
PAGES = f"/t/acme{P}"
TOLD = {"example": "<b>wet</b> box", "prediction": "billing", "feedback": "<i>Wrong</i> queue."}


def examples(desk, slug):
    rows = datasets.examples(datasets.dataset(desk.operator, slug))
    return [(row.inputs, row.expected) for row in rows]


def test_the_pages_and_the_reviewer_see_what_became_of_each_item(desk, model_server):
    browser, api = desk.browser("viewer"), desk.api("editor")
    fail(desk, signal(tool="<script>"))
    page = browser.get(f"{PAGES}/learning/").text
    for shown in ("&lt;script&gt;: no order #", "Not learned from", "no language model"):
        assert shown in page

    model_server.script = teaching()
    desk.connect(model_server)
    runs = [fail(desk, signal(order)) for order in range(3)]
    api.post(f"{P}/updates", TOLD)
    assert "Under way" in browser.get(f"{PAGES}/learning/feedback/").text
    work()
    assert json.loads(model_server.requests[-1].user)["waiting_for_review"] == [LESSON]
    (op,) = desk.ops()
    api.post(f"{P}/feedback", {"harmful": ["b-99"], "comment": "<i>Slow</i>"})
    for path, shown in (
        (f"{PAGES}/learning/", ["3 runs", "Waits for review", LESSON, "4 of 200 model calls"]),
        (f"{PAGES}/learning/feedback/", ["&lt;i&gt;Wrong", "Waits for review", LESSON]),
        (f"{PAGES}/learning/comments/", ["&lt;i&gt;Slow", "0 votes counted", "b-99"]),
        (f"/t/acme/ops/{op.pk}/", ["proposed 2 times", "3 runs", "&lt;i&gt;Wrong"]),
        (f"/t/acme/jobs/{op.proposal.job_id}/", [f"runs/{runs[0].pk}/", "No order #0"]),
        (f"{PAGES}/runs/{runs[1].pk}/", ["Earlier updates cover"]),
    ):
        page = browser.get(path).text
        assert [text for text in shown if text not in page] == [], path

    latest, unlearned = api.get(f"{P}/signatures").json()["items"]
    assert (latest["runs"], latest["standing"], latest["operations"]) == (3, "waiting", [op.pk])
    assert (unlearned["job"], unlearned["standing"]) == (None, None)
    listed = browser.get(f"{PAGES}/runs/?signature={latest['id']}").context["rows"]
    assert [run for run, *_ in listed] == runs[::-1]
    updates = api.get(f"{P}/updates").json()["items"]
    assert [(u["prompted_by"], u["run"]) for u in updates] == [
        ("feedback", None),
        ("failure", runs[0].pk),
    ]


def test_an_item_becomes_an_example_without_its_answer_among_the_inputs(desk):
    browser = desk.browser("editor")
    record = {"ticket": "Box was wet", "team": "freight"}
    job = desk.api("app").post(f"{P}/updates", TOLD | {"example": record}).json()
    for _ in range(2):
        browser.post(f"{PAGES}/learning/{job['id']}/example/", {"expected": "freight"})
    assert examples(desk, "support-live") == [({"ticket": "Box was wet"}, "freight")]
    assert "An example in" in browser.get(f"{PAGES}/learning/feedback/").text

    url = f"{PAGES}/learning/runs/{fail(desk, input={'to': 'Oslo', 'kg': 2}).pk}/example/"
    refused = browser.post(url, {"expected": "tracking"}).text
    assert "inputs are “ticket”" in refused
    assert "tracking</textarea>" in refused
    browser.post(url, {"expected": "tracking", "inputs": "Where is it?", "slug": "support-live"})
    assert examples(desk, "support-live")[1:] == [({"ticket": "Where is it?"}, "tracking")]


def test_an_editor_has_a_fruitless_update_learn_again_once(desk, model_server):
    model_server.script = teaching([])
    desk.connect(model_server)
    url = f"{PAGES}/learning/{fail(desk).updates.get().pk}/retry/"
    browser = desk.browser("editor")
    assert browser.post(url).status_code == 409
    work()
    assert url in browser.get(f"{PAGES}/learning/").text
    model_server.script = teaching()
    assert [browser.post(url).status_code for _ in range(2)] == [302, 409]
    work()
    (op,) = desk.ops()
    assert (op.section, op.proposal.job_id) == (
        "failures_to_avoid",
        Signature.objects.get().update_id,
    )


def test_the_page_and_the_api_change_the_same_audited_settings(desk):
    api = desk.api("admin")
    form = {"dedupe": "on", "min_signals": 2, "daily_calls": 50, "max_section_size": 25}
    page = f"{PAGES}/learning/settings/"
    submit(desk.browser("admin"), page, "learning-settings", from_failures=None, **form)
    changed = api.send("PUT", f"{P}/learning", {"daily_calls": 0}).json()
    assert changed == form | {
        "from_failures": False,
        "dedupe": True,
        "daily_calls": 0,
        "calls_today": 0,
    }
    for field, value in (("min_signals", 0), ("daily_calls", -1), ("dedup", False)):
        refused = api.send("PUT", f"{P}/learning", {field: value})
        assert (refused.status_code, field in refused.text) == (422, True)
    assert api.send("PUT", f"{P}/learning", api.get(f"{P}/learning").json()).json() == changed
    assert len(desk.events(Action.POLICY_CHANGED)) == 2
