"""The ACE loop, on scripted models."""

import itertools

import pytest

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.calls import Fault
from playbooks.domain.job_options import Interaction
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.domain.rendering import estimate_tokens
from playbooks.engine.contracts import Reply
from playbooks.engine.evolve import Evolve
from playbooks.engine.teacher import Rejection, as_shown
from tests.support import parcels
from tests.support.engine import Run, examples_of, parcel_examples

WET, LATE = parcels.rule("wet", "freight"), parcels.rule("late", "tracking")
ONE_FAILURE = examples_of(train=[("wet box", "freight")], validation=[("hello", "general")])
TEXTS = ["Refunds take 5 days.", "Quote prices in euros.", "Give prices in euro.", "Greet by name."]


def playbook(*texts, pinned=()):
    bullets = (Bullet(f"b{n}", "routing", text, pinned=n in pinned) for n, text in enumerate(texts))
    return Content("", ("routing",), tuple(bullets))


def op(kind, *ids, content=""):
    return {"type": kind, "bullet_ids": ids, "section": "routing", "content": content}


def curating(*replies, then=()):
    """A teacher whose curator gives these lists of ops in turn."""
    queue = itertools.chain(replies, itertools.repeat(then))
    return lambda data: {"operations": next(queue)} if "reflection" in data else parcels.teach(data)


def evolve(examples=ONE_FAILURE, content=None, **options):
    return Run(examples, engine=Evolve, content=content or playbook(*TEXTS), **options)


def kept(run):
    return [(t.type, t.bullet_ids, t.content) for t in run.trials if t.outcome == "kept"]


def dropped(run):
    return [trial.reason for trial in run.trials if trial.outcome == "dropped"]


def test_it_learns_the_task_and_tags_what_helped_and_harmed():
    start = playbook(WET, parcels.rule("hello", "billing"))
    run = evolve(parcel_examples(), start)
    assert (run.result.before.test.points, run.result.after.test.points) == (8, 22)
    assert (run.result.best_score, run.result.best_epoch) == (1, 1)
    assert [op[:2] for op in kept(run)] == [("ADD", ())] * 3 + [
        ("BOOST", ("b0",)),
        ("DEMOTE", ("b1",)),
    ]
    assert run.trials[3].weakness == "Tagged helpful in 24 runs, and harmful in 0."
    assert {trial.evidence.verdict for trial in run.trials} == {"unverified"}


def test_the_teacher_sees_only_train_examples():
    examples = parcel_examples()
    seen = {data["run"]["input"] for data in evolve(examples).asked}
    assert seen == {example.input_text for example in examples if example.split == "train"}


def test_a_curator_can_emit_all_six_ops():
    ops = [
        op("ADD", content=WET),
        op("update", "[b0]", content="Refunds take 10 days."),
        op("MERGE", "b1", "b2", content="Quote all prices in euros."),
        {"type": "REMOVE", "bulletId": "b3"},
        op("BOOST", "b4"),
        op("DEMOTE", "b5"),
    ]
    run = evolve(
        content=playbook(*TEXTS, "Sign each reply.", "Use emoji often."), teacher=curating(ops)
    )
    assert [op[:2] for op in kept(run)] == [
        ("UPDATE", ("b0",)),
        ("MERGE", ("b1", "b2")),
        ("ADD", ()),
        ("REMOVE", ("b3",)),
        ("BOOST", ("b4",)),
        ("DEMOTE", ("b5",)),
    ]


def test_only_the_net_change_is_proposed():
    def teacher(data):
        if "reflection" not in data:
            return parcels.teach(data)
        last = data["playbook"][-1]["id"]
        steps = [
            [op("REMOVE", "b0"), op("ADD", content="A passing thought about boxes.")],
            [
                op("REMOVE", last),
                op("ADD", content=TEXTS[0]),
                op("ADD", content="Give euro prices."),
            ],
            [op("MERGE", "b1", last, content="Quote all prices in euros.")],
        ]
        return {"operations": steps[next(turn)]}

    turn = itertools.count()
    run = evolve(examples_of(train=[(f"wet {n}", "freight") for n in range(3)]), teacher=teacher)
    assert kept(run) == [("UPDATE", ("b1",), "Quote all prices in euros.")]


def test_a_late_decline_proposes_the_best_epoch():
    examples = examples_of(
        train=[("odd box", "billing")],
        validation=[("wet", "freight"), ("late", "tracking"), ("hello", "general")],
    )
    epochs = [[op("ADD", content=text)] for text in (WET, LATE, parcels.rule("e", "billing"))]
    run = evolve(examples, teacher=curating(*epochs), max_epochs=3)
    assert [epoch.score.points for epoch in run.result.epochs] == [2, 3, 0]
    assert (run.result.best_epoch, run.result.best_score) == (2, 1)
    assert [content for *_, content in kept(run)] == [WET, LATE]


