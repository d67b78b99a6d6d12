"""Counts belong to what is served: nothing that is done to the head moves a label's ranking."""

from datetime import timedelta

import pytest
from django.utils import timezone

from playbooks.content import history
from playbooks.content.selectors import trends
from playbooks.models import BulletRow, VoteDay
from playbooks.releases.labels import label_set
from playbooks.review import bullet_edits
from playbooks.review.decisions import op_accept, ops_undo
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving

pytestmark = pytest.mark.usefixtures("word_model")

P, PAGES = "/playbooks/support", "/t/acme/playbooks/support"
MERGED = "Check the refund whenever you can."


@pytest.fixture
def three(desk):
    made = [desk.add(f"Check the refund {when}.") for when in ("today", "twice", "slowly")]
    BulletRow.objects.update(touched_at=timezone.now() - timedelta(days=60))
    for bullet in made[:2]:
        desk.vote(bullet, harmful=20)
    desk.release("production", 3)
    return made


def ranking(desk, now=None, label="production"):
    resolved = serving.resolve(desk.operator, "support", label=label)
    served = context_for([resolved], "Check the refund", now=now)
    return [(r.bullet.id, r.bullet.helpful, r.bullet.harmful, r.score) for r in served.bullets]


def merge(desk, *sources, text=MERGED):
    return op_accept(actor=desk.reviewer, op=desk.propose("MERGE", *sources, content=text))


def test_no_change_to_the_head_moves_the_ranking_under_a_label(desk, three):
    own, now = {"actor": desk.operator, "playbook": desk.playbook}, timezone.now()
    before = ranking(desk, now)
    assert before[0][0] == three[2].id
    op = merge(desk, *three[:2])
    label_set(**own, name="beta", revision=4)
    beta = ranking(desk, now, "beta")
    assert beta[-1][:3] == (op.made.key, 0, 40)
    for change in (
        lambda: desk.edit(three[2], content="Check the refund at once."),
        lambda: ops_undo(actor=desk.reviewer, ops=[op]),
        lambda: op_accept(actor=desk.reviewer, op=op),
        lambda: bullet_edits.bullet_delete(**own, bullet_id=three[2].id),
        lambda: history.playbook_revert(**own, revision=3),
    ):
        change()
        assert (ranking(desk, now), ranking(desk, now, "beta")) == (before, beta)


def test_an_edit_still_refreshes_the_bullet_in_the_head_and_a_move_does_not(desk, three):
    old = desk.bullet(three[2].id).touched_at
    assert desk.edit(three[2], section="moved").touched_at == old
    fresh = desk.edit(three[2], content="Check the refund at once.").touched_at
    assert desk.edit(three[2], pinned=True).touched_at == fresh > old


def test_a_vote_for_a_source_counts_under_its_label_and_for_the_merged_bullet(desk, three):
    merged = merge(desk, *three[:2]).made.key
    desk.api("app").post(f"{P}/feedback", {"helpful": [three[0].id]})
    assert (three[0].id, 1, 20) in [row[:3] for row in ranking(desk)]
    assert (desk.bullet(merged).helpful, desk.bullet(merged).harmful) == (1, 40)


def test_two_merges_of_one_source_that_meet_again_count_its_votes_once(desk, three):
    first = merge(desk, *three[:2])
    removal = op_accept(actor=desk.reviewer, op=desk.propose("REMOVE", desk.bullet(first.made.key)))
    history.playbook_revert(actor=desk.operator, playbook=desk.playbook, revision=3)
    second = merge(desk, three[0], three[2], text="Check the refund with care.")
    ops_undo(actor=desk.reviewer, ops=[removal])
    both = [desk.bullet(op.made.key) for op in (first, second)]
    last = merge(desk, *both, text="Check the refund in every case.").made.key
    assert desk.bullet(last).harmful == 40


def test_a_merged_bullet_keeps_its_trend_and_the_runs_that_blamed_its_sources(desk, three):
    api, browser = desk.api("app"), desk.browser()
    run = api.post(f"{P}/runs", {"key": "r"}).json()["id"]
    api.post(f"{P}/feedback", {"harmful": [b.id for b in three[:2]], "run_key": "r"})
    merged = merge(desk, *three[:2]).made.key
    (turning,) = trends.turning_harmful(desk.playbook)
    assert (turning.version.bullet.key, turning.harmful) == (merged, 42)

    page = browser.get(f"{PAGES}/bullet/{merged}/")
    assert [run_id for _, run_id in page.context["harmful"]] == [run]
    trend = page.context["trend"]
    assert (page.context["running_total"], trend.days[-1].harmful) == (False, 42)
    assert browser.get(f"{PAGES}/trends/").context["trend"].days[-1].total_harmful == 42


def test_the_menu_of_a_chart_says_what_is_charted(desk):
    desk.load('[{"id": "a", "content": "Quote prices in euros.", "helpful_count": 3}]')
    assert not VoteDay.objects.exists()
    for query, is_total in (("", True), ("?counts=", False)):
        page = desk.browser().get(f"{PAGES}/bullet/a/{query}")
        assert page.context["running_total"] == ('value="total" selected' in page.text) == is_total
