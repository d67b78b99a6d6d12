"""The rule that tells an outage from a mistake, on one model and no database."""

import random
from collections import Counter

import pytest

from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.errors import ModelUnavailable
from playbooks.engine.contracts import Prompt, Reply
from tests.support.engine import Memory, Scripted

pytestmark = pytest.mark.usefixtures("short_waits")

BLANK = Reply("", 5, fault=Fault.BLANK, transient="It was blank.")
RAISED = Reply("", fault=Fault.RAISED, transient="It raised.")


def ask(calls, model, inputs=range(40), bullet="", run=0):
    ids = (bullet,) if bullet else ()
    requests = [(Prompt(bullet, str(n), bullet_ids=ids), run) for n in inputs]
    return calls.ask(ModelRole.STUDENT, model, requests)


def down_for(numbers, failure=BLANK):
    """A model that fails the calls with these numbers, counted from 1."""
    model = Scripted(lambda prompt, run: failure if len(model.prompts) in numbers else "ok")
    return model


def failing_on(inputs, failure):
    return Scripted(lambda prompt, run: failure if int(prompt.input) in inputs else "ok")


@pytest.mark.parametrize("concurrency", [1, 4])
@pytest.mark.parametrize("failure", [BLANK, RAISED])
def test_no_outage_of_any_start_or_length_is_ever_scored(failure, concurrency):
    for start in (1, 2, 11, 12, 13, 14, 23, 24):
        for length in (1, 2, 3, 5, 9, 14, 30, 500):
            memory, model = Memory(), down_for(range(start, start + length), failure)
            calls, replies = memory.calls(concurrency), []
            try:
                replies += ask(calls, model, range(12))
                replies += ask(calls, model, [0], "a rule")
                replies += ask(calls, model, range(12), "a rule")
            except ModelUnavailable:
                assert length > 5
            else:
                assert length < 500
            assert all(reply.output == "ok" for reply in [*replies, *memory.replies.values()])


def test_an_outage_is_noticed_early_and_resuming_asks_only_for_what_it_took():
    memory, model = Memory(), down_for(range(21, 10_000))
    with pytest.raises(ModelUnavailable, match=r"It was blank\. .* had succeeded before"):
        ask(memory.calls(), model, range(2000))
    assert len(model.prompts) < 40

    model = down_for(())
    assert {reply.output for reply in ask(memory.calls(), model)} == {"ok"}
    assert [int(prompt.input) for prompt in model.prompts] == list(range(20, 40))


def test_a_model_that_is_down_from_the_start_is_not_asked_for_every_example():
    model = down_for(range(10_000))
    with pytest.raises(ModelUnavailable, match="no call has succeeded"):
        ask(Memory().calls(), model, range(2000))
    assert len(model.prompts) < 60


@pytest.mark.parametrize("failure", [BLANK, RAISED])
@pytest.mark.parametrize("failing", [{0}, {39}, range(30), range(10, 40)])
def test_examples_that_always_fail_are_scored_at_a_bounded_cost(failure, failing):
    memory, model = Memory(), failing_on(failing, failure)
    calls = memory.calls()
    assert {n for n, reply in enumerate(ask(calls, model)) if reply.fault} == set(failing)
    assert len(model.prompts) <= 40 + 2 * len(failing) + 8
    assert calls.budget.usage.student_calls == 40

    model.prompts.clear()
    assert all(reply.fault for reply in ask(calls, model, failing, "a useless rule"))
    assert len(model.prompts) <= 2 * len(failing) + 6

    model.prompts.clear()
    assert sum(bool(reply.fault) for reply in ask(memory.calls(), model)) == len(failing)
    assert bool(model.prompts) == (failure is BLANK)  # a blank is never reused


def test_failures_at_random_are_all_retried_away():
    chance = random.Random(0)
    model = Scripted(lambda prompt, run: RAISED if chance.random() < 0.3 else "ok")
    assert {reply.output for reply in ask(Memory().calls(), model, range(500))} == {"ok"}


def test_retries_are_paid_for_and_noted_but_are_no_further_calls():
    memory = Memory()
    calls = memory.calls(max_calls=3)
    _, reply, _ = ask(calls, down_for({2}), range(3))
    assert (reply.note, reply.prompt_tokens) == ("It took 2 tries. It was blank.", 5)
    assert (calls.budget.usage.student_calls, calls.budget.usage.tokens) == (3, 5)


def test_a_repeat_has_a_new_run_number_so_that_no_cache_answers_it():
    seen = Counter()

    def script(prompt, run):
        seen[prompt.input, run] += 1
        return BLANK if prompt.input == "1" else "ok"

    ask(Memory().calls(), Scripted(script), range(2))
    assert (len(seen), set(seen.values())) == (6, {1})


def test_an_outage_of_what_only_some_examples_need_is_seen():
    calls = Memory().calls()
    ask(calls, down_for(()))
    with pytest.raises(ModelUnavailable, match="had succeeded before"):
        ask(calls, failing_on(range(4), RAISED), run=1)


@pytest.mark.parametrize("side", ["", "a rule"])
def test_blanks_on_one_side_alone_fail_the_job(side):
    calls = Memory().calls()
    ask(calls, down_for(()))
    model = Scripted(lambda prompt, run: BLANK if prompt.system == side else "ok")
    ask(calls, model, bullet="another rule")
    with pytest.raises(ModelUnavailable, match="outage"):
        ask(calls, model, bullet=side, run=1)


def test_a_bullet_that_makes_the_function_raise_is_scored_for_it():
    calls = Memory().calls()
    model = Scripted(lambda prompt, run: RAISED if prompt.system else "ok")
    ask(calls, model)
    assert {reply.fault for reply in ask(calls, model, bullet="Never use JSON.")} == {Fault.RAISED}
