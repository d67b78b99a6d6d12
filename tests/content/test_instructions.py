"""The instruction as part of a revision: compared, reviewed, released, served and filled in."""

import json

import pytest
from playbook_desk_client import Playbook
from playbook_desk_client._instructions import filled as client_filled

from playbooks.content.instructions import instruction_set
from playbooks.content.selectors import content
from playbooks.domain.instructions import filled, variables
from playbooks.models import InstructionEdit, Job
from playbooks.programs import selectors as program_selectors
from playbooks.programs.cloning import playbook_clone
from tests.support.forms import submit

P, PAGE = "/playbooks/support", "/t/acme/playbooks/support"
OLD, NEW = "Route the ticket.", "Route {{ticket}} briefly."


def write(desk, text):
    return instruction_set(actor=desk.operator, playbook=desk.playbook, instruction=text)


def head(desk):
    return content.instruction(desk.playbook, desk.playbook.revision)


@pytest.mark.parametrize("fill", [filled, client_filled])
@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Hi {{name}}, {{ name }}.", "Hi Ann, Ann."),
        ("{{order id}} {{größe}}", "7 XL"),
        ('Reply as {{"a": 1}} or {name} or {{}}.', 'Reply as {{"a": 1}} or {name} or {{}}.'),
        (r"Write \{{name}} for {{name}}.", "Write {{name}} for Ann."),
        ("Quote {{note}}", r"Quote {{name}} \1 \{{name}}"),
    ],
)
def test_server_and_client_fill_variables_alike(fill, instruction, expected):
    inputs = {"name": "Ann", "order id": "7", "größe": "XL", "note": r"{{name}} \1 \{{name}}"}
    assert fill(instruction, inputs) == expected


def test_variables_are_listed_once_and_without_escaped_ones():
    assert variables(r"{{b}} {{ a }} {{b}} \{{c}}") == ["b", "a"]


def test_a_label_keeps_its_instruction_and_render_stays_as_it_is(desk):
    api = desk.api()
    desk.add("Quote prices in euros.")
    plain = api.get(f"{P}/render").text
    api.send("PUT", f"{P}/program", {"instruction": OLD, "student": "builtin"})
    api.send("PUT", f"{P}/labels/production", {"revision": 2})
    saved = api.send("PUT", f"{P}/instruction", {"instruction": NEW}).json()
    assert (saved["revision"], saved["variables"]) == (3, ["ticket"])

    app = desk.api("app")
    assert app.get(f"{P}/render").text == plain
    released = app.get(f"{P}/render?format=json&label=production").json()
    assert (released["instruction"], released["text"], released["revision"]) == (OLD, plain, 2)
    assert app.get(f"{P}/program").json()["instruction"] == NEW
    task = {"query": "prices", "label": "production"}
    assert app.post(f"{P}/context", task).json()["instruction"] == OLD
    whole = app.post(f"{P}/prompt", {"inputs": {"ticket": "a wet box"}}).json()
    assert whole == {"text": f"Route a wet box briefly.\n\n{plain}", "revision": 3}
    refused = app.post(f"{P}/prompt", {"inputs": {"tikket": "a wet box"}})
    assert (refused.status_code, "{{ticket}}" in refused.text) == (422, True)


def test_it_is_compared_restored_and_audited(desk):
    write(desk, OLD), write(desk, OLD), write(desk, "Route the parcel.")
    browser = desk.browser()
    for page in ("revisions/compare/", "history/"):
        assert "<ins>parcel" in browser.get(f"{PAGE}/{page}").text
    desk.api().post(f"{P}/revert", {"revision": 1})
    assert (head(desk), desk.playbook.revision) == (OLD, 3)
    assert [event.revision for event in desk.events("instruction.edited")] == [1, 2]


def test_editing_as_text_and_other_formats_leave_it_alone(desk):
    write(desk, OLD)
    desk.load('["Quote prices in euros."]', mirror=True)
    typed = {"revision": 2, "text": "### general\r\n- Thank them by name."}
    preview = desk.browser().post(f"{PAGE}/text/", typed)
    assert "Thank them" in preview.text
    assert "The instruction" not in preview.text
    assert head(desk) == OLD


