"""Every vote counts once, wherever it was cast. Where a file is unclear, the import asks."""

import json

import axllm
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from playbooks.content import imports
from playbooks.domain.counting import EXPORTS_REMEMBERED, CountsUnclear
from playbooks.domain.versions import Outdated
from playbooks.models import Playbook, StagedImport
from playbooks.programs.cloning import playbook_clone
from playbooks.review import bullet_edits
from tests.support.peer_files import FORMATS, saved_by_peer, voted, written

EUROS, CENTS = "Quote prices in euros.", "Round prices up to the cent."


def original(file_format, helpful=7):
    return written(file_format, {"a": (EUROS, helpful, 0), "b": (CENTS, 0, 1)})


def helpful(desk):
    return desk.bullet("a").helpful


def outcomes(desk, file):
    """The helpful count that each choice would leave. Applying without one must be refused."""
    staged, before = desk.stage(file), desk.bullets()
    with pytest.raises(CountsUnclear):
        imports.import_submit(actor=desk.operator, staged=staged)
    assert desk.bullets() == before
    counting = imports.import_preview(staged)[0].plan.counting
    (row,) = [row for row in counting.disputed if row.id == "a"]
    return {c.name: after[0] for c, after in zip(counting.choices, row.results, strict=True)}


def answer(desk, file, name):
    staged = desk.stage(file)
    imports.import_submit(actor=desk.operator, staged=staged, counts_from={"support": name})


@pytest.mark.parametrize("name", FORMATS)
def test_a_vote_here_and_one_there_are_two(desk, name):
    desk.load(original(name))
    desk.vote(desk.bullet("a"), helpful=1)
    for _ in range(2):
        desk.load(original(name, 8))
        assert helpful(desk) == 9


@pytest.mark.parametrize("name", FORMATS)
def test_a_download_does_not_make_the_original_lower_a_count(desk, name):
    desk.load(original(name))
    desk.vote(desk.bullet("a"), helpful=3)
    desk.exported(name)
    desk.load(original(name, 9))
    assert helpful(desk) == 12


@pytest.mark.parametrize("name", FORMATS)
def test_an_older_file_after_a_newer_one_changes_nothing(desk, name):
    desk.load(original(name))
    desk.vote(desk.bullet("a"), helpful=3)
    older = desk.exported(name)
    desk.load(original(name, 9))
    for file in (older, original(name), older, original(name, 9)):
        desk.load(file)
        assert helpful(desk) == 12


def test_an_older_export_undoes_no_text_that_a_newer_file_brought(desk):
    desk.load(original("ax"))
    older = desk.exported("ax")
    desk.load(original("ax").replace(b"euros", b"pounds"))
    desk.load(older)
    assert desk.bullet("a").content == "Quote prices in pounds."


@pytest.mark.parametrize("name", ["native", "ax", "delia", "skillbook"])
def test_marked_exports_that_are_out_at_once_each_add_their_own_votes(desk, name):
    desk.load(original(name))
    first = desk.exported(name)
    desk.vote(desk.bullet("a"), helpful=1)
    second = desk.exported(name)
    assert desk.exported(name) == second
    for file, total in ((voted(first, "a", 1), 9), (voted(second, "a", 2), 11)):
        assert not desk.load(file).counting.choices
        assert helpful(desk) == total
    desk.load(voted(first, "a", 4))
    desk.load(first)
    assert helpful(desk) == 14


@pytest.mark.parametrize("name", ["delia", "skillbook", "ace"])
def test_a_file_that_could_be_the_original_or_an_export_is_asked_about(desk, name):
    desk.load(original(name))
    desk.vote(desk.bullet("a"), helpful=3)
    file = saved_by_peer(voted(desk.exported(name), "a", 2))
    export = f"export-{desk.playbook.exports.get().pk}"
    assert outcomes(desk, file) == {
        export: 12,
        "file-1": 15,
        "file-2": 22,
        "replace": 12,
        "keep": 10,
    }
    for _ in range(2):  # a repeated request adds nothing
        answer(desk, file, export)
        assert helpful(desk) == 12
    assert desk.events("playbook.imported")[-1].payload.data["after"]["counts_from"] == export
    desk.load(file)
    assert helpful(desk) == 12


def test_lower_counts_and_a_second_copy_of_one_export_are_asked_about(desk):
    desk.load(original("ax"))
    assert outcomes(desk, original("ax", 5)) == {"file-1": 5, "file-2": 12, "replace": 5, "keep": 7}
    file = desk.exported("ax")
    desk.load(voted(file, "a", 3))
    second = voted(voted(file, "a", 1), "b", 2)
    fork = f"export-{desk.playbook.exports.get().pk}-2"
    assert outcomes(desk, second)[fork] == 11
    answer(desk, second, fork)
    assert [bullet.helpful for bullet in desk.bullets()] == [11, 2]


def test_keeping_the_counts_is_remembered_and_sets_no_copy_back(desk):
    desk.load(original("ax"))
    answer(desk, original("ax", 5), "keep")
    desk.load(original("ax", 5))
    desk.load(original("ax", 8))
    assert helpful(desk) == 8


def test_an_answer_that_names_no_choice_is_refused(desk):
    desk.load(original("ax"))
    with pytest.raises(CountsUnclear, match="file-1"):
        answer(desk, original("ax", 8), "export-0")


@pytest.mark.parametrize("name", ["ax", "ace"])
def test_an_export_that_is_no_longer_remembered_is_asked_about(desk, name):
    desk.load(original(name))
    desk.vote(desk.bullet("a"), helpful=1)
    first = desk.exported(name)
    for _ in range(EXPORTS_REMEMBERED):
        desk.vote(desk.bullet("b"), helpful=1)
        desk.exported(name)
    assert desk.playbook.exports.count() == EXPORTS_REMEMBERED
    assert outcomes(desk, voted(first, "a", 2))["replace"] == 10


