"""Verified evolve with default options: a broad draft, repairs, and the effect of each op."""

import json

import pytest

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.calls import Fault
from playbooks.domain.examples import Split, assign_splits
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.domain.rendering import render
from playbooks.engine.contracts import Reply
from tests.support import parcels
from tests.support.engine import Memory, Run, examples_of, parcel_examples
from tests.support.parcels import rule

TRUE = [rule(topic, parcels.TEAMS[topic]) for topic in ("wet", "late", "overcharged")]
WET, LATE, OVERCHARGED = TRUE
USELESS = "Read the subject line of a ticket before its body."


def op(data, content, topic="", **more):
    """It quotes the first failure about the topic."""
    quote = next(row["input"] for row in data["failures"] if topic in row["input"])
    return {"type": "ADD", "section": "routing", "content": content, "quotes": [quote]} | more


def drafting(*rounds):
    """A teacher that writes these bullets, round by round, and then nothing."""
    waiting = list(rounds)

    def teacher(data):
        texts = waiting.pop(0) if waiting else []
        topics = [row["input"].split()[0] for row in data["failures"]]
        about = [next((topic for topic in topics if topic in text), "") for text in texts]
        return {"ops": [op(data, *one) for one in zip(texts, about, strict=True)]}

    return teacher


def kept(run):
    return [trial.content for trial in run.trials if trial.outcome == "kept"]


def reason(run, content):
    return next(trial.reason for trial in run.trials if trial.content == content)


def test_one_request_teaches_the_whole_policy():
    run = Run(parcel_examples())
    assert (kept(run), len(run.asked)) == (TRUE, 1)
    assert (run.result.before.test.points, run.result.after.test.points) == (4, 22)
    assert run.output.evidence.verdict == "verified"
    assert reason(run, WET).endswith("32 examples go wrong and none right; 8 of them unseen.")


def test_the_teacher_sees_all_of_train_and_nothing_else():
    examples = parcel_examples()
    (data,) = Run(examples).asked
    shown = {row["input"] for row in (*data["failures"], *data["right"])}
    assert shown == {e.input_text for e in examples if e.split is Split.TRAIN}
    assert data["labels"] == sorted(parcels.TEAMS.values())


def test_useless_and_harmful_bullets_are_left_out_of_a_good_draft():
    harmful = rule("hello", "billing")
    run = Run(parcel_examples(), teacher=drafting([USELESS, WET, harmful, LATE, OVERCHARGED]))
    assert kept(run) == TRUE
    assert [bullet.content for bullet in run.content.bullets] == TRUE
    assert {t.outcome for t in run.trials if t.content in (USELESS, harmful)} == {"refused"}


@pytest.mark.parametrize("added", [[], [OVERCHARGED]])
def test_a_full_draft_takes_no_more_bullets_and_is_still_repaired(added):
    def teacher(data):
        if "is_crowded" not in data:
            return {"ops": [op(data, WET, "wet"), op(data, LATE, "late")]}
        update = {"type": "UPDATE", "bullet_id": data["playbook"][0]["id"]}
        widened = op(data, f"{WET} {OVERCHARGED}", "overcharged", **update)
        return {"ops": [*(op(data, text) for text in added), widened]}

    run = Run(parcel_examples(), teacher=teacher, max_proposals=2)
    assert kept(run) == [f"{WET} {OVERCHARGED}", LATE]
    run = Run(parcel_examples(), max_proposals=2)
    assert (kept(run), run.result.stop) == ([WET, LATE], "max_proposals")


def test_a_true_bullet_is_kept_although_two_later_ones_overrule_it():
    draft = [WET, rule("wet", "billing"), rule("wet", "tracking"), LATE]
    assert kept(Run(parcel_examples(), teacher=drafting(draft))) == [WET, LATE]


def test_of_two_bullets_that_cover_for_each_other_one_stays():
    twin = rule("wet parcel", "freight")
    assert kept(Run(parcel_examples(), teacher=drafting([WET, twin]))) == [WET]


