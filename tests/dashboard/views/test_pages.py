"""What the pages say, and that they work without JavaScript."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.auth.sign_in import sign_in_path
from playbooks.domain.ops import OpType
from playbooks.models import Dataset, Upload
from playbooks.review.decisions import op_accept
from playbooks.review.proposals import OpRequest, proposal_create
from tests.support import parcels
from tests.support.forms import form_for, submit, words
from tests.support.model_server import Raw, play_parcels

T = "/t/acme"
P = f"{T}/playbooks/support"
EUROS = "Quote prices in euros."


def test_each_op_type_is_shown_in_its_own_way(desk, browser):
    first, second = desk.add(EUROS), desk.add("Round prices up to the cent.")
    desk.vote(first, helpful=19)

    def card(*args, **options):
        return browser.get(f"{T}/ops/{desk.propose(*args, **options).pk}/").text

    assert "<del>euros</del><ins>pounds</ins>" in card(
        "UPDATE", first, content="Quote prices in pounds."
    )
    assert f"<del>{EUROS}</del>" in card("REMOVE", first)
    assert "▲ 19 → 20" in card("BOOST", first)
    assert "▼ 0 → 1" in card("DEMOTE", first)
    merge = card("MERGE", first, second, content="Quote whole euro cents.")
    assert merge.index(f"<del>{second.content}") < merge.index("<ins>Quote whole euro cents.")
    assert "Not verified" in merge


def test_a_stale_op_is_flagged_before_the_click(desk, browser):
    bullet = desk.add(EUROS)
    op = desk.propose("REMOVE", bullet)
    desk.edit(bullet, content="Quote prices in pounds.")
    page = browser.get(f"{T}/ops/{op.pk}/")
    assert "Stale: this bullet was edited in revision 2." in words(page)
    assert re.search(r"disabled>Accept", page.text)


def test_the_second_reviewer_is_told_who_was_first(desk, browser):
    op = desk.propose("ADD", content=EUROS)
    op_accept(actor=desk.reviewer, op=op)
    for form in ({}, {"content": "Quote prices in pounds."}):
        late = browser.post(f"{T}/ops/{op.pk}/accept/", form)
        assert "acme-reviewer has already accepted this op." in late.text
    assert "Quote prices in pounds." in late.text  # what they typed is still there


def test_evidence_shows_its_counts_and_broken_cases_first(desk, browser, model_server):
    desk.connect(model_server)
    rows = [f"wet box {n},freight,train" for n in range(20)] + ["wet greetings,general,train"]
    job = desk.run(desk.dataset("\n".join(["ticket,label,split", *rows])), max_proposals=1)
    page = browser.get(f"{T}/ops/{job.proposal.operations.get().pk}/")
    assert "Without this, at least 20 examples go wrong and 1 right" in words(page)
    assert "Train, without → with 1/21 → 20/21" in words(page)
    assert re.findall(r'<details class="cases"( open)?>', page.text) == [" open", ""]
    assert page.text.index("wet greetings") < page.text.index("wet box 19")
    assert "<q>wet box 0</q>" in page.text


@pytest.mark.parametrize(
    ("options", "said"),
    [({}, "more examples would tell"), ({"proposals_per_round": 1}, "too small to verify")],
)
def test_a_small_dataset_is_called_too_small(desk, browser, model_server, options, said):
    desk.connect(model_server)
    dataset = desk.dataset("ticket,label\n" + "".join(f"wet {n},freight\n" for n in range(5)))
    assert said in words(browser.get(f"{T}/jobs/{desk.run(dataset, **options).pk}/"))


def test_the_job_page_says_why_each_proposal_was_kept_or_not(desk, browser, model_server):
    def script(request):
        if request.is_for_teacher and "late parcel" in request.user:
            return play_parcels(request).replace('["late parcel', '["tardy parcel')
        return play_parcels(request)

    model_server.script = script
    desk.connect(model_server)
    job = desk.run(desk.dataset(), min_held_in_gain=0.25, stop_early=False, proposals_per_round=1)
    page = browser.get(f"{T}/jobs/{job.pk}/")
    for said in (
        "Kept 1 of 3 proposals.",
        "it fixed 24 and broke 0",
        "is not in the failing runs",
        "The train score rose by 18.2 points; it had to rise by 25 points.",
        "Expected freight, answered general",
    ):
        assert said in words(page)
    figure = json.loads(re.search(r'application/json">(.*?)</script>', page.text)[1])
    lines = {trace["name"]: trace["y"] for trace in figure["data"]}
    assert lines["validation"] == [4 / 22, 12 / 22, 12 / 22, 12 / 22]
    assert lines["refused try"] == [16 / 22]


def test_a_queued_job_polls_and_a_cancelled_one_stops(desk, browser):
    url = f"{T}/jobs/{desk.start(desk.dataset()).pk}/"
    queued = browser.get(url)
    assert "Waiting for a worker" in queued.text
    assert "every 1s" in queued.text
    assert "not a language model" in queued.text
    assert "every 1s" not in browser.post(f"{url}cancel/", follow=True).text


def test_the_second_editor_sees_both_texts_and_loses_nothing(desk, browser):
    bullet = desk.add(EUROS)
    form = form_for(browser.get(f"{P}/edit/{bullet.id}/"), "bullet-edit")
    desk.edit(bullet, content="Quote prices in pounds.", section="money", pinned=True)
    clash = form.send(browser, "bullet-edit", content="Quote prices in yen.")
    assert "<ins>pounds</ins>" in clash.text
    assert "Quote prices in yen.</textarea>" in clash.text
    assert 'name="version" value="2"' in clash.text
    assert 'name="section" value="money"' in clash.text  # saving again undoes neither of these
    assert re.search(r'name="pinned"[^>]* checked', clash.text)
    assert desk.bullet(bullet.id).version == 2


def test_a_refused_bullet_keeps_what_was_typed_and_offers_an_override(desk, browser):
    form = {"section": "general", "content": "Be careful with files"}
    assert "override_reason" not in browser.get(f"{P}/add/").text
    refused = browser.post(f"{P}/add/", form)
    assert "Be careful with files</textarea>" in refused.text
    assert 'name="override_reason"' in refused.text
    saved = browser.post(f"{P}/add/", form | {"override_reason": "Ours"}, follow=True)
    assert "Bullet added." in saved.text


def test_an_upload_is_previewed_before_anything_is_saved(browser):
    file = SimpleUploadedFile("Teams 2026.csv", b"items,tier,team\n" + b"wet,gold,freight\nhi,,x\n")
    preview = browser.post(f"{T}/datasets/", {"file": file}, follow=True)
    url = preview.redirect_chain[-1][0]
    assert "Say which column holds the expected answer." in preview.text
    assert 'value="teams-2026"' in preview.text

    choice = {"input": ["items", "tier"], "expected": "team", "only": ["freight"], "slug": "a b"}
    assert "items: wet" in words(browser.post(url, choice))
    assert "cannot be a slug" in browser.post(url, choice | {"save": 1}).text
    assert not Dataset.objects.exists()
    saved = browser.post(url, choice | {"save": 1, "slug": "teams"}, follow=True)
    assert "Left out 1 row whose answers were not chosen." in saved.text
    assert (Dataset.objects.get().count, Upload.objects.count()) == (1, 0)


def test_a_broken_upload_names_its_line(browser):
    file = SimpleUploadedFile("a.csv", parcels.CSV.encode() + b"a,b,c\n")
    assert "Line 112 has 3 cells" in browser.post(f"{T}/datasets/", {"file": file}).text
    assert not Upload.objects.exists()


def test_a_connection_is_tested_and_its_key_is_never_shown(browser, model_server):
    form = {"slug": "local", "base_url": model_server.url, "model": "m", "timeout": 5}
    added = browser.post(f"{T}/connections/", form | {"api_key": "sk-hush"}, follow=True)
    submit(browser, f"{T}/connections/local/", "connection", model="m2")
    assert "m2 answered" in browser.post(f"{T}/connections/local/test/").text
    assert model_server.requests[0].headers["authorization"] == "Bearer sk-hush"
    assert "sk-hush" not in added.text + browser.get(f"{T}/connections/local/").text
    model_server.script = lambda request: Raw(401)
    assert "refused the API key" in browser.post(f"{T}/connections/local/test/").text


def test_a_token_is_shown_once(browser):
    made = browser.post(f"{T}/tokens/", {"name": "production", "role": "app"})
    secret = re.search(r'id="secret">(\S+?)<', made.text)[1]
    assert "no-store" in made["Cache-Control"]
    assert secret not in browser.get(f"{T}/tokens/").text + browser.get(f"{T}/audit/").text


def test_the_sign_in_link_works_once(desk, client):
    link = sign_in_path(desk.member("admin").user)
    assert client.get(link, follow=True).redirect_chain[-1][0] == f"{T}/"
    client.logout()
    assert "has been used" in client.get(link).text
    assert client.get(f"{T}/").status_code == 302


def test_a_fragment_request_without_a_session_reloads_the_page(desk, client):
    assert client.get(f"{P}/add/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_pages_take_as_many_queries_with_more_on_them(desk, browser):
    def grow(size):
        new = [desk.add(f"Send order {size}-{n} away.", f"s{size}{n}") for n in range(size)]
        ops = [OpRequest(OpType.REMOVE, bullet_ids=[bullet.id]) for bullet in new]
        proposal = proposal_create(actor=desk.operator, playbook=desk.playbook, ops=ops)
        card = f"{T}/ops/{proposal.operations.first().pk}/"
        counts = []
        for url in (
            f"{T}/",
            f"{P}/",
            f"{P}/bullets/",
            f"{P}/prompt/",
            f"{P}/history/",
            f"{P}/review/",
            card,
        ):
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(url).status_code == 200
            counts.append(len(queries))
        return counts

    assert grow(2) == grow(12)


def test_a_page_that_refuses_a_whole_request_shows_what_was_typed(desk):
    form = {"text": "\nMy <long> comment", "version": "7", "unsaved": "text"}
    page = desk.browser("editor").post("/t/acme/ops/999999/comment/", form)
    assert page.status_code == 404
    assert "data-unsaved>\n\nMy &lt;long&gt; comment</textarea>" in page.text
