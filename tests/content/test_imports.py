import io
import json
import zipfile

import pytest

from playbooks.content import imports
from playbooks.content.sections import section_rename
from playbooks.content.selectors import browsing
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.domain.errors import Conflict, Forbidden, Invalid
from playbooks.models import AuditEvent, Playbook, StagedImport
from playbooks.programs.cloning import playbook_clone
from playbooks.review.bullet_edits import bullet_delete, bullets_merge

LONG = "Check the ledger twice. " * 15 + "Then stop."
ACE = f"""## RULES
[r-2] helpful=5 harmful=1 :: Quote prices in euros.
[r-1] helpful=0 harmful=0 :: {LONG}
## EMPTY
## OTHERS
[o/3] helpful=2 harmful=0 :: 配送が遅いときは追跡番号を伝えてください。
[o-4] helpful=0 harmful=3 :: Quote prices in euros.
"""
NOTHING = {"added": 0, "updated": 0, "removed": 0, "unchanged": 4}


def state(desk):
    return [(b.id, b.section, b.content, b.helpful, b.harmful) for b in desk.bullets()]


def test_an_import_is_one_revision_and_one_event_that_keep_everything(desk):
    plan = desk.load(ACE)
    assert [(b.id, b.helpful, b.harmful) for b in desk.bullets()] == [
        ("r-2", 5, 1), ("r-1", 0, 0), ("o/3", 2, 0), ("o-4", 0, 3),
    ]  # fmt: skip
    assert "### EMPTY\n_(empty)_" in desk.rendered()
    assert (desk.playbook.revision, len(desk.events("playbook.imported"))) == (1, 1)
    assert plan.warnings == [
        "1 bullet kept, and flagged by the gate “length”: r-1.",
        "1 bullet kept, and flagged by the gate “duplicate”: o-4.",
    ]
    flagged = browsing.bullets(desk.playbook, browsing.Filters(show="flagged"))
    assert [(r.bullet.id, r.flags) for r in browsing.rows_of(desk.playbook, list(flagged))] == [
        ("r-2", ["duplicate"]), ("r-1", ["length"]), ("o-4", ["duplicate"]),
    ]  # fmt: skip


def test_importing_again_changes_nothing_whatever_was_done_here_since(desk):
    desk.load(ACE)
    desk.vote(desk.bullet("r-2"), helpful=2)
    desk.edit(desk.bullet("o/3"), content="Give the tracking number when a parcel is late.")
    section_rename(actor=desk.operator, playbook=desk.playbook, name="RULES", new_name="money")
    desk.add("Round prices up to the cent.", "money")
    before = state(desk), desk.rendered(), AuditEvent.objects.count()
    assert desk.load(ACE).counts == NOTHING
    assert (state(desk), desk.rendered(), AuditEvent.objects.count()) == before


def test_an_edited_file_changes_only_what_was_edited(desk):
    desk.load(ACE)
    desk.vote(desk.bullet("r-2"), helpful=2)
    edited = ACE.replace("helpful=5", "helpful=9").replace("配送が遅い", "配達が遅い")
    plan = desk.load(edited.replace("[r-1]", "[r-9] Round prices up to the cent.\n[r-1]"))
    assert plan.counts == {"added": 1, "updated": 2, "removed": 0, "unchanged": 2}
    assert [(b.id, b.version, b.helpful) for b in desk.bullets()] == [
        ("r-2", 1, 5 + 2 + 4), ("r-9", 1, 0), ("r-1", 1, 0), ("o/3", 2, 2), ("o-4", 1, 0),
    ]  # fmt: skip


def test_our_own_export_coming_back_later_counts_no_vote_twice(desk):
    desk.load(ACE)
    desk.vote(desk.bullet("r-2"), helpful=2)
    file = desk.exported("ace")
    desk.vote(desk.bullet("r-2"), helpful=1)
    assert desk.load(file).counts == desk.load(file).counts == NOTHING
    assert desk.bullet("r-2").helpful == 8


def test_a_count_that_stands_alone_is_kept(desk):
    desk.load('[{"content": "Quote prices in euros.", "helpful_count": 3}]')
    assert desk.bullets()[0].helpful == 3


