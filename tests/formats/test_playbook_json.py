from dataclasses import replace

import pytest

from playbooks.domain.bullets import Source
from playbooks.domain.documents import Entry, Format
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.formats.playbook_files import write_playbook
from tests.support.playbook_files import (
    MADE,
    counts,
    entry,
    exported,
    outline,
    playbook,
    read,
    read_back,
)


def ax_with(**fields):
    bullets = [{"id": "r-1", "content": "First."}, {"id": "r-2", "content": "Second.", **fields}]
    return {"sections": {"routing": bullets}}


def skill(skill_id, **fields):
    return {"id": skill_id, "section": skill_id.split("-")[0], "issue": "It fails.", **fields}


def skillbook(*skills, **fields):
    return {"schema_version": "2", "skills": {found["id"]: found for found in skills}, **fields}


def test_an_ax_snapshot_keeps_its_order_and_writes_unknown_fields_back():
    bullet = {"id": "z:1.0", "content": "Weigh it.", "helpfulCount": 2, "metadata": {"by": "ops"}}
    document = read(
        {
            "playbook": {"sections": {"z": [bullet], "a": []}, "description": "Hi", "owner": "me"},
            "artifact": {"playbook": {"stale": True}, "feedback": [{"score": 0.5}]},
            "saved_by": "cron",
        },
        "exports/parcels.md",
    )
    assert (document.format, document.name, document.description) == (Format.AX, "parcels", "Hi")
    assert (document.sections, counts(document)) == (("z", "a"), [(2, None)])
    out = exported(document, Format.AX)
    assert out["playbook"]["sections"]["z"][0]["metadata"] == {"by": "ops"}
    assert (out["playbook"]["owner"], out["saved_by"]) == ("me", "cron")
    assert out["artifact"] == {
        "playbook": out["playbook"],
        "feedback": [{"score": 0.5}],
        "history": [],
    }


def test_an_ax_export_has_fresh_stats_and_times_in_milliseconds():
    out = exported(playbook(entry(content="12345"), entry("b-2", "1")), Format.AX)["playbook"]
    assert out["stats"] == {
        "bulletCount": 2,
        "helpfulCount": 6,
        "harmfulCount": 2,
        "tokenEstimate": 3,
    }
    assert out["updatedAt"] == "2026-02-01T10:00:00.250Z"


def test_delia_aliases_defaults_and_zoneless_times():
    old = {"content": "A", "use_count": 4, "created": "2026-01-31T09:30:00", "source": "seed"}
    assert read([old, {"content": "A", "section": "git"}]).entries == (
        Entry("general_strategies", "A", helpful=4, source=Source.SEED, created_at=MADE),
        Entry("git", "A"),
    )


def test_a_delia_export_is_ascii_and_holds_only_sources_that_delia_loads():
    document = read(
        {"bullets": [{"content": "5 €", "source": name} for name in ("curator", "imported")]}
    )
    assert [found.source for found in document.entries] == [Source.LEARNED, None]
    assert document.warnings == ("Sources unknown to Delia were ignored: “imported”.",)
    assert write_playbook(document, Format.DELIA).data.isascii()
    out = exported(document, Format.DELIA)
    assert [bullet["source"] for bullet in out["bullets"]] == ["curator", "seed"]
    assert out["schema_version"] == 2


def test_skills_follow_their_section_lists_and_removed_ones_are_counted():
    document = read(
        skillbook(
            skill("context-00001", insight="First."),
            skill("context-00002", insight="Second."),
            skill("harness-00003"),
            skill("context-00009", active=False),
            sections={"context": ["context-00002", "context-00001", "context-00009", "gone"]},
            next_id=9,
        )
    )
    assert [found.content for found in document.entries] == ["Second.", "First.", "It fails."]
    assert document.warnings == (
        "Left out 1 removed skill.",
        "Listed in a section but not in the file: gone.",
    )
    assert exported(document, Format.SKILLBOOK)["next_id"] == 9


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (skill("context-1", insight="Retry."), ("It fails.", "Edited.")),
        (skill("context-1", insight="It fails."), ("Edited.", "Edited.")),
        (skill("harness-1", insight=None), ("Edited.", None)),
    ],
)
def test_an_edited_skill_is_exported_with_its_new_text(before, after):
    document = read(skillbook(before))
    edited = replace(document, entries=(replace(document.entries[0], content="Edited."),))
    [out] = exported(edited, Format.SKILLBOOK)["skills"].values()
    assert (out["issue"], out["insight"]) == after
    assert read_back(edited, Format.SKILLBOOK).entries[0].extras == document.entries[0].extras


