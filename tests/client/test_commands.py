import pytest
from playbook_desk_client._commands import FORMATS, main

from playbooks.content.exports import EXPORT_NOTES

EUROS, NAME = "Quote prices in euros.", "Greet the customer by name."


def test_a_file_and_the_server_are_kept_in_step(desk, served, tmp_path, capsys):
    desk.add(EUROS)
    name, file = desk.add(NAME), tmp_path / "prompts" / "support.md"

    def command(verb, *flags):
        assert main([verb, "support", str(file), *flags]) == 0
        return capsys.readouterr().out

    assert "(markdown)" in command("pull")
    assert "up to date" in command("pull")
    file.write_text(file.read_text().replace("euros", "pounds"))
    desk.edit(name, content="Greet the customer by surname.")
    assert "Dry run: 0 added, 1 updated" in command("push", "--dry-run")
    assert "euros" in desk.rendered()
    assert "Pushed: 0 added, 1 updated" in command("push")
    command("pull")
    for text in (desk.rendered(), file.read_text()):
        assert "pounds" in text
        assert "surname" in text

    file.write_text("".join(line for line in file.open() if "pounds" not in line))
    assert "1 removed" in command("push", "--mirror")
    desk.set_policy(edits_wait=True)
    file.write_text(f"{file.read_text()}\n- {EUROS}\n")
    assert "Waiting for a reviewer: 1 added" in command("push")
    assert len(desk.bullets()) == 1


def test_pull_keeps_the_format_that_a_file_has(desk, served, tmp_path):
    assert set(FORMATS) == set(EXPORT_NOTES)
    desk.add(EUROS)
    for name in set(FORMATS) - {"markdown"}:
        (tmp_path / name).write_bytes(desk.exported(name))
    desk.add(NAME)
    for file in list(tmp_path.iterdir()):
        assert main(["pull", "support", str(file)]) == 0
        assert file.read_bytes() == desk.exported(file.name)


@pytest.mark.parametrize(
    ("verb", "slug", "said"), [("pull", "other", "no playbook"), ("push", "support", "line 1")]
)
def test_a_failure_is_explained_and_changes_nothing(served, tmp_path, capsys, verb, slug, said):
    (file := tmp_path / "a.json").write_text('{"bullets": [')
    assert main([verb, slug, str(file)]) == 1
    assert said in capsys.readouterr().err.lower()
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"bullets": [']
