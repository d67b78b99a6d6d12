"""Pages speak plainly, offer only what can be done, and link to something."""

import re
import socket

import pytest

from playbooks.adapters import webhooks
from playbooks.adapters.network_errors import cause_of
from playbooks.content import imports
from playbooks.content.playbooks import playbook_archive
from playbooks.domain.errors import Invalid
from playbooks.domain.job_options import JobOptions
from playbooks.domain.ops import OpType
from playbooks.domain.runs import RunReport
from playbooks.programs.connections import ConnectionDetails, connection_create
from playbooks.traffic.runs import run_record

P = "/t/acme/playbooks/support"


def test_worse_opens_the_worst_runs_though_none_failed(desk):
    desk.add("Ask for the order number first.")
    for revision, score in [(0, 1.0)] * 200 + [(1, 0.72)] + [(1, 0.8)] * 200:
        report = RunReport(revision=revision, score=score, input=f"Scored {score}")
        run_record(actor=desk.operator, playbook=desk.playbook, report=report)
    browser = desk.browser()
    page = browser.get(f"{P}/trends/outcomes/").text
    link = re.search(r'href="([^"]+)">▼ Worse', page)[1].replace("&amp;", "&")
    assert re.findall(r"Scored ([\d.]+)", browser.get(link).text)[:2] == ["0.72", "0.8"]


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        ("max_proposals", 1001, "must be at most 1,000"),
        ("max_proposals", "many", "must be a whole number"),
        ("max_cost", 0, "must be above 0"),
        ("seed", 2**31, "must be below 2,147,483,648"),
        ("split", "dev", "must be 'train', 'validation' or 'test'"),
    ],
)
def test_a_wrong_option_is_explained_in_a_sentence(name, value, fault):
    with pytest.raises(Invalid) as refusal:
        JobOptions.parse({name: value})
    assert str(refusal.value) == f"The option {name} {fault}."


def test_a_refused_call_is_explained_without_the_systems_code(desk):
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        connection_create(actor=desk.operator, slug="deaf", details=ConnectionDetails(url, "m"))
        page = desk.browser().post("/t/acme/connections/deaf/test/").text
        delivery = webhooks.post(url, {}, b"{}").error
    for said in (page, delivery):
        assert "nothing listens at that address" in said
        assert "Errno" not in said
    assert cause_of(socket.gaierror(-2, "Name not known")) == "Name not known"


def test_bulk_tags_part_at_commas(desk):
    bullet = desk.add("Ask for the order number first.", tags=["old, imported"])

    def tags_after(action, typed):
        ticked = f"{desk.bullet(bullet.id).version}:{bullet.id}"
        desk.browser().post(f"{P}/change/", {"bullets": ticked, "action": action, "tag": typed})
        return desk.bullet(bullet.id).tags

    assert tags_after("tag", "vip, refunds,,eu") == ("old, imported", "vip", "refunds", "eu")
    assert tags_after("untag", "eu,vip") == ("old, imported", "refunds")
    assert tags_after("untag", "old, imported") == ("refunds",)


def test_an_archived_playbook_offers_no_accept(desk):
    desk.propose(OpType.ADD, content="Ask for the order number first.", section="orders")
    desk.set_policy(edits_wait=True)
    staged, [op] = desk.stage('["Thank the customer by name."]'), desk.ops()
    imports.import_submit(actor=desk.member("editor").actor, staged=staged)
    pages = [f"ops/{op.pk}", f"proposals/{op.proposal_id}", f"imports/{staged.pk}", "inbox"]

    def offers():
        texts = (desk.browser().get(f"/t/acme/{page}/", follow=True).text for page in pages)
        return [bool(re.search(r"<button[^>]*>Accept", text)) for text in texts]

    assert all(offers())
    playbook_archive(actor=desk.operator, playbook=desk.playbook, archived=True)
    assert not any(offers())
