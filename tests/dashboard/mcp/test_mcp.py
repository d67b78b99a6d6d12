"""The tools' behaviour, over plain JSON-RPC. tests/browser/test_mcp.py uses the SDK's client."""

import json
from functools import partial

import pytest
from django.test import Client

from playbooks.accounts import teams
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.models import Job, Vote
from playbooks.programs.cloning import playbook_clone
from playbooks.review import decisions
from tests.support.desk import Api, Desk
from tests.support.live import LESSON, adding, teaching, work

REFUNDS = "Ask for the order number before promising a refund."
TESTS = "Run the unit tests before pushing a commit."
NEW = "Name the bank's waiting time when confirming a refund."


def post(api, tool, address="/mcp", **arguments):
    params = {"name": tool, "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    return api.client.post(address, body, content_type="application/json", headers=accept)


def call(api, tool, address="/mcp", **arguments):
    result = post(api, tool, address, **arguments).json()["result"]
    answer = json.loads(result["content"][0]["text"])
    assert result["isError"] == ("error" in answer)
    return answer


@pytest.fixture
def agent(desk):
    return partial(call, desk.api("app"))


@pytest.fixture
def ids(desk):
    """Of a bullet in `support`, and of one in `coding`, which the desk then works on."""
    first = desk.add(REFUNDS).id
    desk.new_playbook("coding")
    return first, desk.add(TESTS).id


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        *(("http://testserver", 200), ("https://desk.test", 200)),
        *(("https://other.test", 403), ("http://testserver:81", 403), ("null", 403), ("", 403)),
    ],
)
def test_a_page_of_another_origin_is_refused(desk, settings, origin, status):
    settings.PUBLIC_URL, api = "https://desk.test", desk.api("app")
    api.client.defaults["HTTP_ORIGIN"] = origin
    assert post(api, "playbook", action="list").status_code == status


def test_it_takes_a_token_and_holds_it_to_its_role_and_team(desk, ids):
    stranger = Api("pbd_made_up")
    stranger.client.force_login(desk.member("admin").user)
    assert post(stranger, "playbook", action="list").status_code == 401
    assert Client().get("/mcp").status_code == 401
    assert desk.api("app").client.get("/mcp").status_code == 405

    viewer = partial(call, desk.api("viewer"), task_type="support")
    assert viewer("playbook", action="list")["total"] == 1
    for refused in (
        viewer("complete_task", success=True, bullets_applied=ids),
        viewer("playbook", action="add", content=NEW),
        viewer("playbook", action="delete", bullet_id=ids[0]),
    ):
        assert refused["code"] == "forbidden"

    outsider = partial(call, Desk(teams.team_create(slug="other")).api("admin"))
    assert outsider("playbook", action="list", task_type="coding")["code"] == "not_found"
    assert outsider("playbook", "/mcp?playbook=coding", action="list")["code"] == "not_found"
    assert outsider("complete_task", success=True, bullets_applied=ids)["unknown"] == list(ids)
    assert (Vote.objects.count(), desk.ops()) == (0, [])


def test_context_comes_from_the_playbooks_and_the_label_that_the_address_names(
    desk, agent, ids, embedding_model
):
    task = {"message": "Push this commit once its tests pass", "path": "/src", "code_snippet": None}
    found = agent("auto_context", **task)
    assert (found["bullet_ids"], found["detected_context"]["primary_task"]) == ([ids[1]], "coding")
    assert f"- [{ids[1]}] {TESTS}" in found["text"]
    assert agent("auto_context", "/mcp/?playbook=support", **task)["bullets"] == []
    assert agent("auto_context", message="Yes")["bullets"] == []
    follow_up = agent("auto_context", message="Yes", prior_context="Shall I refund the order?")
    assert follow_up["bullet_ids"] == [ids[0]]

    desk.release("live", 1)
    desk.add("Push a commit only once its tests pass.")
    assert agent("auto_context", "/mcp?label=live", **task)["bullet_ids"] == [ids[1]]
    bullet_withdraw(actor=desk.operator, playbook=desk.playbook, bullet_id=ids[1])
    assert agent("auto_context", "/mcp?label=live", **task)["bullet_ids"] == []
    assert agent("playbook", "/mcp?label=live", action="list")["playbooks"] == {"coding": 0}


def test_a_playbook_that_has_lost_its_last_bullet_serves_nothing(desk, agent, embedding_model):
    bullet = desk.add(TESTS)
    assert agent("auto_context", message=TESTS)["bullet_ids"] == [bullet.id]
    desk.withdraw(bullet)
    assert agent("auto_context", message=TESTS)["bullet_ids"] == []


def test_votes_count_at_once_however_the_ids_are_listed(desk, agent, ids):
    cited = [ids[0], f"[{ids[1].upper()}]", "b-99"]
    for applied in (cited, json.dumps(cited), ", ".join(cited)):
        done = agent("complete_task", success=True, bullets_applied=applied)
        assert (done["bullets_updated"], done["unknown"]) == (2, ["b-99"])
    failed = {"success": False, "bullets_applied": f"[{ids[1]}]", "key": "task-1"}
    recorded = [agent("complete_task", **failed)["feedback_recorded"] for _ in range(2)]
    assert recorded == [[{"bullet_id": ids[1], "task_type": "coding", "marked": "harmful"}], []]
    assert (desk.bullet(ids[1]).helpful, desk.bullet(ids[1]).harmful) == (3, 1)
    assert not Job.objects.exists()


