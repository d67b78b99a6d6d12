"""With the real embedding model."""

import json

import pytest

from playbooks.review import bullet_edits
from playbooks.serving import index, search, vectors

ALWAYS = "Always ask for the order number before a refund."


pytestmark = pytest.mark.usefixtures("embedding_model")


def found(desk, query):
    matches = search.search_by_meaning([desk.playbook], query, most=1, least=0.3)
    return [version.content for version, _ in matches.found], matches.unindexed


def test_never_is_accepted_beside_always_with_a_warning(desk):
    always = desk.add(ALWAYS)
    api = desk.api()

    def add(text):
        return api.post("/playbooks/support/bullets", {"section": "general", "content": text})

    paraphrase = add("Before any refund, always request the order number.")
    assert paraphrase.json()["warnings"] == [f"Similar to bullet {always.id}: “{ALWAYS}”"]
    never = add(ALWAYS.replace("Always", "Never"))
    assert never.status_code == 201
    assert never.json()["warnings"][0].startswith(f"May contradict bullet {always.id}")
    assert add("返金の前に必ず注文番号を確認してください。").status_code == 201
    for text, gate in (("Be careful with files", "vague"), ("TODO: add a rule", "placeholder")):
        assert f"Quality gate “{gate}”" in add(text).json()["error"]["message"]


def test_a_change_is_searchable_on_the_next_request(desk):
    bullet = desk.add(ALWAYS)
    assert found(desk, "money back") == ([ALWAYS], 0)
    desk.edit(bullet, content="Tell cyclists to wear a helmet.")
    assert found(desk, "money back") == ([], 0)
    assert found(desk, "head protection on a bike") == (["Tell cyclists to wear a helmet."], 0)
    bullet_edits.bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=bullet.id)
    assert found(desk, "head protection on a bike") == ([], 0)


def test_a_large_import_is_indexed_by_a_worker_and_says_so_meanwhile(desk, monkeypatch):
    monkeypatch.setattr(index, "POLL_SECONDS", 0)
    desk.load(json.dumps([ALWAYS, *(f"Stack pallet {n} by the north door." for n in range(60))]))
    assert found(desk, "money back") == ([], 57)
    list(vectors.embedding_steps(desk.playbook.pk))
    assert found(desk, "money back") == ([ALWAYS], 0)


def test_without_the_model_editing_works_and_search_says_what_to_do(desk, settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path / "absent")
    added = desk.api().post("/playbooks/support/bullets", {"section": "s", "content": ALWAYS})
    assert added.json()["warnings"] == []
    page = desk.browser().get("/t/acme/search/?q=refund&by=meaning")
    assert "PLAYBOOK_DESK_EMBEDDING_MODEL" in page.text


def test_the_inbox_groups_paraphrases_for_one_decision_but_not_contradictions(desk):
    texts = [
        ALWAYS,
        "Before a refund, always ask for the order number.",
        ALWAYS.replace("Always", "Never"),
    ]
    first, second, _ = (desk.propose("ADD", content=text) for text in texts)
    browser = desk.browser()
    assert "2 changes say nearly the same" in browser.get("/t/acme/inbox/").text
    browser.post("/t/acme/inbox/", {"choose": f"{second.pk} {first.pk} {second.pk}"})
    assert desk.statuses() == ["rejected", "accepted", "pending"]
    browser.post("/t/acme/inbox/", {"decision": "undo", "version": desk.ops()[1].decision_id})
    assert desk.statuses() == ["pending"] * 3
