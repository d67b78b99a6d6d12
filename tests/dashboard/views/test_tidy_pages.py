"""What the review screen says of a tidy's ops."""

import re

import pytest

from tests.support.parcels import rule

pytestmark = pytest.mark.usefixtures("word_model")


def card(desk, op):
    return desk.browser().get(f"/t/acme/ops/{op.pk}/").text


def test_ops_that_shared_a_check_say_so(desk, model_server):
    desk.connect(model_server)
    for number in range(2):
        desk.add(f'Log each "wet parcel" with log_{number}.')
    desk.run(desk.dataset(), "tidy")
    shown = card(desk, desk.ops()[0])
    assert "These figures are for 2 changes together." in shown
    assert "a check that it shared" in shown


def test_figures_are_not_passed_off_as_proof_for_an_unexercised_bullet(desk, model_server):
    desk.connect(model_server)
    desk.add("Sign with the name of the shop.")
    desk.run(desk.dataset(), "tidy", remove_unexercised=True)
    shown = card(desk, desk.ops()[0])
    assert "The examples do not exercise this bullet" in shown
    assert "has not been run" not in shown
    assert "changes together" not in shown


def test_a_tidy_has_no_teacher_to_speak_of(desk, model_server):
    desk.connect(model_server)
    desk.add(rule("wet", "freight"))
    desk.add(rule("wet", "billing"))
    desk.run(desk.dataset(), "tidy")
    shown = card(desk, desk.ops()[0])
    assert "played no part in choosing it" in shown
    assert "that played a part in choosing it" in shown
    assert not re.search("teacher (never saw|had been shown)", shown)


def test_a_merge_that_keeps_one_twin_strikes_only_what_the_other_loses(desk):
    kept, twin = desk.add("Quote prices in euros."), desk.add("Quote net prices in euros.")
    shown = card(desk, desk.propose("MERGE", kept, twin, content=kept.content))
    assert [text.strip() for text in re.findall("<del>(.*?)</del>", shown)] == ["net"]
    assert shown.count("its words are kept") == 1


def test_a_bullet_measured_by_builtin_says_that_it_is_no_language_model(desk):
    bullet = desk.add('Answer freight for messages like "wet parcel".')
    desk.run(desk.dataset(), "tidy")
    page = desk.browser().get(f"/t/acme/playbooks/support/bullet/{bullet.id}/").text
    assert "with builtin, which is not a language model" in page


def test_a_learned_bullet_shows_its_evidence_and_does_not_ask_for_examples(desk, model_server):
    desk.connect(model_server)
    desk.run(desk.dataset(), "verified_evolve")
    desk.api("reviewer").post(f"/operations/{desk.ops()[0].pk}/accept")
    page = desk.browser("editor").get(f"/t/acme/playbooks/support/bullet/{desk.bullets()[0].id}/")
    assert "Measured by" in page.text
    assert "Upload examples" not in page.text