def test_when_every_epoch_is_worse_than_the_start_nothing_is_proposed():
    run = evolve(teacher=curating([op("ADD", content=parcels.rule("hello", "freight"))]))
    assert [trial.outcome for trial in run.trials] == ["refused"]
    assert (run.result.kept, run.result.after) == (0, run.result.before)
    assert "below the start" in run.result.summary


def test_a_teacher_may_cite_a_bullet_as_loosely_as_an_app():
    run = evolve(teacher=curating([op("REMOVE", "`[B3]`")]))
    assert [kind for kind, *_ in kept(run)] == ["REMOVE"]


def test_an_invented_id_or_op_is_dropped_by_name_and_the_rest_go_on():
    ops = [
        op("ADD", content=WET),
        op("UPDATE", "b-99", content=LATE),
        op("REWRITE"),
        7,
        op("REMOVE", "b3"),
    ]
    run = evolve(teacher=curating(ops))
    assert [kind for kind, *_ in kept(run)] == ["ADD", "REMOVE"]
    assert sorted(dropped(run)) == [
        "There is no bullet b-99.",
        "There is no op “REWRITE”.",
        "This is not an op: 7",
    ]


def test_junk_and_echoes_never_reach_the_queue():
    examples = examples_of(train=[(f"wet {n}", "freight") for n in range(50)])
    junk = [
        op("ADD", content="No changes are needed."),
        op("ADD", content="quote prices in  euros"),
    ]
    run = evolve(examples, teacher=curating(then=junk))
    assert kept(run) == []
    assert {(t.reason.split(":")[0], t.times) for t in run.trials} == {
        ("Quality gate “actionable”", 50),
        ("Quality gate “duplicate”", 50),
    }


@pytest.mark.parametrize("echo", ["[b0] {}", "- {}", "- [b0] {}"])
def test_a_curator_that_copies_a_line_of_the_prompt_adds_no_duplicate(echo):
    ops = [op("ADD", content=echo.format(text)) for text in (TEXTS[0], WET)]
    run = evolve(teacher=curating(ops))
    assert [one for one in kept(run) if one[0] == "ADD"] == [("ADD", (), WET)]
    assert "bullet b0 already says this" in dropped(run)[0]


def test_a_refused_bullet_gets_one_chance_to_be_repaired():
    run = evolve(teacher=curating([op("ADD", content="TODO: wet boxes")], [op("ADD", content=WET)]))
    assert (kept(run), dropped(run)) == ([("ADD", (), WET)], [])
    assert "placeholder" in run.asked[-1]["your_last_try"][0]["fault"]


def test_half_a_replacement_is_flagged():
    run = evolve(
        teacher=curating([op("REMOVE", "b0"), op("ADD", content="Refunds take TODO days.")])
    )
    assert kept(run) == [("REMOVE", ("b0",), TEXTS[0])]
    assert "Its replacement, “Refunds take TODO days.”, was dropped" in run.trials[0].caution


def test_a_full_section_evicts_nothing_and_asks_for_room():
    add = op("ADD", content=WET)
    stubborn = evolve(teacher=curating(then=[add]), max_section_size=3)
    assert kept(stubborn) == []
    assert "Section routing is full" in dropped(stubborn)[0]
    merge = op("MERGE", "b1", "b2", content="Quote all prices in euros.")
    willing = evolve(teacher=curating([add], [add, merge]), max_section_size=3)
    assert [kind for kind, *_ in kept(willing)] == ["MERGE", "ADD"]
    assert willing.asked[-1]["full_sections"] == ["routing"]


def test_pinned_bullets_and_reviewers_rejections_are_respected():
    run = evolve(
        content=playbook(*TEXTS, pinned=[0]),
        teacher=curating([op("REMOVE", "b0"), op("ADD", content=WET)]),
        snapshot={"rejections": (Rejection(WET, "No."),)},
    )
    assert (kept(run), len(dropped(run))) == ([], 2)


def test_a_bullet_for_each_of_200_examples_stays_within_the_token_budget():
    examples = examples_of(train=[(f"wet {n}", "freight") for n in range(200)])
    adds = (
        [op("ADD", content=f"Hold wet parcel number {n} for a second look.")] for n in range(200)
    )
    serving = Serving(ServingMode.TOP_K, k=1000, max_tokens=500)
    run = evolve(examples, teacher=curating(*adds), serving=serving, max_section_size=500)
    served = [prompt.playbook for prompt in run.prompts]
    assert 480 < max(map(estimate_tokens, served)) <= 500
    assert all(text.endswith("look.") for text in served if text)
    assert run.result.tokens[1] > 2500  # which the job's page shows before anything is accepted


