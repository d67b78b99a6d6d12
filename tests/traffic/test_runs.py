from datetime import timedelta

from django.utils import timezone

from playbooks.domain.runs import RunReport
from playbooks.models import Run
from playbooks.traffic.feedback import feedback_record
from playbooks.traffic.runs import run_record, runs_prune
from playbooks.traffic.selectors import runs

P = "/playbooks/support"
PAGES = f"/t/acme{P}"
EUROS = "Quote prices in euros."


def record(desk, **said):
    return run_record(actor=desk.operator, playbook=desk.playbook, report=RunReport(**said))


def test_a_run_is_kept_as_sent_and_its_key_stores_nothing_twice(desk):
    api = desk.api("app")
    body = {
        "key": "k",
        "signals": [{"kind": "tool_error", "message": "配送が遅い", "attempt": 2}],
        "input": {"items": ["Box was wet"]},
        "output": "7",
        "revision": 0,
        "trace_url": "https://traces.example/t?id=1#span",
    }
    first = api.post(f"{P}/runs", body).json()
    assert first["job"] is None
    assert api.post(f"{P}/runs", body | {"output": "other"}).json() == first
    (stored,) = desk.api("viewer").get(f"{P}/runs?failed=true").json()["items"]
    assert stored.items() >= (body | {"id": first["id"], "score": None, "outcome": 0}).items()
    assert [record(desk, key=key)[1] for key in ("k", "", "")] == [False, True, True]


def test_a_bad_run_is_refused_by_its_field(desk):
    api = desk.api("app")
    for field, value in (
        ("revision", 1),
        ("trace_url", "javascript:alert(1)"),
        ("signals", [{"kind": "oops", "message": ""}]),
        ("input", float("nan")),
    ):
        refused = api.post(f"{P}/runs", {field: value})
        assert (refused.status_code, field in refused.text) == (422, True)
    assert not Run.objects.exists()


def test_the_chart_marks_the_revision_that_hurt(desk):
    for number in range(3):
        desk.add(f"Quote price {number} in euros.")
    for revision, good in ((0, 11), (1, 12), (3, 3), (None, 0)):
        for number in range(12):
            record(desk, revision=revision, score=number < good)
    found = runs.outcomes(desk.playbook)
    assert [(s.revision.number, s.is_worse, s.is_better) for s in found.by_revision] == [
        (0, False, False),
        (1, False, False),
        (3, True, False),
    ]
    assert (found.by_revision[-1].rate.mean, found.unplaced) == (0.25, 12)
    browser = desk.browser("viewer")
    page = browser.get(f"{PAGES}/trends/outcomes/").text
    for shown in ("Worse than revision 1", "?to=3&amp;from=1", "25.0%", "9 to 53%"):
        assert shown in page
    for query, count in (("revision=3&show=failed", 9), ("revision=0", 12), ("revision=x", 48)):
        assert len(browser.get(f"{PAGES}/runs/?{query}").context["rows"]) == count


def test_a_harmful_vote_leads_to_its_run_in_either_order_until_the_run_is_pruned(desk, settings):
    bullet, browser = desk.add(EUROS), desk.browser("viewer")
    early, _ = record(desk, key="early", input="<script>", revision=1, bullet_ids=[bullet.id, "x"])
    desk.edit(bullet, content="Quote prices in pounds.")
    for key in ("early", "late", ""):
        said = {"harmful": [bullet.id], "run_key": key, "comment": f"Wrong {key}."}
        feedback_record(actor=desk.operator, playbook=desk.playbook, **said)

    def linked():
        page = browser.get(f"{PAGES}/bullet/{bullet.id}/").text
        assert "Wrong early." in page
        return {run.key for run in Run.objects.all() if f"{PAGES}/runs/{run.pk}/" in page}

    record(desk)
    assert linked() == {"early"}
    record(desk, key="late")
    assert linked() == {"early", "late"}
    page = browser.get(f"{PAGES}/runs/{early.pk}/").text
    for shown in ("&lt;script&gt;", EUROS, "Wrong early.", "is no bullet"):
        assert shown in page
    assert "Wrong late." not in page

    settings.RUN_DAYS = 7
    for key, days in (("early", 8), ("late", 6)):
        Run.objects.filter(key=key).update(stored_at=timezone.now() - timedelta(days=days))
    runs_prune()
    assert (linked(), desk.bullet(bullet.id).harmful) == ({"late"}, 3)
    assert browser.get(f"{PAGES}/runs/{early.pk}/").status_code == 404
