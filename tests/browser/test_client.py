"""The live loop through the Python client, on the real web server, queue and workers."""

import pytest
from playbook_desk_client import Playbook
from playwright.sync_api import expect

from dashboard.launcher.processes import wait_until
from examples import support_app
from tests.browser.steps import ops_of, press
from tests.support import live, parcels
from tests.support.launched import ROOT

QUESTION = "Where is order #1042?"


def taught_playbook(api, slug, teacher):
    """Its program has a teacher, and no student of its own."""
    api.post("/playbooks", json={"slug": slug, "name": slug}).raise_for_status()
    connection = {"slug": slug, "base_url": teacher.url, "model": "scripted"}
    api.post("/connections", json=connection).raise_for_status()
    program = {"instruction": "Help the customer.", "student": "builtin", "teacher": slug}
    api.put(f"/playbooks/{slug}/program", json=program).raise_for_status()


def test_a_failing_tool_becomes_a_lesson_that_is_served_voted_on_and_withdrawn(
    page, product, api, model_server
):
    model_server.script = live.teaching()
    taught_playbook(api, "orders", model_server)
    token = product.manage("create_token", "main", "--role", "app").stdout
    latest = Playbook("orders", url=product.url, token=token, ttl=0)
    released = Playbook("orders", url=product.url, token=token, ttl=0, label="production")

    # As its own process, which never flushes: leaving must send the report.
    first = product.run(
        *(ROOT / ".venv/bin/python", "examples/support_app.py", "orders", QUESTION),
        PYTHONPATH="client",
        PLAYBOOK_DESK_URL=product.url,
        PLAYBOOK_DESK_TOKEN=token,
    )
    assert (first.stdout, first.stderr) == ("Sorry, I could not look that up.\n", "")
    wait_until(lambda: ops_of(api, "orders", status="pending"), seconds=60)
    (op,) = ops_of(api, "orders", status="pending")
    assert (op["section"], op["content"]) == ("failures_to_avoid", live.LESSON)
    assert "#1042 is not an order number" in model_server.teacher_requests[0].user
    assert latest.render() == ""

    page.goto(f"/t/main/ops/{op['id']}/")
    expect(page.locator(".delta")).to_contain_text(live.LESSON)
    press(page, "a")
    expect(page.get_by_role("heading", name="1 accepted")).to_be_visible()
    api.put("/playbooks/orders/labels/production", json={"revision": 2}).raise_for_status()
    for playbook in (latest, released):
        assert live.LESSON in playbook.apply_to("Help the customer.")
        assert support_app.answer(QUESTION, playbook) == "Your order is shipped."
        assert playbook.flush(30)

    page.goto("/t/main/playbooks/orders/trends/")
    expect(page.locator(".chart .trace").first).to_be_attached()
    assert sum(page.locator(".js-plotly-plot").evaluate("chart => chart.data[0].y")) == 2
    (bullet_id,) = released.get().bullet_ids
    runs = api.get("/playbooks/orders/runs").json()["items"]
    seen = sorted((run["revision"], run["outcome"], run["bullet_ids"]) for run in runs)
    assert seen == [(1, 0, []), (2, None, [bullet_id]), (2, None, [bullet_id])]

    api.post(f"/playbooks/orders/bullets/{bullet_id}/withdraw", json={}).raise_for_status()
    for playbook in (latest, released):
        with playbook:
            assert live.LESSON not in playbook.apply_to("Help the customer.")
            assert support_app.answer(QUESTION, playbook).startswith("Sorry")


def test_a_plain_function_is_evolved_with_a_plain_metric(product, api, model_server, capsys):
    taught_playbook(api, "plain", model_server)
    token = api.headers["Authorization"].removeprefix("Bearer ")
    playbook = Playbook("plain", url=product.url, token=token, ttl=0)
    examples = [{"ticket": ticket, "team": team} for ticket, team in parcels.ROWS[::2]]
    given = []

    def route(inputs, playbook):
        given.append(inputs)
        return parcels.answer(playbook.apply_to("Route it."), inputs["ticket"])

    result = playbook.evolve(
        examples,
        run=route,
        metric=lambda output, example: output == example["team"],
        expected="team",
    )

    assert (result.best_score, result.kept, result.after["test"]) == (1, 3, 1)
    assert result.before["validation"] == pytest.approx(2 / 11)
    assert {name for inputs in given for name in inputs} == {"ticket"}
    assert not model_server.student_requests
    assert "100%" in capsys.readouterr().err
    assert result.url == f"{product.url}/t/main/jobs/{result.job_id}/"
    assert route({"ticket": "late again"}, result.playbook) == "tracking"

    assert playbook.render() == ""
    ops = ops_of(api, "plain", status="pending")
    assert api.get(f"/proposals/{ops[0]['proposal']}").json()["evidence"]["verdict"] == "verified"
    assert "client's own process" in ops[0]["evidence"]["caveats"][0]
    for op in ops:
        api.post(f"/operations/{op['id']}/accept", json={}).raise_for_status()
    assert playbook.render() == result.playbook.render()
