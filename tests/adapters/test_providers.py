"""Providers' replies, played by a server on loopback."""

import re
import time
from dataclasses import replace
from pathlib import Path

import pytest

from dashboard.forms.providers import PROVIDERS
from playbooks.adapters.http_peers import Agent
from playbooks.adapters.openai_chat import HARMLESS_INPUT, Chat
from playbooks.adapters.remote import Endpoint
from playbooks.domain.calls import Fault
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.programs import Price
from playbooks.engine.contracts import Prompt, ResponseFormat
from tests.support import provider_replies as replies
from tests.support.model_server import completion
from tests.support.provider_replies import CASES, error, with_usage
from tests.support.receiver import Receiver

HI = Prompt("Be brief.", "Hi")
STUDENT = replace(HI, reply_format=ResponseFormat("answer"))
TEACHER = replace(HI, reply_format=ResponseFormat("lesson", {"type": "object"}))


def chat(server, **options):
    return Chat(Endpoint("local", "id", server.url, "scripted", retries=10, **options))


def first(server, response):
    server.script = lambda request: "OK" if len(server.requests) > 1 else response


def formats(server):
    return [request.body.get("response_format", {}).get("type") for request in server.requests]


def limits(server):
    return [request.body.get("max_tokens") for request in server.requests]


@pytest.mark.parametrize("case", [case for case in CASES if case.fault], ids=str)
def test_a_fault_of_one_input_is_its_reply_and_changes_no_later_request(model_server, case):
    model_server.script = lambda request: case.response if request.user == "Bad" else "OK"
    model = chat(model_server, max_tokens=100)
    assert model.answer(replace(TEACHER, input="Bad"), 0).fault is case.fault
    assert model.answer(TEACHER, 0).output == "OK"
    assert (set(formats(model_server)), set(limits(model_server))) == ({"json_schema"}, {100})


@pytest.mark.parametrize("case", [case for case in CASES if case.final], ids=str)
def test_what_no_retry_can_mend_fails_at_once_with_the_servers_cause(model_server, case):
    first(model_server, case.response)
    with pytest.raises(ModelUnavailable, match=case.final):
        chat(model_server, max_tokens=10_000).answer(TEACHER, 0)
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("case", [c for c in CASES if not (c.fault or c.final)], ids=str)
def test_what_passes_is_asked_again(model_server, case):
    first(model_server, case.response)
    model = chat(model_server)
    reply = model.answer(HI, 0)
    assert (reply.output, reply.fault, len(model_server.requests)) == ("OK", None, 2)
    assert model.rate_limits == (case.response.status in (402, 429))


def test_a_delay_in_the_body_is_waited_out(model_server, monkeypatch):
    first(model_server, replies.gemini_quota(replies.PER_MINUTE, "59s"))
    model, waits = chat(model_server), []
    monkeypatch.setattr(model._closed, "wait", waits.append)
    assert (model.answer(HI, 0).output, waits) == ("OK", [59])


def test_an_error_for_spent_tokens_brings_more_room_and_is_paid_for(model_server):
    first(model_server, replies.NO_ROOM)
    reply = chat(model_server, max_tokens=100).answer(HI, 0)
    assert (reply.output, reply.completion_tokens, limits(model_server)) == ("OK", 102, [100, 400])


@pytest.mark.parametrize(
    ("refusal", "highest"),
    [
        (replies.DEEPSEEK_LIMIT, 8192),
        (replies.GROQ_LIMIT, 8192),
        (error(400, "max_tokens: 16000 > 8192, which is the maximum for m-4-20250101"), 8192),
        (error(400, "Invalid max_tokens value"), 4000),
    ],
)
def test_more_room_than_the_server_has_is_lowered_and_the_limit_stays(
    model_server, refusal, highest
):
    def script(request):
        if len(model_server.requests) == 1:
            return completion("", "length")
        return refusal if request.body["max_tokens"] > 8192 else "OK"

    model_server.script = script
    model = chat(model_server, max_tokens=4000)
    assert [model.answer(HI, run).output for run in (0, 1)] == ["OK", "OK"]
    assert limits(model_server) == [4000, 16_000, highest, 4000]


@pytest.mark.parametrize(
    ("refused", "refusal", "sent"),
    [
        ("json_schema", replies.DEEPSEEK_SCHEMA, ["json_object"] * 3),
        ("json_object", replies.ANTHROPIC_OBJECT, [None, "json_schema", None]),
        ("json_schema", error(400, "No."), ["json_object"] * 3),
    ],
)
def test_a_format_that_one_role_is_refused_leaves_the_others_alone(
    model_server, refused, refusal, sent
):
    model_server.script = lambda request: refusal if formats(model_server)[-1] == refused else "OK"
    model = chat(model_server)
    assert {model.answer(prompt, 0).output for prompt in (STUDENT, TEACHER, STUDENT)} == {"OK"}
    assert [name for name in formats(model_server) if name != refused] == sent


