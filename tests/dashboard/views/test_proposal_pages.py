"""A proposal's screen and routes, and what each Accept says that its sender saw."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from playbooks.content.playbooks import playbook_archive
from playbooks.domain.evidence import EarlierCheck, FieldScore, Score
from playbooks.domain.ops import OpType
from playbooks.jobs.runner import job_run
from playbooks.review.decisions import op_accept, op_reject, op_reword, ops_undo
from playbooks.review.proposals import OpRequest, proposal_create
from tests.support.evidence import case, measured_proposal
from tests.support.forms import submit, words

T = "/t/acme"
TEXTS = [f"Send order {number} to the warehouse." for number in (1, 2, 3)]
EUROS = "Quote prices in euros."


def words_apart(response):
    """With a space at each tag, so that cells do not run together."""
    return words(response.text.replace("<", " <"))


def address(op):
    return f"{T}/proposals/{op.proposal_id}/"


def carried(page, name="ops"):
    return re.findall(rf'name="{name}" value="([^"]*)"', page.text)


def propose(desk, *requests):
    proposal_create(actor=desk.operator, playbook=desk.playbook, ops=requests)
    return desk.ops()


def test_the_result_comes_first_then_what_broke_then_the_diff(desk, browser):
    def score(team, urgency, wholly):
        fields = [
            FieldScore(name=n, points=p, count=10) for n, p in (("team", team), ("due", urgency))
        ]
        return Score(points=(team + urgency) / 2, count=10, fields=fields, wholly_right=wholly)

    whole = {
        "cases": [case("wet box"), case("dry box", fixed=False)],
        "before": score(4, 8, 3),
        "after": score(9, 7, 7),
    }
    page = browser.get(address(measured_proposal(desk, TEXTS, whole=whole)[0]))

    in_order = (
        "Accepting these 3 changes took the score from 60% to 80%",
        "team 40.0% 90.0% +50.0 due 80.0% 70.0% −10.0 Wholly right rows 30.0% 70.0% +40.0",
        "dry box",
        "wet box",
        f"general new section {TEXTS[0]} 1 · Add · helps · without it 12 go wrong",
        "Accept all 3",
    )
    shown = words_apart(page)
    assert re.search(".*".join(map(re.escape, in_order)), shown), shown
    assert re.findall(r'<details class="cases"( open)?>', page.text) == [" open", ""]
    assert "no longer appl" not in page.text


def test_the_diff_puts_each_change_in_its_place_and_folds_the_rest(desk, browser):
    old = [desk.add(f"Keep shelf {n} tidy and dry.") for n in range(9)]
    desk.add(EUROS, section="prices")
    ops = propose(
        desk,
        OpRequest(OpType.ADD, "general", TEXTS[0]),
        OpRequest(OpType.REMOVE, bullet_ids=[old[7].id]),
        OpRequest(OpType.UPDATE, "", "Keep shelf 2 tidy and warm.", [old[2].id]),
    )
    shown = (
        "general 1 unchanged bullet 0 1 2 tidy and dry warm . 3 · Update · not verified "
        "3 2 unchanged bullets 4 5 6 7 2 · Remove · not verified "
        f"8 {TEXTS[0]} 1 · Add · not verified 1 other section stays as it is."
    )

    def diff():
        return (
            words_apart(browser.get(address(ops[0])))
            .replace("Keep shelf ", "")
            .replace(" tidy and dry.", "")
        )

    assert shown in diff()
    browser.post(f"{address(ops[0])}accept/", {"ops": carried(browser.get(address(ops[0])))})
    assert "3 accepted, 0 rejected" in diff()
    assert shown in diff()


def test_the_screen_takes_no_more_queries_for_more_ops(desk, browser):
    def queries(count):
        ops = measured_proposal(desk, [f"Pack {n} of {count} boxes by hand." for n in range(count)])
        with CaptureQueriesContext(connection) as made:
            assert f"Accept all {count}" in browser.get(address(ops[0])).text
        return len(made)

    assert queries(2) >= queries(30)


def test_an_out_of_date_accept_all_shows_what_changed_and_accepts_nothing(desk, browser):
    ops = measured_proposal(desk, TEXTS)
    seen = carried(browser.get(address(ops[0])))
    op_reword(actor=desk.reviewer, op=ops[1], content=EUROS)

    refused = browser.post(f"{address(ops[0])}accept/", {"ops": seen})

    assert f"has changed since you saw it. It now reads: “{EUROS}”" in words(refused)
    assert refused.text.count("Changed since you opened this page.") == 1
    assert desk.rendered() == ""
    browser.post(f"{address(ops[0])}accept/", {"ops": carried(refused)})
    assert [bullet.content for bullet in desk.bullets()] == [TEXTS[0], EUROS, TEXTS[2]]


def test_what_would_stop_accept_all_is_flagged_before_the_click(desk, browser):
    first, second = desk.add(EUROS), desk.add("Round prices up.")
    ops = propose(
        desk,
        OpRequest(OpType.REMOVE, bullet_ids=[first.id]),
        OpRequest(OpType.REMOVE, bullet_ids=[second.id]),
        OpRequest(OpType.BOOST, bullet_ids=[second.id]),
        *(OpRequest(OpType.ADD, "general", text) for text in (TEXTS[0], TEXTS[0], TEXTS[1])),
    )
    desk.edit(first, pinned=True)
    twin = desk.add(TEXTS[1])

    page = browser.get(address(ops[0]))

    for said in ("Stale:", f"about bullet {second.id} too", "says the same", f"{twin.id} already"):
        assert said in page.text
    assert "reject number 1, number 3, number 5, number 6 first" in words(page)
    assert "disabled>Accept all" in page.text


def test_whoever_cannot_accept_all_is_told_why(desk):
    (op,) = measured_proposal(desk, TEXTS[:1])
    assert "takes the reviewer role" in desk.browser("editor").get(address(op)).text
    desk.set_policy(second_reviewer=True)
    op.proposal.operations.update(author_key=desk.reviewer.key)
    own = desk.browser("reviewer").get(address(op))
    assert "You proposed this." in own.text
    assert "disabled>Accept" in own.text
    playbook_archive(actor=desk.operator, playbook=desk.playbook, archived=True)
    archived = desk.browser().get(address(op))
    assert "The playbook is archived." in archived.text
    assert carried(archived) == []


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [
        (
            lambda desk, op: op_reject(actor=desk.reviewer, op=op),
            "applies. 1 of the 3 changes was rejected.",
        ),
        (
            lambda desk, op: op_accept(actor=desk.reviewer, op=op, content=EUROS),
            "applies. 1 of the 3 changes was edited.",
        ),
        (
            lambda desk, op: op_accept(actor=desk.reviewer, op=op),
            "apply. It is for all 3 changes, with 1 accepted",
        ),
        (lambda desk, op: desk.add(EUROS), "apply. The playbook has had 1 other change"),
        (
            lambda desk, op: desk.set_program(instruction="New.", student="builtin"),
            "apply. The program's student",
        ),
    ],
)
def test_the_verdict_on_the_whole_says_when_it_is_out_of_date(desk, browser, meanwhile, said):
    desk.dataset()
    op = measured_proposal(desk, TEXTS)[0]
    meanwhile(desk, op)

    page = words(browser.get(address(op)))

    assert f"no longer {said}" in page
    assert "waiting together" in page
    assert desk.api().get(f"/proposals/{op.proposal_id}").json()["evidence"]["caveats"]


def test_accepting_all_or_undoing_it_leaves_the_verdict_standing(desk, browser):
    op = measured_proposal(desk, TEXTS)[0]
    for step in ("accept", "undo", "accept"):
        page = submit(browser, address(op), f"review-{step}")
        assert "took the score" in page.text
        assert "no longer appl" not in page.text
    assert len(desk.bullets()) == 3


def test_what_remains_is_verified_together(desk, browser, model_server):
    desk.connect(model_server)
    desk.dataset()
    ops = measured_proposal(desk, TEXTS)
    op_reject(actor=desk.reviewer, op=ops[0])

    page = browser.post(f"{address(ops[0])}verify/", {"which": "waiting"}, follow=True)

    assert "Verifying on parcels" in words(page)
    job = desk.playbook.jobs.get()
    assert list(job.options.ops) == [op.pk for op in ops[1:]]
    job_run(job.pk)
    assert "the 2 waiting changes fixed 0 unseen" in words(browser.get(address(ops[0])))


def test_an_op_says_what_is_lost_without_it(desk, browser):
    checks = [EarlierCheck(dataset="parcels", verdict="weak", fixed=2, p_value=0.25)]
    ops = measured_proposal(desk, TEXTS, cases=[case("wet box")], earlier_checks=checks)

    page = words_apart(browser.get(f"{T}/ops/{ops[0].pk}/"))

    for said in (
        "Without this, 12 examples go wrong and none right; 3 of the 12 were unseen.",
        "Helps Its gain is beyond the student's noise.",
        "the proposal as a whole , which was verified.",
        "Input Expected Without With",
        "p at most 0.05 / n² for the nth. A job on parcels: weak, broke 0, fixed 2",
    ):
        assert said in page


def test_a_sampled_count_is_a_floor_and_lost_neighbours_are_one_caveat(desk, browser):
    ops = measured_proposal(desk, TEXTS, is_sample=True, shown_broke=2)
    op_reject(actor=desk.reviewer, op=ops[1])
    page = words(browser.get(f"{T}/ops/{ops[0].pk}/"))
    assert "Without this, at least 12 examples go wrong and 2 right" in page
    assert f"measured beside change {ops[1].pk} (“{TEXTS[1]}”), which was rejected." in page
    op_reword(actor=desk.reviewer, op=ops[2], content=EUROS)
    page = words(browser.get(f"{T}/ops/{ops[0].pk}/"))
    assert "measured beside 2 changes that were edited or rejected." in page


@pytest.mark.parametrize("screen", ["card", "edit", "verify the edit", "rail", "inbox", "group"])
def test_no_screen_accepts_words_that_it_did_not_show(desk, browser, word_model, screen):
    desk.dataset()
    op, _ = measured_proposal(
        desk, ["Always weigh the parcel first.", "First always weigh the parcel."]
    )
    op_reword(actor=desk.reviewer, op=op, content="Weigh the parcel first always.")
    card, inbox = f"{T}/ops/{op.pk}/", f"{T}/inbox/"
    source, name, target, more = {
        "card": (card, "version", f"{card}accept/", {}),
        "edit": (f"{card}?edit", "version", f"{card}accept/", {"content": TEXTS[0]}),
        "verify the edit": (f"{card}?edit", "version", f"{card}verify/", {"content": TEXTS[0]}),
        "rail": (card, "ops", f"{address(op)}decide/", {"decision": "accept"}),
        "inbox": (inbox, "ops", inbox, {"decision": "accept"}),
        "group": (inbox, "choose", inbox, {}),
    }[screen]
    seen = next(value for value in carried(browser.get(source), name) if value.startswith("2"))
    op_reword(actor=desk.reviewer, op=op, content=EUROS)

    refused = browser.post(target, {name: seen, **more})

    assert f"It now reads: “{EUROS}”" in words(refused)
    assert more.get("content", "") in refused.text
    assert [(one.status, one.version) for one in desk.ops()] == [("pending", 3), ("pending", 1)]


def test_the_inbox_goes_by_an_ops_current_words(desk, browser):
    (op,) = measured_proposal(desk, TEXTS[:1], ["verified"])
    op_reword(actor=desk.reviewer, op=op, content=EUROS)

    page = browser.get(f"{T}/inbox/?q=euros&verdict=unverified").text

    assert EUROS in page
    assert TEXTS[0] not in page
    assert "go wrong" not in page
    assert EUROS not in browser.get(f"{T}/inbox/?verdict=verified").text


def test_the_api_reads_accepts_and_undoes_a_proposal(desk):
    api, op = desk.api("reviewer"), measured_proposal(desk, TEXTS)[0]
    path = f"/proposals/{op.proposal_id}"
    read = api.get(path).json()
    evidence = read["evidence"]
    assert (evidence["verdict"], evidence["fixed"], evidence["broke"]) == ("verified", 55, 1)
    assert evidence["change"]["low"] < evidence["change"]["mean"] < evidence["change"]["high"]
    versions = {one["id"]: one["version"] for one in read["operations"]}

    misspelt = api.post(f"{path}/accept", {"version": versions})
    assert (misspelt.status_code, misspelt.json()["error"]["message"][:8]) == (422, "version:")
    for wrong in (versions | {op.pk: 2}, versions | {0: 1}, {op.pk: 1}, {}):
        assert api.post(f"{path}/accept", {"versions": wrong}).status_code == 409
    assert desk.rendered() == ""

    accepted = api.post(f"{path}/accept", {"versions": versions}).json()
    assert [one["status"] for one in accepted["operations"]] == ["accepted"] * 3
    assert api.post(f"{path}/accept").status_code == 409
    assert api.post(f"{path}/undo").status_code == 200
    assert desk.rendered() == ""
    assert api.post(f"{path}/accept").status_code == 200


def test_the_api_accepts_an_op_only_at_the_version_given(desk):
    api, op = desk.api(), desk.propose("ADD", content=TEXTS[0])
    assert api.get(f"/proposals/{op.proposal_id}").json()["evidence"] is None
    op_accept(actor=desk.reviewer, op=op, content=EUROS)
    ops_undo(actor=desk.reviewer, ops=[op])
    assert api.post(f"/operations/{op.pk}/accept", {"version": 2}).status_code == 409
    assert api.post(f"/operations/{op.pk}/accept", {"version": 3}).json()["content"] == TEXTS[0]