def test_an_id_that_two_playbooks_have_is_not_guessed(desk, agent, ids):
    playbook_clone(actor=desk.operator, source=desk.playbook, slug="copy", name="Copy")
    done = partial(agent, "complete_task", success=True, bullets_applied=[ids[1]])
    assert (done()["ambiguous"], desk.bullet(ids[1]).helpful) == ([ids[1]], 0)
    assert (done(task_type="coding")["unknown"], desk.bullet(ids[1]).helpful) == ([], 1)


def test_a_summary_leads_to_a_reflection_that_does_not_vote_again(desk, agent, ids, model_server):
    task = {"success": False, "bullets_applied": [ids[1]], "task_summary": "Looked up #7."}
    done = agent("complete_task", **task)
    assert (done["bullets_updated"], "no language model" in done["reflection_error"]) == (1, True)
    unplaced = agent("complete_task", **task | {"bullets_applied": []})
    assert "Choose from: coding, support" in unplaced["reflection_error"]

    model_server.script = teaching(adding(LESSON), tags=[{"id": ids[1], "tag": "harmful"}])
    desk.connect(model_server)
    done = agent("complete_task", failure_reason="No such order.", new_insight=NEW, **task)
    assert (done["new_bullet_added"], done["new_insight"]["status"]) == (False, "proposed")
    work()
    assert Job.objects.get(pk=done["reflection"]["job"]).status == "succeeded"
    assert "The task failed. No such order." in model_server.requests[0].user
    assert [(op.section, op.content) for op in desk.ops()] == [
        ("failure_modes", NEW),
        ("orders", LESSON),
    ]


def test_an_add_or_delete_becomes_one_proposal_and_the_answer_says_so(desk, agent, ids):
    playbook, before = partial(agent, "playbook", task_type="coding"), desk.rendered()
    for change in ({"action": "add", "content": NEW}, {"action": "delete", "bullet_id": ids[1]}):
        first, again = playbook(**change), playbook(**change)
        assert (first["status"], "until a reviewer accepts" in first["message"]) == (
            "proposed",
            True,
        )
        assert again["operation"] == first["operation"]
    assert (desk.rendered(), [op.type for op in desk.ops()]) == (before, ["ADD", "REMOVE"])
    assert playbook(action="add", content=TESTS.lower())["existing_bullet_id"] == ids[1]
    assert playbook(action="add", content="Be careful with it.")["status"] == "quality_rejected"
    assert playbook(action="delete", bullet_id=ids[0])["status"] == "not_found"

    decisions.ops_decide(actor=desk.reviewer, ops=desk.ops(), accept=False)
    desk.set_policy("everything")
    added = playbook(action="add", content=LESSON)
    assert (added["status"], desk.bullet(added["bullet"]["id"]).content) == ("added", LESSON)
    assert playbook(action="delete", bullet_id=ids[1])["status"] == "deleted"


def test_list_search_stats_and_index(desk, agent, ids, embedding_model):
    pinned = desk.add("Greet people by their first name.", pinned=True)
    desk.vote(pinned, helpful=7, harmful=3)
    desk.vote(desk.bullet(ids[1]), harmful=1)
    playbook = partial(agent, "playbook")
    assert playbook(action="list")["playbooks"] == {"coding": 2, "support": 1}
    listed = playbook(action="list", task_type="coding", offset=1)["bullets"]
    assert [bullet["id"] for bullet in listed] == [pinned.id]
    assert [r["id"] for r in playbook(action="search", query="refund an order")["results"]] == [
        ids[0]
    ]
    stats = {"total_bullets": 3, "avg_utility": 0.4, "high_utility": 1, "low_utility": 1}
    assert playbook(action="stats").items() >= stats.items()
    assert playbook(action="index") == {"status": "indexed", "indexed": 3, "unindexed": 0}


def test_bad_arguments_are_named(desk, agent, ids):
    for tool, arguments, named in (
        ("playbook", {"action": "prune"}, "'add', 'list'"),
        ("playbook", {"action": "add", "task_type": "coding"}, "needs content"),
        ("playbook", {"action": "add", "content": NEW}, "Choose from: coding, support"),
        ("playbook", {"action": "search"}, "needs query"),
        ("complete_task", {"bullets_applied": ids}, "success"),
        ("complete_task", {"success": True, "bullets_applied": '["\\u0000"]'}, "NUL"),
        ("complete_task", {"success": True, "bullets_applied": [{}]}, "bullets_applied.0"),
        ("think", {}, "no tool"),
    ):
        assert named in agent(tool, **arguments)["error"]
    refused = post(desk.api("app"), "auto_context", message="a\0b")
    assert (refused.status_code, "NUL" in refused.json()["error"]["message"]) == (400, True)
    assert not Vote.objects.exists()