def test_a_clones_export_does_not_double_the_votes_that_it_was_made_with(desk):
    desk.load(json.dumps([{"id": "x", "content": CENTS}]))
    own = desk.add(EUROS)
    desk.vote(own, helpful=4)
    playbook_clone(actor=desk.operator, source=desk.playbook, slug="copy", name="Copy")
    file = desk.api().get("/playbooks/copy/export").content
    desk.load(file)
    assert desk.bullet(own.id).helpful == 4


def test_votes_for_merged_and_deleted_bullets_count_and_bring_none_back(desk):
    three = {"a": (EUROS, 7, 0), "b": (CENTS, 0, 1), "c": ("Thank the customer by name.", 0, 0)}
    desk.load(file := written("ax", three))
    own = {"actor": desk.operator, "playbook": desk.playbook}
    merged = bullet_edits.bullets_merge(
        **own, seen={"a": 1, "b": 1}, section="rules", content="Quote whole euro cents."
    )
    bullet_edits.bullet_delete(**own, bullet_id="c")
    for _ in range(2):
        desk.load(voted(voted(file, "a", 2), "c", 1))
        assert [(b.id, b.helpful, b.harmful) for b in desk.bullets()] == [(merged.id, 9, 1)]
    assert desk.playbook.bullets.get(key="c").helpful == 1


def test_the_api_and_a_waiting_import_ask_too(desk):
    def push(file, **fields):
        upload = SimpleUploadedFile("a.json", file)
        return desk.api().upload("/playbooks/support/import", file=upload, **fields)

    desk.load(original("ax"))
    refusal = push(original("ax", 5))
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (409, "counts_unclear")
    assert "a has 7 helpful and 0 harmful here, and 5 helpful" in refusal.text
    choices = push(original("ax", 5), preview=True).json()["count_choices"]
    assert (choices[0]["name"], choices[0]["sums"]) == ("file-1", "-2 helpful")
    assert push(original("ax", 5), counts_from="file-1").json()["applied"]
    assert helpful(desk) == 5

    desk.set_policy(edits_wait=True)
    assert push(original("ax", 4)).status_code == 202
    staged = StagedImport.objects.get()
    with pytest.raises(CountsUnclear):
        imports.import_accept(actor=desk.reviewer, staged=staged)
    imports.import_accept(actor=desk.reviewer, staged=staged, counts_from={"support": "replace"})
    assert helpful(desk) == 4


def test_a_preview_is_outdated_by_another_import_and_not_by_a_vote(desk):
    desk.load(original("ax"))
    mine, later = (desk.stage(original("ax", count)) for count in (9, 12))
    versions = [imports.preview_version(imports.import_preview(one)) for one in (mine, later)]
    desk.vote(desk.bullet("a"), helpful=1)
    imports.import_submit(actor=desk.operator, staged=mine, version=versions[0])
    with pytest.raises(Outdated):
        imports.import_submit(actor=desk.operator, staged=later, version=versions[1])


@pytest.mark.parametrize("name", [*FORMATS, "markdown"])
@pytest.mark.parametrize("saved_as", ["{}.txt", "{} (1).json", "{}(12).md"])
def test_our_own_export_finds_its_playbook_from_the_home_page(desk, name, saved_as):
    desk.new_playbook("EU_Support-")
    desk.add(EUROS)
    desk.load(desk.exported(name), name=saved_as.format("EU_Support-"), playbook=None)
    assert Playbook.objects.count() == 2


def test_a_number_without_brackets_is_a_browsers_only_on_a_file_that_we_marked(desk):
    desk.add(EUROS)
    desk.load(desk.exported("ax"), name="support-2.json", playbook=None)
    assert Playbook.objects.count() == 1
    desk.load(original("ax"), name="support-2.json", playbook=None)
    assert Playbook.objects.count() == 2


def test_an_export_gains_votes_in_ax_and_here_and_comes_back_with_their_sum(desk):
    def learn(playbook, **tags):
        """One of Ax's online updates, with its teacher's part scripted."""
        reflection = {"bulletTags": [{"id": key, "tag": tag} for key, tag in tags.items()]}
        playbook.engine.reflector = lambda request: reflection
        playbook.engine.curator = lambda request: {"operations": []}
        playbook.update({"example": {"a": "A ticket"}, "prediction": {"b": "An answer"}})
        return json.dumps(playbook.to_json())

    def in_ax(file):
        program = axllm.ax("a:string -> b:string")
        return axllm.playbook(program, {"studentAI": object()}).load(json.loads(file))

    def counts():
        return [(bullet.helpful, bullet.harmful) for bullet in desk.bullets()]

    desk.load(original("ax"))
    desk.vote(desk.bullet("a"), helpful=3)
    there = in_ax(desk.exported("ax"))
    assert there.render() == desk.rendered()
    earlier = learn(there, a="helpful", b="harmful")
    later = learn(there, a="helpful", b="helpful")
    desk.vote(desk.bullet("a"), helpful=1, harmful=1)
    desk.exported("ax")

    for file in (earlier, later, later, earlier):
        assert not desk.load(file).counting.choices
    assert counts() == [(7 + 3 + 2 + 1, 1), (1, 1 + 1)]
    desk.load(learn(in_ax(desk.exported("ax")), b="helpful"))
    desk.load(learn(there, a="harmful"))
    assert counts() == [(13, 2), (2, 2)]
