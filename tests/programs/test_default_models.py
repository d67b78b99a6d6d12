"""A team that has a connection never gets `builtin` by default."""

from playbooks.accounts import teams
from playbooks.content import imports
from playbooks.content.selectors import playbooks
from playbooks.domain.programs import BUILTIN, ConnectionKind
from playbooks.programs import selectors as program_selectors
from playbooks.programs.cloning import playbook_clone
from playbooks.programs.connections import ConnectionDetails, connection_create
from playbooks.programs.programs import program_set_metric
from tests.support.desk import Desk


def connect(desk, server, slug, kind=ConnectionKind.CHAT):
    details = ConnectionDetails(server.url, "scripted")
    connection_create(actor=desk.operator, slug=slug, details=details, kind=kind)


def models(playbook):
    config = program_selectors.program(playbook).config
    return {config.student.slug, config.teacher.slug}


def clone(desk):
    return playbook_clone(actor=desk.operator, source=desk.playbook, slug="copy", name="Copy")


def test_the_first_language_model_is_the_default_of_old_and_new_playbooks(desk, model_server):
    old, copy = desk.playbook, clone(desk)
    connect(Desk(teams.team_create(slug="other")), model_server, "theirs")
    connect(desk, model_server, "agent", ConnectionKind.AGENT)
    assert models(old) == {BUILTIN}
    connect(desk, model_server, "zeta")
    connect(desk, model_server, "alpha")
    desk.new_playbook("new")
    staged = desk.stage("# Notes\n- Quote prices in euros.", name="notes.md", playbook=None)
    imports.import_submit(actor=desk.operator, staged=staged)
    imported = playbooks.playbook(desk.operator, "notes")
    assert [models(one) for one in (old, copy, desk.playbook, imported)] == [{"zeta"}] * 4
    assert desk.start(desk.dataset()).config.student.slug == "zeta"
    browser = desk.browser()
    assert "default, <b>zeta (scripted)" in browser.get("/t/acme/playbooks/new/program/").text
    assert 'zeta</span> <span class="badge">Default' in browser.get("/t/acme/connections/").text


def test_a_choice_of_builtin_stays_and_is_cloned(desk, model_server):
    desk.set_program(instruction="", student=BUILTIN)
    connect(desk, model_server, "local")
    assert models(desk.playbook) == models(clone(desk)) == {BUILTIN}


def test_choosing_a_metric_chooses_no_model(desk, model_server):
    program_set_metric(actor=desk.operator, playbook=desk.playbook, metric="label")
    connect(desk, model_server, "local")
    assert models(desk.playbook) == {"local"}
    assert program_selectors.program(desk.playbook).metric == "label"
