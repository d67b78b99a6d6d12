import json
import random
import zlib
from datetime import timedelta

import pytest

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.effects import EffectFinding
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.evidence import Verdict
from playbooks.domain.examples import assign_splits
from playbooks.domain.job_options import JobOptions
from playbooks.domain.ops import OpType
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.engine.teacher import PlaybookSnapshot, Teacher
from playbooks.engine.tidy.by_votes import tidy_by_votes
from playbooks.engine.tidy.candidates import TidyInput
from playbooks.engine.tidy.job import Tidy
from playbooks.engine.tidy.twins import NO_TEACHER, TwinCheck
from tests.support import parcels
from tests.support.engine import (
    NOW,
    Memory,
    Run,
    Scripted,
    TopicEmbedder,
    examples_of,
    parcel_examples,
)
from tests.support.parcels import rule

GOOD = {topic: rule(topic, team) for topic, team in parcels.TEAMS.items() if topic != "hello"}
LONG_AGO = NOW - timedelta(days=200)


def playbook(**bullets):
    """A value is a text, or a text and the bullet's other fields."""
    given = {key: (one, {}) if isinstance(one, str) else one for key, one in bullets.items()}
    made = (Bullet(key, "s", text, **more) for key, (text, more) in given.items())
    return Content("", ("s",), tuple(made))


def tidy(content, excluded_ids=(), examples=None, **options):
    def engine(snapshot, examples, rollouts, teacher, options):
        twins = TwinCheck((lambda: teacher) if has_teacher else None)
        return Tidy(TidyInput(snapshot, excluded_ids, NOW, options), examples, rollouts, twins)

    has_teacher = "teacher" in options
    options = {"max_proposals": 1000} | options
    return Run(examples or parcel_examples(), engine=engine, content=content, **options)


def kept(run):
    return [(t.type, *t.bullet_ids) for t in run.trials if t.outcome == "kept"]


def filler(topic, number):
    """About the topic, of no use, and no twin of another: each names a tool of its own."""
    return f"Log each {topic} parcel with log_{number}."


def test_a_harmful_bullet_is_removed_on_evidence_that_did_not_accuse_it():
    run = tidy(playbook(**GOOD, bad=rule("wet", "billing")))
    assert kept(run) == [(OpType.REMOVE, "bad")]
    evidence = run.trials[0].evidence
    assert (evidence.verdict, evidence.broke) == (Verdict.VERIFIED, 0)
    assert evidence.fixed + evidence.shown_fixed == 32
    assert evidence.shown_fixed
    assert (run.result.before.test.mean, run.result.after.test.mean) == (14 / 22, 1)
    bad, late = run.job.effects["bad"], run.job.effects["late"]
    assert (bad.finding, round(bad.effect.mean * bad.effect.count)) == (EffectFinding.HARMFUL, -32)
    assert (late.finding, late.effect.low > 0) == (EffectFinding.HELPFUL, True)
    assert run.usage.teacher_calls == 0


def test_of_two_bullets_that_cover_for_each_other_one_stays():
    run = tidy(playbook(**GOOD, again=f"{GOOD['wet']} Use route_b."))
    assert kept(run) == [(OpType.REMOVE, "again")]
    assert run.job.effects["wet"].finding is EffectFinding.NO_EFFECT
    assert run.result.after.test.mean == 1


def test_a_bullet_that_only_helped_against_a_harmful_one_is_not_both_helpful_and_useless():
    needless = rule("hello", "general")
    run = tidy(playbook(**GOOD, bad=rule("hello", "billing"), needless=needless))
    assert (OpType.REMOVE, "needless") in kept(run)
    assert run.job.effects["needless"].finding is not EffectFinding.HELPFUL


def test_with_sixty_rows_a_bullet_is_measured_on_enough_to_tell():
    examples = assign_splits(examples_of(train=parcels.ROWS[::2]), by_label=True)
    wet = tidy(playbook(**GOOD), examples=examples).job.effects["wet"]
    assert wet.finding is EffectFinding.HELPFUL
    assert wet.effect.low > 0