def test_an_edited_export_adds_its_own_edits_and_undoes_none_made_here(desk):
    desk.load(ACE)
    own = desk.add("Round prices up to the cent.")
    desk.vote(own, helpful=4)
    desk.vote(desk.bullet("r-2"), helpful=2)
    file = (
        desk.exported("ace")
        .decode()
        .replace("helpful=4", "helpful=5")
        .replace("helpful=7", "helpful=8")
    )
    desk.edit(own, content="Round prices down to the cent.")
    for _ in range(2):
        desk.load(file)
        assert (desk.bullet(own.id).helpful, desk.bullet("r-2").helpful) == (5, 8)
    assert desk.bullet(own.id).content == "Round prices down to the cent."
    desk.load(ACE)
    assert desk.bullet("r-2").helpful == 8  # the first file again takes no vote away


def test_a_description_edited_here_outlasts_the_same_file(desk):
    file = "## Context Playbook\nAbout prices.\n\n### s\n- [a] Quote prices in euros."
    desk.load(file)
    desk.api().send("PATCH", "/playbooks/support", {"description": "Ours."})
    desk.load(file)
    assert "Ours." in desk.rendered()
    desk.load(file.replace("About prices.", "About money."))
    assert "About money." in desk.rendered()


def test_files_with_no_latin_letter_in_their_names_stay_apart(desk):
    for name in ("返品.md", "配送.md", "返品.md"):
        desk.load("- Quote prices in euros.", name=name, playbook=None)
    assert sorted(Playbook.objects.values_list("name", flat=True)) == ["support", "返品", "配送"]


@pytest.mark.parametrize("name", ["native", "ax", "delia", "ace", "skillbook", "markdown"])
def test_an_export_changes_nothing_here_and_fills_an_empty_playbook(desk, name):
    desk.load(ACE)
    desk.edit(desk.bullet("r-2"), tags=["Money"], pinned=True)
    file, before = desk.exported(name), state(desk)
    assert desk.load(file).counts == NOTHING
    assert desk.playbook.revision == 2
    desk.new_playbook("copy")
    desk.load(file)
    carried = 3 if name == "markdown" else 5  # Markdown has no counts
    assert [row[:carried] for row in state(desk)] == [row[:carried] for row in before]


def test_fields_that_we_do_not_model_go_back_out(desk):
    bullet = {"id": "a", "content": "Quote prices in euros.", "source_task": "coding", "mine": [1]}
    desk.load(json.dumps({"schema_version": 2, "bullets": [bullet]}))
    desk.edit(desk.bullet("a"), content="Quote prices in pounds.")
    (written,) = json.loads(desk.exported("delia"))["bullets"]
    assert written.items() >= (bullet | {"content": "Quote prices in pounds."}).items()


@pytest.mark.parametrize(
    "file",
    [
        '["Quote prices in euros.", "Quote prices in euros.", "Round prices up to the cent."]',
        "## S\n[x] Quote prices in euros.\n[x] Quote prices in euros.\n[x] Round all prices up.",
    ],
)
def test_missing_or_repeated_ids_are_matched_by_text(desk, file):
    desk.load(file.replace("[x]", "[x-1]"))
    assert len({bullet.id for bullet in desk.bullets()}) == 3
    assert desk.load(file.replace("[x]", "[x-1]")).counts["unchanged"] == 3


def test_another_files_bullet_with_the_same_id_does_not_overwrite_ours(desk):
    def file(text, year):
        return json.dumps([{"id": "s-1", "content": text, "created_at": f"{year}-01-01T00:00:00"}])

    desk.load(file("Quote prices in euros.", 2024))
    plan = desk.load(file("Freeze the clock in tests.", 2025))
    assert "got a new id" in plan.warnings[0]
    assert (desk.bullet("s-1").content, len(desk.bullets())) == ("Quote prices in euros.", 2)
    assert desk.load(file("Freeze the clock in tests.", 2025)).counts["unchanged"] == 1


def test_withdrawn_and_merged_bullets_do_not_come_back_with_the_file(desk):
    desk.load(ACE)
    own = {"actor": desk.operator, "playbook": desk.playbook}
    bullet_withdraw(**own, bullet_id="r-1")
    bullets_merge(
        **own, seen={"r-2": 1, "o-4": 1}, section="RULES", content="Use euros for prices."
    )
    before = state(desk)
    assert desk.load(ACE).counts["added"] == 0
    assert desk.load(json.dumps([LONG])).counts["added"] == 0
    assert desk.load(json.dumps([{"id": "another", "content": LONG}])).counts["added"] == 0
    assert state(desk) == before
    desk.load(ACE, mirror=True)
    assert [(b.id, b.helpful, b.harmful) for b in desk.bullets()] == [
        ("r-2", 5, 1),
        ("o/3", 2, 0),
        ("o-4", 0, 3),
    ]