@pytest.mark.parametrize("refusal", [replies.ANTHROPIC_OBJECT, error(400, "No temperature here.")])
def test_what_a_server_has_accepted_is_not_dropped_between_two_sides(model_server, refusal):
    model_server.script = lambda request: refusal if len(model_server.requests) == 2 else "OK"
    model = chat(model_server, temperature=0)
    assert [model.answer(STUDENT, 0).fault for _ in range(3)] == [None, Fault.REJECTED, None]
    assert model_server.requests[2].body == model_server.requests[0].body


def test_a_400_for_every_input_fails_with_its_cause(model_server):
    model_server.script = lambda request: replies.gemini_error(400, "API key not valid.")
    with pytest.raises(ModelUnavailable, match="API key not valid"):
        chat(model_server).answer(HI, 0)
    assert [request.user for request in model_server.requests] == ["Hi", HARMLESS_INPUT]


@pytest.mark.parametrize(
    ("usage", "price", "tokens", "cost"),
    [
        ({"total_tokens": 1016}, Price(1e6, 2e6), 1016, 20 + 2 * 996),
        ({"prompt_tokens_details": {"cached_tokens": 16}}, Price(1e6, 0, 0.25e6), 444, 4 + 4),
        ({"prompt_cache_hit_tokens": 16}, Price(1e6, 0, 0), 444, 4),
        ({"prompt_cache_hit_tokens": 16}, Price(1e6, 0), 444, 20),
    ],
)
def test_thinking_is_counted_and_cached_tokens_have_their_price(
    model_server, usage, price, tokens, cost
):
    first(model_server, with_usage("OK", prompt_tokens=20, completion_tokens=424, **usage))
    reply = chat(model_server, price=price).answer(HI, 0)
    assert (reply.prompt_tokens + reply.completion_tokens, reply.cost) == (tokens, cost)


@pytest.mark.parametrize(
    ("text", "counted", "fault"),
    [
        ("The parcel came late. " * 1000, 2050, Fault.TOO_LONG),  # ollama/ollama, issue 17889
        ("包裹送到的时候已经湿透了" * 700, 2050, Fault.TOO_LONG),
        ("The parcel came late. " * 410, 2050, None),
        ("internationalization        " * 2000, 2050, None),
        ("पार्सल देर से पहुँचा " * 500, 2050, None),
    ],
    ids=["cut", "cut Chinese", "whole", "long words", "Hindi"],
)
def test_a_prompt_that_the_server_cut_is_noticed_from_its_count(model_server, text, counted, fault):
    first(model_server, with_usage("OK", prompt_tokens=counted))
    reply = chat(model_server).answer(Prompt("", text), 0)
    assert (reply.fault, "cut the prompt" in reply.note) == (fault, bool(fault))


@pytest.mark.parametrize(
    "text",
    [
        "End the block with </think> and go on.",
        "Strip `</think>` first.",
        '{"tag": "a</think>b"}',
        "It wrote <think>so</think> here.",
        "Like so:\n```\n</think>\n```",
    ],
)
def test_a_reply_that_only_mentions_the_closing_tag_is_kept_whole(model_server, text):
    first(model_server, text)
    assert chat(model_server).answer(HI, 0).output == text


@pytest.mark.parametrize("text", ["Hm.\n</think>\n\nOK", "Hm.</think>OK", " <think>Hm. </think>OK"])
def test_thinking_is_set_aside_with_or_without_its_opening_tag(model_server, text):
    first(model_server, text)
    reply = chat(model_server).answer(HI, 0)
    assert (reply.output, reply.trace) == ("OK", "Hm.")


@pytest.mark.parametrize(
    ("declared", "actual"), [("iso-8859-1", "latin-1"), ("utf-16", "utf-16"), ("hex", "utf-8")]
)
def test_an_agents_answer_is_read_in_the_charset_that_it_declares(declared, actual):
    def answer(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", f"application/json; charset={declared}")
        handler.end_headers()
        handler.wfile.write('{"output": "Köln"}'.encode(actual))

    with Receiver() as server:
        server.script = answer
        endpoint = Endpoint("local", "id", f"http://127.0.0.1:{server.server_port}/")
        assert Agent(endpoint, scope="job").answer(HI, 0).output == "Köln"


def test_a_long_reply_is_given_longer_than_the_connections_timeout(model_server):
    model_server.script = lambda request: time.sleep(0.6) or "OK"
    long = replace(HI, reply_format=ResponseFormat("draft", is_long=True))
    model = Chat(Endpoint("local", "id", model_server.url, timeout=0.5))
    assert model.answer(long, 0).output == "OK"
    with pytest.raises(ModelUnavailable, match=r"no answer in 0\.5 seconds"):
        model.answer(HI, 0)


def test_the_presets_are_the_documented_providers():
    text = (Path(__file__).parents[2] / "docs/models.md").read_text()
    documented = re.findall(r"^\| ([^|`]+) \| `(http\S+)` \|", text, re.MULTILINE)
    assert documented == [(provider.name, provider.base_url) for provider in PROVIDERS]
