"""Whole jobs on JSON, free text and an agent, against scripted servers on loopback."""

import itertools
import json
import re
import threading

import openai
import pytest

from examples import order_agent
from playbooks.domain.errors import Invalid
from playbooks.jobs.lifecycle import job_resume
from playbooks.jobs.runner import job_run
from playbooks.programs.connections import ConnectionDetails, connection_create, connection_test
from tests.support import parcels, tasks
from tests.support.forms import words
from tests.support.model_server import ModelServer, Raw, completion, play_parcels

pytestmark = pytest.mark.usefixtures("no_model_sockets")

PADDING = "Call find_order with ORD- and the order's number padded with zeros to five digits."


def connect_peer(desk, kind, url, **details):
    details = ConnectionDetails(url, **details)
    return connection_create(actor=desk.operator, slug=kind, kind=kind, details=details)


def use(desk, **program):
    desk.set_program(**{"instruction": "", "teacher": "local"} | program)


@pytest.mark.parametrize("kind", ["verified_evolve", "evolve"])
@pytest.mark.parametrize(
    ("rows", "metric"),
    [(tasks.ORDERS, "json_fields"), (tasks.QUESTIONS, "judge")],
    ids=["json", "text"],
)
def test_sixty_rows_are_enough_to_improve_and_the_page_says_how_far_to_trust_it(
    desk, model_server, embedding_model, kind, rows, metric
):
    model_server.script = tasks.play
    desk.connect(model_server, metric=metric)
    job = desk.run(desk.dataset(rows), kind, seed=1, max_proposals=6, max_reflector_rounds=1)
    assert job.status == "succeeded", job.error
    assert job.result.after.test.mean > job.result.before.test.mean + 0.2
    assert len(set(tasks.RULES.values()) & {op.content for op in desk.ops()}) >= 2
    assert job.usage.judge_calls == sum(request.is_for_judge for request in model_server.requests)
    said = words(desk.job_page(job))
    assert "Only 12 test examples stand behind this, and each is worth 8 points." in said
    assert re.search(r"could be anywhere from \S+ to \+\d+ points", said)
    assert ("a model's opinion" in said) == (metric == "judge")
    asks_for_json = "response_format" in model_server.student_requests[0].body
    assert asks_for_json == (metric == "json_fields")


@pytest.mark.parametrize("kind", ["verified_evolve", "evolve"])
def test_one_call_in_five_failing_changes_no_score_and_no_op(desk, model_server, settings, kind):
    settings.MODEL_RETRIES = 10
    desk.connect(model_server)
    dataset = desk.dataset("\n".join(parcels.CSV.splitlines()[::3]))
    healthy = desk.run(dataset, kind)
    count, statuses = itertools.count(), itertools.cycle([429, 500])
    model_server.script = lambda r: play_parcels(r) if next(count) % 5 else Raw(next(statuses))
    flaky = desk.run(dataset, kind, fresh=True)
    assert flaky.result == healthy.result
    assert flaky.usage == healthy.usage
    proposed = [
        sorted(job.proposal.operations.values_list("position", "content", "verdict"))
        for job in (healthy, flaky)
    ]
    assert proposed[0] == proposed[1] != []
    assert next(count) > flaky.usage.calls * 1.2


def test_a_few_spoilt_answers_are_scored_as_the_app_would_get_them_and_reported(desk, model_server):
    def script(request):
        if request.user.endswith("#001#"):
            return completion("I cannot help with that.", "content_filter")
        if request.user.endswith("#002#"):
            return Raw(400, '{"error": {"message": "maximum context length is 8 tokens"}}')
        return play_parcels(request)

    model_server.script = script
    desk.connect(model_server)
    job = desk.run(desk.dataset(), "evaluate")
    assert sum(score.points for _, score in job.result.before) == parcels.SIZES["hello"] - 2
    said = words(desk.job_page(job))
    assert "The model refused to answer. That happened in 4 student calls" in said
    assert "context window. That happened in 4 student calls" in said


def play_order_agent(request):
    """The agent's own model, and the teacher."""
    if request.is_for_teacher:
        error = json.loads(request.user)["failures"][0]["errors"][0]
        quote = error[error.index("an id is") :]
        return json.dumps({"weakness": "Bad ids.", "quotes": [quote], "bullet": PADDING})
    if "tools" not in request.body:
        return request.user.rpartition("-> ")[2].replace("error:", "unknown")[:9]
    number = int(re.search(r"\d+", request.user)[0])
    order_id = f"ORD-{number:05}" if PADDING in request.system else str(number)
    function = {"name": "find_order", "arguments": json.dumps({"order_id": order_id})}
    message = {"tool_calls": [{"id": "1", "type": "function", "function": function}]}
    return Raw(body=json.dumps({"choices": [{"message": message}]}))