@pytest.mark.parametrize("second", ["Really.", "Use route_b."], ids=["twins", "unlike"])
def test_harmful_bullets_that_cover_for_each_other_all_go(second):
    bad = rule("wet", "billing")
    run = tidy(playbook(**GOOD, one=bad, two=f"{bad} {second}"))
    assert sorted(kept(run)) == [(OpType.REMOVE, "one"), (OpType.REMOVE, "two")]
    assert run.result.after.test.mean == 1


def test_twins_are_merged_under_the_better_voted_words():
    twin = (f"Please. {GOOD['wet']}", {"helpful": 4})
    run = tidy(playbook(**GOOD, twin=twin))
    assert kept(run) == [(OpType.MERGE, "twin", "wet")]
    assert (run.trials[0].content, run.trials[0].evidence.verdict) == (twin[0], Verdict.WEAK)


def test_a_bullet_that_no_example_is_about_is_not_useless():
    content = playbook(**GOOD, far=rule("stolen", "police"), near=filler("wet", 1))
    run = tidy(content)
    assert kept(run) == [(OpType.REMOVE, "near")]
    assert run.job.effects["far"].model_dump() == {"finding": "unexercised", "effect": None}
    (asked,) = [t for t in tidy(content, remove_unexercised=True).trials if "far" in t.bullet_ids]
    assert (asked.evidence.verdict, bool(asked.caution)) == (Verdict.UNVERIFIED, True)


def test_harm_done_far_from_a_bullets_subject_is_traced_to_it():
    others = {f"far{n}": rule(f"topic{n}", f"team_{n}") for n in range(12)}
    run = tidy(playbook(**GOOD, **others, bad=rule("#00", "nowhere")))
    assert kept(run) == [(OpType.REMOVE, "bad")]
    overruling = playbook(sound=rule("et p", "freight"), **others, bad=rule("et pa", "nowhere"))
    assert kept(tidy(overruling)) == [(OpType.REMOVE, "bad")]


def test_a_removal_that_loses_a_distant_example_drops_out_of_its_group():
    rare = next(e for e in parcel_examples() if e.split == "validation" and "late" in e.input_text)
    needed = f"Weigh wet parcels with scale_1. {rule(rare.input_text[1:], 'tracking')}"
    useless = {f"u{n}": filler("wet", n) for n in range(6)}
    run = tidy(playbook(wet=GOOD["wet"], **useless, needed=needed))
    assert sorted(key for _, key in kept(run)) == sorted(useless)
    (refused,) = [trial for trial in run.trials if trial.outcome == "refused"]
    assert (refused.bullet_ids, refused.reason.endswith(f": {rare.line}.")) == (("needed",), True)
    evidence = run.trials[-1].evidence
    assert (len(evidence.assumed.alongside), evidence.broke) == (6, 0)


def test_pinned_and_defended_bullets_are_measured_and_left_alone():
    pinned = (rule("wet", "billing"), {"pinned": True})
    run = tidy(playbook(pinned=pinned, defended=filler("late", 1)), excluded_ids=["defended"])
    assert (kept(run), run.job.effects["defended"].finding) == ([], EffectFinding.NO_EFFECT)
    assert run.result.summary == "It found nothing to remove or merge."


def test_an_idle_bullet_goes_unless_the_examples_need_it():
    old = {"touched_at": LONG_AGO}
    content = playbook(
        wet=(GOOD["wet"], old),
        far=(rule("stolen", "police"), old),
        late=(GOOD["late"], {"helpful": 1}),
    )
    run = tidy(content)
    assert kept(run) == [(OpType.REMOVE, "far")]
    assert "90 days" in run.trials[0].weakness


