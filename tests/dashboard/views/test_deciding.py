"""What the review pages show before a decision, and say after one."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from playbooks.content.history import playbook_revert
from playbooks.domain.errors import Forbidden
from playbooks.domain.ops import OpType
from playbooks.programs import selectors as program_selectors
from playbooks.review.decisions import op_accept, op_redo
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.selectors.review import why_left_out
from tests.support import tasks
from tests.support.evidence import measured_proposal
from tests.support.forms import form_for, submit, words

T = "/t/acme"
P = f"{T}/playbooks/support"
EUROS, POUNDS, THANKS = "Quote prices in euros.", "Quote prices in pounds.", "Thank them by name."


@pytest.fixture
def browser(desk):
    return desk.browser("reviewer")


def restore(desk, revision):
    playbook_revert(actor=desk.operator, playbook=desk.playbook, revision=revision)


def test_the_inbox_and_the_card_say_all_that_an_op_does(desk, browser):
    euros, thanks = desk.add(EUROS), desk.add(THANKS, pinned=True)
    desk.propose("UPDATE", euros, content=POUNDS)
    desk.propose("MERGE", euros, thanks, content="Thank them, and quote euros.")
    desk.propose("DEMOTE", euros)
    desk.set_policy(edits_wait=True)
    desk.edit(euros, section="money", pinned=True)
    desk.add("Sign each reply as the team.", pinned=True, tags=["tone"])

    page = browser.get(f"{T}/inbox/")

    assert "<del>euros</del><ins>pounds</ins>" in page.text
    for said in (
        f"Replaces {EUROS}Replaces {THANKS} support · general · from command line · pinned",
        "one harmful vote",
        "money · from command line · moved from general · pinned",
        "pinned · tags: tone",
    ):
        assert said in words(page)
    assert "pinned · tags: tone" in words(browser.get(f"{T}/ops/{desk.ops()[-1].pk}/"))


def test_inbox_search_finds_ops_by_the_bullets_that_they_are_about(desk, browser):
    euros, thanks = desk.add(EUROS), desk.add(THANKS)
    ops = [desk.propose(kind, euros) for kind in ("REMOVE", "BOOST")]
    ops.append(desk.propose("MERGE", euros, thanks, content="Thank them, and name a price."))
    desk.propose("REMOVE", thanks)
    groups = browser.get(f"{T}/inbox/?q=EUROS").context["groups"]
    assert [row.op for group in groups for row in group] == ops


@pytest.mark.parametrize("override", ["restore", "withdraw", "edit"])
def test_undo_names_its_decision_and_passes_over_one_that_was_overridden(desk, browser, override):
    assert "Undo my last" not in browser.get(f"{T}/inbox/").text
    for op in measured_proposal(desk, [EUROS, THANKS]):
        op_accept(actor=desk.reviewer, op=op)
    opened = browser.get(f"{T}/inbox/")
    assert f"You accepted Add “{THANKS}” in support." in words(opened)
    last = desk.bullets()[-1]
    {
        "restore": lambda: restore(desk, 1),
        "withdraw": lambda: desk.withdraw(last),
        "edit": lambda: desk.edit(last, content=POUNDS),
    }[override]()

    refused = form_for(opened, "inbox").send(browser, "inbox", decision="undo")

    assert "Nothing was undone" in refused.text
    assert f"You accepted Add “{EUROS}” in support." in words(refused)
    form_for(refused, "inbox").send(browser, "inbox", decision="undo")
    assert desk.statuses() == ["pending", "accepted"]


def test_undo_passes_over_a_vote_or_a_removal_whose_bullet_was_withdrawn(desk, browser):
    euros, thanks = desk.add(EUROS), desk.add(THANKS)
    for op in (desk.propose("BOOST", euros), desk.propose("REMOVE", thanks)):
        op_accept(actor=desk.reviewer, op=op)
    desk.withdraw(thanks)
    assert f"You accepted Boost “{EUROS}”" in words(browser.get(f"{T}/inbox/"))
    desk.withdraw(euros)
    assert "Undo my last" not in browser.get(f"{T}/inbox/").text


def test_an_op_that_someone_else_redid_is_still_its_authors(desk):
    author, bullet = desk.member("admin").actor, desk.add(EUROS)
    desk.set_policy(second_reviewer=True)
    request = OpRequest(OpType.UPDATE, "", POUNDS, [bullet.id])
    proposal_create(actor=author, playbook=desk.playbook, ops=[request])
    desk.edit(bullet, pinned=True)

    op_redo(actor=desk.reviewer, op=desk.ops()[0], revision=2, content=POUNDS)

    assert why_left_out(desk.ops()[0]) == "redone"
    with pytest.raises(Forbidden, match="someone else"):
        op_accept(actor=author, op=desk.ops()[0])
    op_accept(actor=desk.reviewer, op=desk.ops()[0])
    assert desk.bullet(bullet.id).content == POUNDS


def test_starting_a_job_leaves_the_programs_metric_and_judge(desk, browser, model_server):
    desk.connect(model_server)
    desk.dataset()
    for metric in ("judge", "number"):
        opened = form_for(browser.get(f"{P}/jobs/"), "jobs")
        desk.set_program(metric=metric)
        before = program_selectors.program(desk.playbook).config
        opened.send(browser, "jobs", metric="label", save_metric=None)
        assert desk.playbook.jobs.latest("pk").config.metric == "label"
        assert program_selectors.program(desk.playbook).config == before


def test_only_the_first_job_offers_by_default_to_save_its_metric(desk, browser, model_server):
    desk.connect(model_server)
    desk.dataset(tasks.QUESTIONS, "questions")
    submit(browser, f"{P}/jobs/", "jobs")
    assert program_selectors.program(desk.playbook).metric == "judge"
    desk.set_program(metric="exact_match")
    desk.dataset(tasks.QUESTIONS, "more")
    form = form_for(browser.get(f"{P}/jobs/?dataset=more"), "jobs")
    assert (form.values["metric"], "save_metric" in form.unticked) == (["judge"], True)


def test_starting_a_job_locks_the_dataset_before_the_audit_as_dataset_edits_do(desk, browser):
    desk.dataset()
    opened = form_for(browser.get(f"{P}/jobs/"), "jobs")
    with CaptureQueriesContext(connection) as queries:
        browser.post(f"{P}/jobs/", opened.values | {"metric": "exact_match", "save_metric": "on"})
    locked = re.findall(
        r'FROM "playbooks_(\w+)".* FOR .*UPDATE', "\n".join(q["sql"] for q in queries)
    )
    assert program_selectors.program(desk.playbook).metric == "exact_match"
    assert locked.index("dataset") < locked.index("audithead")


def test_where_edits_wait_only_a_reviewer_changes_what_apps_are_served(desk):
    desk.set_policy(edits_wait=True)
    path, program = "/playbooks/support/program", {"instruction": "", "student": "builtin"}
    editor = desk.api("editor")
    for change in ({"instruction": "Refund all."}, {"serving": {"mode": "top_k", "k": 1}}):
        assert editor.send("PUT", path, program | change).status_code == 403
    refused = submit(desk.browser("editor"), f"{P}/program/", "program", instruction="Refund all.")
    assert "Propose a new instruction" in refused.text
    assert program_selectors.program(desk.playbook).instruction == ""
    assert editor.send("PUT", path, program | {"metric": "label"}).status_code == 200
    assert (
        desk.api("reviewer")
        .send("PUT", path, program | {"instruction": "Be brief."})
        .json()["instruction"]
        == "Be brief."
    )


def test_a_proposal_says_where_what_was_accepted_is_served(desk, browser):
    ops = measured_proposal(desk, [EUROS, THANKS, "Sign each reply as the team."])
    address = f"{T}/proposals/{ops[0].proposal_id}/"

    desk.release(revision=0)
    assert (
        "The latest revision holds all 3 accepted changes. "
        "production is at revision 0, and serves none"
    ) in words(submit(browser, address, "review-accept"))
    desk.release(revision=3)
    assert "and serves all of them" in words(browser.get(address))
    desk.withdraw(desk.bullets()[1])
    page = words(browser.get(address))
    assert "The latest revision holds 2 of the 3 accepted changes." in page
    assert "and serves 2 of them" in page
    assert page.count("Overridden since it was accepted.") == 1
    restore(desk, 0)
    assert "The latest revision holds none of the 3" in words(browser.get(address))


def test_a_restores_preview_does_not_count_a_withdrawn_bullet_as_added(desk, browser):
    desk.add(EUROS)
    desk.withdraw(desk.add(THANKS))
    page = words(browser.get(f"{P}/revisions/compare/?to=2&restore"))
    assert "0 added" in page
    assert "1 bullet of revision 2 is withdrawn, and stays out." in page
    assert THANKS not in page