@pytest.mark.parametrize("key", ["bullets", "skills"])
def test_a_legacy_skillbook_is_exported_so_that_it_reaches_the_prompt(key):
    live = {"section": "Ship rules", "content": "Go.", "helpful": 2, "neutral": 1, "evidence": "E"}
    document = read({key: {"ship-00004": live, "old": {"content": "No.", "status": "invalid"}}})
    assert (outline(document), counts(document)) == (
        [("Ship rules", "ship-00004", "Go.")],
        [(2, None)],
    )
    out = exported(document, Format.SKILLBOOK)
    assert (out["sections"], out["next_id"]) == ({"context": ["ship-00004"]}, 4)
    written = out["skills"]["ship-00004"]
    assert written["keywords"] == ["ship_rules"]
    assert (written["neutral_count"], written["evidence"]) == (1, "E")


@pytest.mark.parametrize("spelling", ["HARNESS", " harness "])
def test_a_skill_stays_in_its_list_however_it_spells_the_section(spelling):
    document = read(skillbook(skill("h-1", section=spelling), sections={"harness": ["h-1"]}))
    assert (document.sections, document.entries[0].section) == (("harness",), "harness")


def test_keywords_edited_in_an_exported_skillbook_win_over_our_copy_of_the_tags():
    out = exported(playbook(entry(tags=("Air Mail",))), Format.SKILLBOOK)
    assert read(out).entries[0].tags == ("Air Mail",)
    out["skills"]["b-1"]["keywords"] = ["sea"]
    assert read(out).entries[0].tags == ("sea",)


def test_a_list_of_strings_keeps_repeats_and_decomposed_accents():
    document = read('["cafe\u0301", "cafe\u0301"]')
    assert document.format is Format.LIST
    assert outline(document) == [("general", None, "cafe\u0301")] * 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_is_read_from_a_code_fence_as_windows_saves_it(encoding):
    assert read('```json\r\n["Köln"]\r\n```\r\n'.encode(encoding)).entries[0].content == "Köln"


@pytest.mark.parametrize("count", [-1, 1.5, "3", True, 2**53 + 1, float("nan"), [1]])
def test_a_wrong_count_is_refused_with_its_line_and_path(count):
    with pytest.raises(Invalid, match=r"Line 11, sections\.routing\[1\]\.helpfulCount") as refusal:
        read(ax_with(helpfulCount=count))
    assert refusal.value.field == "file"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"%PDF-1.7", "Save it as JSON, Markdown or plain text"),
        ("[]", "no bullets and no sections"),
        ("42", "not a playbook"),
        ({"rules": ["A"]}, "“playbook.sections”.*“bullets”.*“skills”"),
        ([{"text": "A"}], "objects with “content”"),
        ('{\n"sections": {\n"a": [,', "Line 3, column 7 is not valid JSON"),
        ('[\n"A",\n]', "Line [23].*not valid JSON"),
        ("['A']", "Line 1.*not valid JSON"),
        ('// mine\n["A"]', "Line 1.*not valid JSON"),
        ('Here it is:\n{"bullets": []}', "Line 1.*not valid JSON"),
        ('{"skills": {\n"a": {}, "a": {}}}', "skills: the field “a” is given twice"),
        ('["A",\n' + "9" * 5000 + "]", r"Line 2, \[1\]: the number"),
        ([{"content": "A"}, {"id": "b"}], r"Line 5, \[1\].content is missing"),
        ([{"content": "A"}, None], r"Line 5, \[1\].content is missing"),
        (ax_with(content=" "), "has no text"),
        (ax_with(metadata={"a": ["\0"]}), r"metadata\.a\[0\]: .* NUL"),
        (ax_with(metadata={"\ud800": 1}), "half a character"),
        (ax_with(id="a\nb"), "id must be one line"),
        (ax_with(id="a" * 201), "id has 201 characters"),
        (ax_with(createdAt="yesterday"), "createdAt must be a time"),
        (ax_with(tags="a, b"), "tags must be a list"),
        ({"sections": {" ": []}}, "section name is empty"),
        ({"playbook_desk": 2, "bullets": []}, "version 2 .* up to version 1"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_wrong_file_is_refused_with_the_cause(content, message):
    with pytest.raises(Invalid, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "limit", "allowed"),
    [
        ('["A"]', "upload_bytes", 5),
        (["A", "B"], "bullets", 2),
        ("- A\n- B", "bullets", 2),
        ("[a-00001] A\n[a-00002] B", "bullets", 2),
        (["12345"], "bullet_chars", 5),
        (ax_with(metadata={}), "json_depth", 5),
    ],
)
def test_a_limit_is_exact(content, limit, allowed):
    assert read(content, **{limit: allowed}).entries
    with pytest.raises(TooLarge):
        read(content, **{limit: allowed - 1})


def test_nesting_beyond_the_parser_is_too_large():
    with pytest.raises(TooLarge, match="nests deeper than 100"):
        read("[" * 100_000)