def test_under_top_k_a_bullet_costs_calls_only_where_it_is_served():
    content = playbook(**GOOD, bad=rule("wet", "billing"), far=rule("stolen", "police"))
    run = tidy(content, serving=Serving(ServingMode.TOP_K))
    assert kept(run) == [(OpType.REMOVE, "bad")]
    lean = {prompt.bullet_ids for prompt in run.prompts if "hello" in prompt.input}
    assert (lean, sum("hello" in prompt.input for prompt in run.prompts)) == ({()}, 20)


def test_noise_accuses_no_bullet_and_hides_no_harm():
    def student(prompt, run):
        is_lost = random.Random(zlib.crc32((prompt.system + prompt.input).encode())).random() < 0.1
        return "noise" if is_lost else parcels.answer(prompt.system, prompt.input)

    useless = {f"u{n}": filler("late", n) for n in range(20)}
    run = tidy(playbook(**GOOD, **useless, bad=rule("wet", "billing")), student=student)
    accused = [
        key
        for key, measured in run.job.effects.items()
        if measured.finding is EffectFinding.HARMFUL
    ]
    removed = {key for _, *keys in kept(run) for key in keys}
    assert (accused, "bad" in removed, removed & GOOD.keys()) == (["bad"], True, set())


def test_at_its_budget_it_has_dealt_with_the_suspects_first():
    useless = {f"u{n}": filler("late", n) for n in range(80)}
    bad = (rule("wet", "billing"), {"harmful": 1})
    run = tidy(playbook(**GOOD, **useless, bad=bad), max_calls=800)
    assert (kept(run)[0], run.result.stop) == ((OpType.REMOVE, "bad"), "budget")
    assert run.usage.calls <= 800
    assert run.result.after.test.mean == 1
    assert EffectFinding.UNMEASURED in {measured.finding for measured in run.job.effects.values()}


def test_it_proposes_no_more_than_it_may():
    run = tidy(playbook(**{f"u{n}": filler("late", n) for n in range(9)}), max_proposals=4)
    assert (len(kept(run)), run.result.stop) == (4, "max_proposals")


def ruling(same):
    return lambda data: {
        "rulings": [
            {"pair": pair["pair"], "difference": "Another country.", "same": same(pair)}
            for pair in data["pairs"]
        ]
    }


AGREES = ruling(lambda pair: True)


def run_by_votes(content, teach=AGREES, max_calls=None):
    tidy_input = TidyInput(
        PlaybookSnapshot("support", content), (), NOW, JobOptions(max_proposals=99)
    )
    calls = Memory().calls(max_calls=max_calls)
    teacher = Teacher(calls, Scripted(lambda prompt, run: teach(json.loads(prompt.input))), "")
    twins = TwinCheck(teach and (lambda: teacher))
    output = tidy_by_votes(tidy_input, TopicEmbedder(), twins, calls.progress)
    assert all(t.evidence.verdict is Verdict.UNVERIFIED and t.caution for t in output.trials)
    return output


def by_votes(content):
    return kept(run_by_votes(content))


COUNTRIES = {
    "at": ("Refund wet parcels in Austria.", {"helpful": 2}),
    "again": ("Do refund wet parcels in Austria.", {"helpful": 1}),
    "de": "Refund wet parcels in Germany.",
}


def test_only_the_twins_that_the_teacher_confirms_are_merged():
    output = run_by_votes(playbook(**COUNTRIES), ruling(lambda pair: "Austria" in pair["dropped"]))
    (pair,) = output.result.alike
    assert kept(output) == [(OpType.MERGE, "at", "again")]
    assert (pair.bullet_ids, pair.reason.endswith("Another country.")) == (("at", "de"), True)


def is_down(data):
    raise ModelUnavailable("No connection.")