def test_a_bullet_that_breaks_more_than_it_fixes_is_rolled_back_and_shown_to_the_teacher():
    rows = [(f"wet box {n}", "freight") for n in range(3)]
    rows += [(f"wet weather {n}", "general") for n in range(9)]
    narrower = rule("wet box", "freight")
    run = Run(examples_of(train=rows), teacher=drafting([WET], [narrower]))
    assert kept(run) == [narrower]
    (told,) = run.asked[1]["rolled_back"]
    assert (told["content"], told["broke"][0]["expected"]) == (WET, "general")


@pytest.mark.parametrize(("draft", "expected"), [([WET, LATE], [WET, LATE]), ([LATE], [])])
def test_a_bullet_may_have_one_exception_if_its_draft_raises_validation(draft, expected):
    train = [row for row in parcels.ROWS if row[0].endswith(("1#", "2#"))]
    validation = [(f"wet box {n}", "freight") for n in range(9)] + [("late lunch", "general")]
    run = Run(examples_of(train=train, validation=validation), teacher=drafting(draft))
    assert kept(run) == expected
    assert run.trials[draft.index(LATE)].evidence.broke == 1


def test_a_repair_learns_what_the_first_draft_missed():
    run = Run(parcel_examples(), teacher=drafting([WET], [LATE, OVERCHARGED]))
    assert kept(run) == TRUE
    assert not any("wet" in row["input"] for row in run.asked[1]["failures"])
    assert [one.ops for one in run.result.rounds] == [1, 3]
    once = Run(parcel_examples(), teacher=drafting([WET], [LATE]), max_rounds=1)
    assert (kept(once), once.result.stop) == ([WET], "max_rounds")


def test_a_harmful_bullet_of_the_playbook_is_reworded():
    wrong = Content("", ("routing",), (Bullet("r-1", "routing", rule("wet", "billing")),))

    def teacher(data):
        is_first = data["playbook"][0]["content"] != WET
        return {"ops": [op(data, WET, "wet", type="UPDATE", bullet_id="r-1")] if is_first else []}

    run = Run(parcel_examples(), teacher=teacher, content=wrong)
    assert [(t.type, t.bullet_ids, t.outcome) for t in run.trials] == [("UPDATE", ("r-1",), "kept")]
    assert [bullet.content for bullet in run.content.bullets] == [WET]


def test_an_op_with_a_made_up_quote_is_dropped_alone():
    def teacher(data):
        if data["playbook"]:
            return {"ops": []}
        return {
            "ops": [
                op(data, LATE, quotes=["It never came."]),
                "junk",
                op(data, WET, "wet"),
            ]
        }

    run = Run(parcel_examples(), teacher=teacher)
    assert kept(run) == [WET]
    assert "is not in the failing runs" in reason(run, LATE)
    assert not any(LATE in prompt.system for prompt in run.prompts)


def test_a_teacher_may_propose_nothing_and_the_job_says_what_to_do():
    run = Run(parcel_examples(), teacher=drafting())
    assert (run.trials, run.content, len(run.asked)) == ([], Content(), 1)
    assert run.result.advice
    assert run.usage.student_calls == len(parcels.ROWS)


def test_a_doubted_label_is_reported_and_left_as_it_is():
    examples = examples_of(train=[*parcels.ROWS[:8], ("wet parcel, spoiled", "billing")])

    def teacher(data):
        odd = next(row for row in data["failures"] if "spoiled" in row["input"])
        doubts = [{"example": odd["id"], "reason": "Other wet ones go to freight."}]
        doubts.append({"example": "e999", "reason": "It was never shown."})
        return {"ops": [op(data, WET, "#")], "doubted_labels": doubts}

    run = Run(examples, teacher=teacher)
    (doubt,) = run.result.doubted_labels
    assert (doubt.line, doubt.expected, examples[-1].expected) == (10, "billing", "billing")
    assert (kept(run), len(run.asked)) == ([WET], 1)