def test_verified_evolve_fixes_the_example_agents_failing_tool_call(desk, model_server):
    model_server.script = play_order_agent
    desk.connect(model_server)
    dataset = desk.dataset(order_agent.examples_csv())
    client = openai.OpenAI(base_url=model_server.url, api_key="none")
    with order_agent.server(client, "scripted", 0) as agent:
        threading.Thread(target=agent.serve_forever, args=[0.01], daemon=True).start()
        connect_peer(desk, "agent", f"http://127.0.0.1:{agent.server_port}/")
        use(desk, student="agent")
        job = desk.run(dataset)
        use(desk, student="agent", target="responder")
        elsewhere = desk.run(dataset, "evaluate", ops=[desk.ops()[0].pk], split="test")
        agent.shutdown()
    (cluster,) = job.result.clusters  # 36 order numbers and four labels, but one error
    assert cluster.title.startswith("Error: find_order: # is no order id")
    assert (job.result.before.test.mean, job.result.after.test.mean) == (0, 1)
    assert [(op.content, op.verdict) for op in desk.ops()] == [(PADDING, "verified")]
    assert job.options.fresh
    assert elsewhere.result.after.test.mean == 0  # the responder calls no tool


@pytest.fixture
def one_row(desk, model_server):
    desk.connect(model_server)
    row = {"input": {"ticket": "Box was wet", "tier": "007"}, "expected_output": "zq-freight"}
    return desk.dataset(json.dumps(row))


@pytest.mark.parametrize("retry", [False, True])
def test_an_agent_is_asked_twice_only_if_allowed_and_then_under_the_same_id(desk, one_row, retry):
    replies = iter([Raw(503), Raw(body='{"output": {"team": 1}, "trace": ["a"]}')])
    with ModelServer(lambda request: next(replies)) as agent:
        connect_peer(desk, "agent", agent.url, api_key="k", auth_header="X-Key", retry=retry)
        use(desk, student="agent")
        job = desk.run(one_row, "evaluate")
        assert job.status == ("succeeded" if retry else "failed")
        job_run(job.pk if retry else job_resume(actor=desk.operator, job=job).pk)
    first, second = agent.requests
    assert first.body == second.body
    assert first.body == {
        "rollout_id": first.body["rollout_id"],
        "inputs": {"ticket": "Box was wet", "tier": "007"},
        "playbook": "",
        "target": "actor",
        "evaluation": True,
    }
    assert first.headers["x-key"] == "k"
    assert job.model_calls.get().output == '{"team": 1}'


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("<html>", "not a JSON object"),
        ('{"answer": "x"}', "output: Field required"),
        ('{"output": "x", "signals": [{"kind": "oops", "message": ""}]}', "signals.0.kind"),
    ],
)
def test_an_agent_that_breaks_the_protocol_fails_the_job_by_name(desk, one_row, body, said):
    with ModelServer(lambda request: Raw(body=body)) as agent:
        connect_peer(desk, "agent", agent.url)
        use(desk, student="agent")
        assert said in desk.run(one_row, "evaluate").error


def shouts(fields):
    return {"score": fields["output"] == "general", "reason": fields["inputs"]["tier"]}


def test_a_teams_own_metric_is_an_endpoint_or_a_function_named_in_the_settings(
    desk, one_row, settings
):
    with ModelServer(lambda request: Raw(body='{"score": 0.25}')) as endpoint:
        made = connect_peer(desk, "metric", endpoint.url, api_key="k")
        use(desk, metric="endpoint", judge="metric")
        assert desk.run(one_row, "evaluate").result.before.train.mean == 0.25
        assert "0.25" in connection_test(actor=desk.operator, connection=made)
    assert endpoint.requests[0].body["expected"] == "zq-freight"
    assert endpoint.requests[0].headers["authorization"] == "Bearer k"

    with pytest.raises(Invalid, match="no metric"):
        use(desk, metric=f"python:{__name__}.shouts")
    settings.METRICS = {"shouts": f"{__name__}.shouts", "gone": "nowhere.metric"}
    use(desk, metric="python:shouts")
    (answer,) = desk.run(one_row, "evaluate").example_results.get().a
    assert (answer.score, answer.note) == (1, "007")
    use(desk, metric="python:gone")
    assert "PLAYBOOK_DESK_METRICS" in desk.run(one_row, "evaluate").error


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ({"student": "agent", "teacher": None}, "cannot be the teacher"),
        ({"teacher": "builtin", "metric": "judge"}, "must be a language model"),
        ({"metric": "endpoint", "judge": "local"}, "cannot be the judge"),
        ({"metric": "regex", "metric_options": {"pattern": "("}}, "not a regular expression"),
        ({"metric_options": {"treshold": 1}}, "no option “treshold”"),
    ],
)
def test_a_program_that_could_not_work_is_refused(desk, one_row, model_server, program, said):
    connect_peer(desk, "agent", model_server.url)
    with pytest.raises(Invalid, match=said):
        use(desk, **program)