@pytest.mark.parametrize(
    ("teach", "reason"),
    [
        (None, NO_TEACHER),
        (is_down, "could not be asked. No connection"),
        (lambda data: "They look the same to me.", "no usable reply"),
        (lambda data: {"rulings": [{"pair": 7, "same": True}]}, "no ruling"),
    ],
)
def test_twins_that_no_teacher_confirms_are_only_listed_unless_their_words_are_equal(teach, reason):
    output = run_by_votes(playbook(**COUNTRIES, copy=COUNTRIES["at"][0].lower()), teach)
    assert kept(output) == [(OpType.MERGE, "at", "copy")]
    assert [reason in pair.reason for pair in output.result.alike] == [True, True]
    assert output.result.summary.endswith("not merged: 2 pairs of bullets.")


def test_pairs_beyond_the_budget_are_listed():
    many = {f"b{n}": f"Refund wet parcels{' now' * n}." for n in range(26)}
    output = run_by_votes(playbook(**many), max_calls=1)
    assert len(output.trials[0].bullet_ids) == 21
    assert ["budget" in pair.reason for pair in output.result.alike] == [True] * 5


def test_with_examples_a_teacher_can_still_refuse_a_merge():
    content = playbook(**GOOD, twin=(f"Please. {GOOD['wet']}", {"helpful": 4}))
    assert kept(tidy(content, teacher=AGREES)) == [(OpType.MERGE, "twin", "wet")]
    refused = tidy(content, teacher=ruling(lambda pair: False))
    assert (kept(refused), len(refused.result.alike)) == ([], 1)


def test_without_examples_votes_and_likeness_decide():
    content = playbook(
        one_vote=("Ask for the order number.", {"harmful": 1}),
        voted_down=(f"Oh. {GOOD['wet']}", {"helpful": 1, "harmful": 6}),
        idle=("Sign with the shop's name.", {"touched_at": LONG_AGO}),
        wet=(GOOD["wet"], {"helpful": 3}),
        twin=(f"Please. {GOOD['wet']}", {"helpful": 4}),
        opposite=f"Never do this: {GOOD['wet']}",
    )
    assert by_votes(content) == [
        (OpType.REMOVE, "voted_down"),
        (OpType.REMOVE, "idle"),
        (OpType.MERGE, "twin", "wet"),
    ]


def test_where_nobody_votes_nothing_is_idle():
    assert by_votes(playbook(old=(GOOD["wet"], {"touched_at": LONG_AGO}), new=GOOD["late"])) == []


def test_a_removal_is_judged_by_every_example_and_not_only_the_unseen():
    train = [e for e in parcel_examples() if e.split == "train"]
    wet, late = (
        [e.input_text for e in train if topic in e.input_text] for topic in ("wet", "late")
    )
    mixed = " ".join([*(rule(text, "billing") for text in wet[:3]), rule(late[0], "tracking")])
    run = tidy(playbook(wet=GOOD["wet"], mixed=mixed))
    evidence = run.trials[0].evidence
    assert kept(run) == [(OpType.REMOVE, "mixed")]
    assert (evidence.shown_fixed, evidence.fixed, evidence.broke) == (3, 0, 1)


def test_useless_twins_are_removed_unless_people_like_them():
    twins = {"one": "Smile at wet parcels.", "two": "Do smile at wet parcels."}
    assert sorted(kept(tidy(playbook(**twins)))) == [(OpType.REMOVE, key) for key in twins]
    liked = twins | {"one": (twins["one"], {"helpful": 3})}
    assert kept(tidy(playbook(**liked))) == [(OpType.MERGE, "one", "two")]


def test_a_budget_that_ends_the_search_still_pays_for_checking_what_it_found():
    run = tidy(playbook(**GOOD, **{f"u{n}": filler("late", n) for n in range(30)}), max_calls=450)
    assert (run.result.stop, run.usage.calls <= 450) == ("budget", True)
    assert 0 < len(kept(run)) < 30


def test_an_empty_playbook_has_nothing_to_tidy():
    assert tidy(Content()).result.summary == "It found nothing to remove or merge."