def test_train_that_does_not_fit_the_window_goes_in_several_requests():
    def teacher(data):
        is_long = len(json.dumps(data)) > 1500
        return Reply("", fault=Fault.TOO_LONG) if is_long else parcels.draft(data)

    run = Run(parcel_examples(), teacher=teacher)
    assert sorted(kept(run)) == sorted(TRUE)
    assert sum(len(json.dumps(data)) <= 1500 for data in run.asked) > 1


def test_text_that_every_input_shares_is_sent_once_and_the_question_survives():
    preamble = "These are the terms of carriage, which apply to every shipment. " * 200
    rows = [(f"{preamble}\n{ticket}", team) for ticket, team in parcels.ROWS[::10]]
    (data,) = Run(examples_of(train=rows), teacher=drafting()).asked
    assert "terms of carriage" in data["shared_text"][0]
    assert all("parcel #" in row["input"] and len(row["input"]) < 200 for row in data["failures"])


def test_a_teacher_that_cannot_list_goes_one_by_one():
    run = Run(parcel_examples(), teacher=lambda data: parcels.lesson(data["failures"]))
    assert kept(run) == TRUE
    assert "went one by one" in run.result.summary


def test_the_proposal_keeps_the_best_when_more_ops_help_than_it_may_hold():
    assert kept(Run(parcel_examples(), max_proposals=2)) == [WET, LATE]


def test_few_examples_are_pooled_and_each_is_scored_by_a_draft_that_never_saw_it():
    examples = assign_splits(examples_of(train=parcels.ROWS[::2]), by_label=True)
    run = Run(examples, has_own_splits=False)
    whole, pooled = run.output.evidence, {e.input_text for e in examples if e.split != "test"}
    assert (kept(run), whole.verdict, whole.folds) == (TRUE, "verified", 5)
    shown = [{row["input"] for row in (*b["failures"], *b["right"])} for b in run.asked]
    assert shown[0] == pooled
    assert sorted(text for fold in shown[1:] for text in pooled - fold) == sorted(pooled)


def test_folds_do_not_verify_a_teacher_that_only_memorises():
    def teacher(data):
        rows = data["failures"][: data["most_ops"]]
        return {"ops": [op(data, rule(r["input"], r["expected"]), r["input"]) for r in rows]}

    examples = assign_splits(examples_of(train=parcels.ROWS[::4]), by_label=True)
    run = Run(examples, teacher=teacher, has_own_splits=False)
    assert kept(run)
    assert run.output.evidence.verdict != "verified"
    assert "verified" not in {trial.evidence.verdict for trial in run.trials if trial.evidence}


@pytest.mark.parametrize("budget", [115, 200, 300, 450, 600])
def test_whatever_the_budget_it_is_kept_to_and_nothing_false_is_proposed(budget):
    draft = [USELESS, rule("hello", "billing"), *TRUE]
    run = Run(parcel_examples(), teacher=drafting(draft), max_calls=budget)
    assert len(run.prompts) + len(run.asked) <= budget
    assert set(kept(run)) <= set(TRUE)
    assert kept(run) or run.result.stop == "budget"


def test_run_again_from_its_stored_calls_it_gives_the_same_ops_for_nothing():
    memory = Memory()
    first, again = (Run(parcel_examples(), memory=memory) for _ in range(2))
    assert (again.trials, again.result) == (first.trials, first.result)
    assert (again.prompts, again.asked) == ([], [])


def test_under_top_k_examples_that_no_new_bullet_reaches_are_run_less():
    runs = [Run(parcel_examples(), serving=Serving(mode)) for mode in ServingMode]
    assert [render(run.content) for run in runs[1:]] == [render(runs[0].content)] * (len(runs) - 1)
    greetings = {
        mode: sum("hello" in prompt.input for prompt in run.prompts)
        for mode, run in zip(ServingMode, runs, strict=True)
    }
    assert greetings[ServingMode.TOP_K] < greetings[ServingMode.FULL]