@pytest.mark.parametrize("name", ["ace", "ax", "markdown", "list", "rules"])
def test_a_bullet_deleted_here_stays_out_until_the_file_changes_it_or_is_mirrored(desk, name):
    texts = ["Quote prices in euros.", "Round prices up to the cent."]
    own = {"list": json.dumps(texts), "rules": "".join(f"- {text}\n" for text in texts)}
    if file := own.get(name):
        desk.load(file)
    else:
        for text in texts:
            desk.add(text)
        file = desk.exported(name).decode()
    for again, options in ((file, {"mirror": True}), (file.replace("euros", "pounds"), {})):
        bullet_delete(actor=desk.operator, playbook=desk.playbook, bullet_id=desk.bullets()[0].id)
        plan = desk.load(file)
        assert [bullet.content for bullet in desk.bullets()] == texts[1:]
        assert "left out, as deleted here" in plan.warnings[0]
        assert desk.load(again, **options).counts["added"] == 1


def test_a_bullet_that_the_file_dropped_comes_back_with_the_file(desk):
    desk.load(ACE)
    desk.load(ACE.replace("[r-2] helpful=5 harmful=1 :: Quote prices in euros.\n", ""), mirror=True)
    assert desk.load(ACE).counts["added"] == 1
    assert desk.bullet("r-2").helpful == 5


def test_mirroring_makes_the_playbook_match_the_file(desk):
    desk.load(ACE)
    first = desk.rendered()
    desk.edit(desk.bullet("r-2"), content="Quote prices in pounds.")
    desk.add("Round prices up to the cent.")
    assert desk.load(ACE, mirror=True).counts == {
        "added": 0,
        "updated": 1,
        "removed": 1,
        "unchanged": 3,
    }
    assert desk.rendered() == first


def test_a_broken_file_names_its_line_and_changes_nothing(desk):
    with pytest.raises(Invalid, match="Line 3"):
        desk.load('{"bullets": [\n{"content": "Quote prices in euros."},\n{"content": }]}')
    assert (desk.playbook.revision, StagedImport.objects.count()) == (0, 0)


def test_each_file_of_a_zip_goes_to_the_playbook_of_its_name(desk):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in ("coding", "support"):
            bullets = [{"content": f"Write the {name} lesson down.", "helpful_count": 2}]
            archive.writestr(f".delia/playbooks/{name}.json", json.dumps(bullets))
    staged = desk.stage(packed.getvalue(), playbook=None)
    assert [part.playbook.pk is None for part in imports.import_preview(staged)] == [True, False]
    imports.import_submit(actor=desk.operator, staged=staged)
    assert dict(Playbook.objects.values_list("slug", "bullet_count")) == {"coding": 1, "support": 1}
    with pytest.raises(Conflict, match="already been applied"):
        imports.import_submit(actor=desk.operator, staged=staged)


def test_an_import_waits_where_edits_do_and_needs_a_second_person(desk):
    desk.set_policy(edits_wait=True, second_reviewer=True)
    staged = desk.stage(ACE)
    imports.import_submit(actor=desk.reviewer, staged=staged)
    assert desk.rendered() == ""
    with pytest.raises(Forbidden, match="someone else"):
        imports.import_accept(actor=desk.reviewer, staged=staged)
    imports.import_accept(actor=desk.member("admin").actor, staged=staged)
    assert desk.playbook.bullet_count == 4


def test_a_clone_reads_the_same_and_then_goes_its_own_way(desk, model_server):
    desk.load(ACE)
    desk.connect(model_server)
    clone = playbook_clone(actor=desk.operator, source=desk.playbook, slug="copy", name="Copy")
    api = desk.api()
    for route in ("render", "program", "export?format=ace"):
        assert (
            api.get(f"/playbooks/copy/{route}").text == api.get(f"/playbooks/support/{route}").text
        )
    desk.vote(desk.bullet("r-2"), helpful=1)
    assert clone.bullets.get(key="r-2").helpful == 5