@pytest.mark.parametrize(("rounds", "calls"), [(1, 1), (3, 3)])
def test_the_reflector_sharpens_for_as_many_rounds_as_it_has_something_new(rounds, calls):
    def teacher(data):
        return parcels.teach(data) | {"root_cause": str(next(count))}

    count = itertools.count()
    run = evolve(teacher=teacher, max_reflector_rounds=rounds)
    assert run.asked[-1]["reflection"]["root_cause"] == str(calls - 1)
    assert len(evolve(max_reflector_rounds=5).asked) == 3  # it repeated itself, then curated


def test_a_cut_off_reflection_is_asked_for_once_more_and_then_recorded():
    run = evolve(teacher=lambda data: Reply('{"error": "It', fault=Fault.CUT_OFF))
    assert (len(run.asked), kept(run), run.result.stop) == (2, [], "finished")
    assert "cut off" in dropped(run)[0]


FAILURES = examples_of(train=[(f"wet {n}", "freight") for n in range(30)])


@pytest.mark.parametrize(
    ("teacher", "calls", "said"),
    [
        (lambda data: Reply("{", fault=Fault.CUT_OFF), 10, "token limit. Raise its limit"),
        (
            lambda data: "Sure!" if "reflection" in data else parcels.teach(data),
            15,
            "no compl",
        ),
        (curating(then=[op("UPDATE", "b-99", content=WET)]), 10, "b-99. Choose a stronger"),
    ],
)
def test_a_teacher_that_cannot_answer_in_form_stops_the_job_which_says_so(teacher, calls, said):
    run = evolve(FAILURES, teacher=teacher, max_epochs=3, max_reflector_rounds=1)
    assert (run.result.stop, len(run.asked), run.result.epochs[0].examples) == (
        "teacher",
        calls,
        5,
    )
    assert "no usable reply 5 times running" in run.result.summary
    assert said in run.result.summary


def test_what_was_learned_before_the_teacher_lost_its_way_is_still_proposed():
    teacher = curating([op("ADD", content=LATE)], then=[op("REWRITE")])
    run = evolve(FAILURES, teacher=teacher)
    assert (run.result.stop, kept(run)) == ("teacher", [("ADD", (), LATE)])


def test_a_teacher_that_often_misses_is_named_but_not_stopped():
    turns = itertools.cycle([[op("REWRITE")]] * 4 + [[]])
    run = evolve(FAILURES, teacher=curating(*itertools.islice(turns, 30)))
    assert run.result.stop == "finished"
    assert "no usable curation in 24 of 30 turns" in run.result.summary


def test_at_its_budget_it_proposes_what_it_has_and_says_so():
    run = evolve(parcel_examples(), max_calls=260)
    assert run.usage.calls <= 260
    assert run.result.kept
    assert run.result.after.test.points > run.result.before.test.points
    assert f"stopped it after {run.result.epochs[0].examples} examples" in run.result.summary


def test_kept_to_its_sections_the_curator_is_told_them_and_repairs_its_op():
    def teacher(data):
        reply = parcels.teach(data)
        if "your_last_try" in data:
            assert "Choose from: queues" in data["your_last_try"][0]["fault"]
            reply["operations"][0]["section"] = "queues"
        return reply

    job = {"engine": Evolve, "teacher": teacher, "content": Content(sections=("queues",))}
    run = Run(parcel_examples()[::3], allow_dynamic_sections=False, **job)
    assert {trial.section for trial in run.trials if trial.type == "ADD"} == {"queues"}


TERMS = "Route by these terms. " + " ".join(f"Term {n} is in force." for n in range(300))


@pytest.mark.parametrize("layout", ["{0}\n{1}", "{1}\n{0}", "{0}\n{1}\n{0}"])
def test_the_teacher_sees_the_question_wherever_it_stands_in_a_long_input(layout):
    rows = [(layout.format(TERMS, f"My wet box is number {n}."), "freight") for n in range(4)]
    shown = {
        data["run"]["input"] for data in evolve(examples_of(train=rows), teacher=curating()).asked
    }
    assert len(shown) == 4
    assert all("My wet box" in text and "Route by" in text and len(text) <= 2000 for text in shown)


def test_of_one_long_run_the_teacher_sees_the_question_and_the_answer_at_their_ends():
    shown = as_shown(Interaction(input=f"{TERMS} Is it wet?", output=f"{TERMS} So, freight."))
    assert (shown["input"][-10:], shown["output"][-8:]) == ("Is it wet?", "freight.")