def test_exports_and_clones_carry_it_and_an_old_export_undoes_no_edit(desk):
    desk.add("Quote prices in euros."), write(desk, OLD)
    exported = desk.exported("native")
    assert Playbook.load(exported.decode()).prompt() == f"{OLD}\n\n{desk.rendered()}"
    write(desk, NEW)
    desk.load(exported)
    assert head(desk) == NEW
    desk.load(json.dumps(json.loads(exported) | {"instruction": "Be kind."}))
    assert head(desk) == "Be kind."
    clone = playbook_clone(actor=desk.operator, source=desk.playbook, slug="copy", name="Copy")
    assert program_selectors.program(clone).instruction == "Be kind."
    desk.new_playbook("elsewhere")
    desk.load(exported)
    assert head(desk) == OLD


def test_where_edits_wait_it_waits_for_someone_else(desk):
    desk.set_policy(edits_wait=True, second_reviewer=True)
    author, other = desk.api("reviewer"), desk.api("reviewer")
    program = {"instruction": NEW, "student": "builtin"}
    assert author.send("PUT", f"{P}/program", program).status_code == 403
    edit = author.send("PUT", f"{P}/instruction", {"instruction": NEW})
    assert (edit.status_code, head(desk)) == (202, "")
    for page in ("/t/acme/", "/t/acme/inbox/", f"{PAGE}/review/"):
        assert "New instruction for support" in desk.browser().get(page).text
    assert "A new instruction waits for review" in desk.browser().get(f"{PAGE}/").text
    accept = f"/instruction-edits/{edit.json()['id']}/accept"
    assert author.post(accept, {}).status_code == 403
    assert other.post(accept, {}).json()["revision"] == 1
    assert (head(desk), other.post(accept, {}).status_code) == (NEW, 404)


def test_an_edit_that_another_has_overtaken_is_not_accepted_blindly(desk):
    desk.set_policy(edits_wait=True)
    first, second, api = write(desk, OLD), write(desk, NEW), desk.api()
    api.post(f"/instruction-edits/{first.pk}/accept", {})
    assert api.post(f"/instruction-edits/{second.pk}/accept", {}).status_code == 409
    page = f"{PAGE}/prompt/instruction/"
    assert "has changed since this was written" in desk.browser().get(page).text
    submit(desk.browser(), page, "instruction-decide", decision="reject")
    assert (head(desk), InstructionEdit.objects.count()) == (OLD, 0)
    assert desk.events("instruction.rejected")[0].payload.data["after"]["instruction"] == NEW


def test_each_side_of_a_comparison_is_sent_its_own_instruction_filled_in(desk, model_server):
    desk.connect(model_server, instruction=OLD)
    first = desk.playbook.revision
    write(desk, NEW)
    job = desk.run(desk.dataset(), "evaluate", revision=first, compare_revision=first + 1)
    assert (job.status, job.config.instruction) == ("succeeded", OLD)
    sent = [request.body["messages"] for request in model_server.requests]
    sides = [
        {OLD: "old", f"Route {user['content']} briefly.": "new"}[system["content"].split("\n\n")[0]]
        for system, user in sent
    ]
    assert sides.count("old") == sides.count("new") > 0


def test_a_job_is_refused_if_no_input_fills_a_variable(desk, model_server):
    desk.connect(model_server, instruction="Route {{tikket}}.")
    desk.dataset()
    refused = desk.api().post(f"{P}/jobs", {"kind": "evaluate", "dataset": "parcels"})
    assert (refused.status_code, Job.objects.count()) == (422, 0)
    assert "{{tikket}}, but there is no such input. The inputs are: ticket." in refused.text


def test_an_erasure_reaches_what_is_served_and_what_waits(desk):
    write(desk, "Sign as Jane Doe.")
    desk.set_policy(edits_wait=True)
    edit, api = write(desk, "Greet Jane Doe."), desk.api()
    assert "Jane Doe" in api.get(f"{P}/render?format=json").text
    api.post("/erasures", {"text": "Jane Doe"})
    edit.refresh_from_db()
    assert "Jane" not in api.get(f"{P}/render?format=json").text + edit.text
