"""Every form that changes existing data is held to the version that its page showed.

The walk starts from the URL table: a route that takes a POST needs a case here, or a reason.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import uuid4

import pytest
from django.utils.html import strip_tags

from playbooks.accounts.members import member_set_role
from playbooks.content import imports, sections
from playbooks.content.instructions import instruction_set
from playbooks.content.playbooks import playbook_update
from playbooks.datasets.edits import example_edit
from playbooks.domain.roles import Role
from playbooks.jobs.tidy_schedules import tidy_schedule_set
from playbooks.models import AuditEvent
from playbooks.programs.connections import ConnectionDetails, connection_update
from playbooks.programs.programs import program_set
from playbooks.releases.experiments import experiment_set_share
from playbooks.releases.labels import label_set
from playbooks.review.decisions import op_accept, op_reject, op_reword, ops_undo
from playbooks.traffic.updates import learning_set
from playbooks.webhooks import endpoints
from tests.support import experiments
from tests.support.forms import form_for
from tests.support.routes import url_table

T = "/t/acme"
P = f"{T}/playbooks/support"
EUROS, THANKS = "Quote prices in euros.", "Thank them by name."
MINE, THEIRS = "Send large orders by freight.", "Never send orders by air."

REASONS = {
    "It makes something new, and changes nothing that exists.": """
        playbook-new clone bullet-add op-comment datasets upload dataset-append example-add
        learning-run-example learning-update-example connections team tokens webhooks improve
        improve-model improve-sample tidy-by-votes trial-send review-verify bullet-vote
        webhook-test webhook-redeliver learning-retry runs-import runs-learn runs-label judge
    """,
    "It only previews, tries or stages something.": """
        bullet-check job-estimate job-sample program-try prompt-task connection-test files imports
        improve-file improve-reading improve-columns improve-models improve-estimate
    """,
    "It asks first, and asks again if what it showed has changed (test_confirmations).": """
        label-delete example-delete token-revoke webhook-secret webhook-delete dataset-delete
        connection-delete
    """,
    "It names one state to move to, so it overwrites nothing that a teammate chose.": """
        archive job-cancel job-resume invitation-revoke password-link-revoke first-steps-dismiss
        bullet-reinstate labeling labeling-dataset
    """,
    "Its address holds the slug that it changes (test_renaming).": """
        dataset-rename connection-rename
    """,
    "It stops harm, so it covers the bullet however it reads by now.": "bullet-withdraw",
    "It is about a text wherever that is stored, not about one record.": "erase",
    "An item is answered once, by whoever holds it (test_labeling).": "labeling-item",
    "A doubt is of one version of an example, and is closed by any edit (test_doubts).": """
        doubt-correct doubt-keep
    """,
}
WITHOUT_A_VERSION = {name for names in REASONS.values() for name in names.split()}


@dataclass
class Case:
    page: str
    meanwhile: Callable  # what a teammate does once the page is open
    shows: str  # in the answer, for that change
    typed: dict = field(default_factory=dict)
    keeps: str = ""  # in the answer, of what was typed
    holding: str | None = None  # a field or button that tells the form from others
    first: dict | None = None  # sent beforehand, where the form is itself an answer


def _edit(desk, bullet):
    return lambda: desk.edit(bullet, content=THEIRS)


def _by(desk, service, **fields):
    return lambda: service(actor=desk.operator, playbook=desk.playbook, **fields)


def _bullet(desk, server):
    bullet = desk.add(EUROS)
    return Case(f"{P}/edit/{bullet.id}/", _edit(desk, bullet), THEIRS, {"content": MINE}, MINE)


def _selection(desk, server):
    bullet = desk.add(EUROS)
    typed = {"bullets": f"1:{bullet.id}", "action": "tag", "tag": "my-tag"}
    return Case(f"{P}/bullets/", _edit(desk, bullet), "Never send", typed, 'value="my-tag"')


def _merge(desk, server):
    both = desk.add(EUROS), desk.add(THANKS)
    first = {"bullets": [f"1:{bullet.id}" for bullet in both]}
    return Case(f"{P}/merge/", _edit(desk, both[0]), THEIRS, {"content": MINE}, MINE, first=first)


def _outline(desk, server):
    first = {"revision": 0, "text": f"### shipping\r\n- {MINE}"}

    def theirs():
        desk.add(THEIRS, "shipping")

    return Case(f"{P}/text/", theirs, THEIRS, keeps=MINE, holding="apply", first=first)


def _sections(desk, server):
    desk.add(EUROS)
    theirs = _by(desk, sections.section_add, name="theirs")
    typed = {"action": "rename", "typed": "my-name"}
    return Case(f"{P}/sections/?rename=general", theirs, "theirs", typed, "my-name", "name")


def _restore(desk, server):
    desk.add(EUROS), desk.add(THANKS)
    return Case(f"{P}/revisions/compare/?to=1&restore", lambda: desk.add(THEIRS), "was added")


def _label(desk, server):
    desk.add(EUROS)
    theirs = _by(desk, label_set, name="production", revision=0)
    typed = {"name": "production", "revision": 1}
    return Case(f"{P}/revisions/", theirs, "production at revision 0", typed)


def _new_experiment(desk, server):
    experiments.release(desk)
    theirs = _by(desk, label_set, name="production", revision=0)
    return Case(
        f"{P}/experiments/", theirs, "production at revision 0", {"percent": 37}, 'value="37"'
    )


def _experiment(desk, server):
    experiment = experiments.start(desk)
    experiments.report(desk, 1, experiments.scores(10, 30))
    experiments.report(desk, 2, experiments.scores(40, 0))

    def theirs():
        experiment_set_share(actor=desk.operator, experiment=experiment, share=0.75)

    return Case(f"{T}/experiments/{experiment.pk}/", theirs, "Its share is 75%", {"percent": 37})


def _import(desk, server):
    staged = desk.stage(f'["{MINE}"]', mirror=True)
    return Case(f"{T}/imports/{staged.pk}/", lambda: desk.add(THEIRS), "was added")


def _waiting_import(desk, server):
    bullet = desk.add(EUROS)
    desk.set_policy(edits_wait=True)
    staged = desk.stage(f'["{MINE}"]', mirror=True)
    imports.import_submit(actor=desk.operator, staged=staged)
    op = desk.propose("UPDATE", bullet, content=THEIRS)
    page, typed = f"{T}/imports/{staged.pk}/", {"decision": "accept"}
    return Case(page, lambda: op_accept(actor=desk.reviewer, op=op), "was edited", typed)


def _details(desk, server):
    theirs = _by(desk, playbook_update, description=THEIRS)
    return Case(f"{P}/settings/", theirs, THEIRS, {"name": "My name"}, "My name")


def _policy(desk, server):
    def theirs():
        desk.set_policy(edits_wait=True)

    return Case(f"{P}/settings/", theirs, "wait for reviewoffon", {"longest_bullet": 277}, "277")


def _program(desk, server):
    theirs = _by(desk, program_set, instruction=THEIRS, student="builtin")
    return Case(f"{P}/program/", theirs, THEIRS, {"rubric": MINE}, MINE)


def _instruction(desk, server):
    theirs = _by(desk, instruction_set, instruction=THEIRS)
    return Case(f"{P}/prompt/instruction/", theirs, THEIRS, {"instruction": MINE}, MINE)


def _waiting_instruction(desk, server):
    desk.set_policy(edits_wait=True)
    _by(desk, instruction_set, instruction=MINE)()
    theirs = _by(desk, program_set, instruction=THEIRS, student="builtin")
    return Case(f"{P}/prompt/instruction/", theirs, THEIRS, {"decision": "accept"})


def _job(desk, server):
    desk.dataset()
    theirs = _by(desk, program_set, instruction="", student="builtin", metric="number")
    typed = {"metric": "label", "save_metric": "on", "max_calls": 9876}
    return Case(f"{P}/jobs/", theirs, "Its metric is number.", typed, "9876")


def _learning(desk, server):
    theirs = _by(desk, learning_set, changes={"daily_calls": 4321})
    return Case(f"{P}/learning/settings/", theirs, "4321", {"max_section_size": 77}, 'value="77"')


def _schedule(desk, server):
    theirs = _by(desk, tidy_schedule_set, every_days=123)
    return Case(f"{P}/jobs/schedule/", theirs, "123", {"every_days": 45}, 'value="45"')


def _example(desk, server):
    dataset = desk.dataset()

    def theirs():
        example_edit(actor=desk.operator, dataset=dataset, position=0, expected="their-label")

    page = f"{T}/datasets/parcels/examples/0/"
    return Case(page, theirs, "their-label", {"input_0": MINE}, MINE)


def _connection(desk, server):
    connection, details = desk.connect(server), ConnectionDetails(server.url, "their-model")

    def theirs():
        connection_update(actor=desk.operator, connection=connection, details=details)

    return Case(f"{T}/connections/local/", theirs, "their-model", {"timeout": 77}, 'value="77"')


def _webhook(desk, server):
    details = endpoints.WebhookDetails("Chat", server.url)
    webhook, _ = endpoints.webhook_create(actor=desk.operator, details=details)

    def theirs():
        paused = endpoints.WebhookDetails("Chat", None, active=False)
        endpoints.webhook_update(actor=desk.operator, webhook=webhook, details=paused)

    page = f"{T}/webhooks/{webhook.pk}/edit/"
    return Case(page, theirs, "Activeonoff", {"name": "My name"}, "My name")


def _member(desk, server):
    member = desk.member("editor", "aaron")  # the first row

    def theirs():
        member_set_role(actor=desk.operator, member=member, role=Role.VIEWER)

    return Case(f"{T}/team/", theirs, "It is now viewer.", {"role": "reviewer"}, holding="role")


def _op(page, *, ticks=False, keeps="", **typed):
    def case(desk, server):
        desk.dataset()
        op = desk.propose("ADD", content=EUROS)
        address = T + page.format(op=op.pk, proposal=op.proposal_id)
        sent = typed | ({"ops": f"1:{op.pk}"} if ticks else {})
        return Case(
            address,
            lambda: op_reword(actor=desk.reviewer, op=op, content=THEIRS),
            f"It now reads: “{THEIRS}”",
            sent,
            keeps,
        )

    return case


def _redo(desk, server):
    bullet = desk.add(EUROS)
    op = desk.propose("UPDATE", bullet, content=THANKS)
    desk.edit(bullet, pinned=True)
    return Case(f"{T}/ops/{op.pk}/", _edit(desk, bullet), "edited again", {"content": MINE}, MINE)


def _undo(shows):
    def case(desk, server):
        op = desk.propose("ADD", content=EUROS)
        op_accept(actor=desk.member("admin").actor, op=op)

        def theirs():
            ops_undo(actor=desk.reviewer, ops=[op])
            op_reject(actor=desk.reviewer, op=op)

        return Case(f"{T}/ops/{op.pk}/", theirs, shows)

    return case


CASES = {
    "bullet-edit": _bullet,
    "bullet-delete": _bullet,
    "bullets-change": _selection,
    "bullets-merge": _merge,
    "outline": _outline,
    "sections": _sections,
    "restore": _restore,
    "revisions": _label,
    "experiments": _new_experiment,
    **dict.fromkeys(("experiment", "experiment-promote", "experiment-stop"), _experiment),
    "import": _import,
    "import-decide": _waiting_import,
    "settings": _details,
    "policy": _policy,
    "program": _program,
    "prompt-instruction": _instruction,
    "instruction-decide": _waiting_instruction,
    "jobs": _job,
    "learning-settings": _learning,
    "tidy-schedule": _schedule,
    "example": _example,
    "connection": _connection,
    "webhook-edit": _webhook,
    "member-change": _member,
    "inbox": _op("/inbox/", ticks=True, decision="accept"),
    "review-accept": _op("/proposals/{proposal}/"),
    "review-decide": _op("/ops/{op}/", ticks=True, decision="reject"),
    "op-accept": _op("/ops/{op}/?edit", content=MINE, keeps=MINE),
    "op-reject": _op("/ops/{op}/", reason=MINE, keeps=MINE),
    "op-verify": _op("/ops/{op}/?edit", content=MINE, keeps=MINE),
    "op-redo": _redo,
    "op-undo": _undo("acme-reviewer has rejected it."),
    "review-undo": _undo("Nothing was undone"),
}


def test_every_route_that_takes_a_form_has_a_case_or_a_reason(desk):
    def filled(part):
        return "acme" if part[2] == "team" else str(uuid4() if part[1] == "uuid" else 1)

    browser, posted_to = desk.browser(), set()
    for name, pattern in url_table():
        if pattern.startswith("/t/"):
            refusal = browser.delete(re.sub(r"<(?:(\w+):)?(\w+)>", filled, pattern))
            if "POST" in refusal["Allow"]:
                posted_to.add(name)
    assert posted_to == CASES.keys() | WITHOUT_A_VERSION
    assert not CASES.keys() & WITHOUT_A_VERSION


def opened(browser, route, case):
    """The case's form, with the values of its `apply` button, if it has one."""
    page = browser.post(case.page, case.first) if case.first else browser.get(case.page)
    form = form_for(page, route, case.holding)
    form.values |= {b["name"]: b["value"] for b in form.buttons if b.get("name") == "apply"}
    return form


@pytest.mark.parametrize("route", CASES)
def test_a_form_that_is_out_of_date_changes_nothing_and_shows_why(desk, model_server, route):
    browser, case = desk.browser(), CASES[route](desk, model_server)
    form = opened(browser, route, case)
    case.meanwhile()
    events = AuditEvent.objects.count()

    answer = form.send(browser, route, **case.typed)

    assert (answer.status_code, AuditEvent.objects.count()) == (200, events)
    alerts = " ".join(answer.text.split('role="alert"')[2:])  # the first is the page's banner
    assert case.shows in re.sub(r"\n\s*", "", strip_tags(alerts))
    assert case.keeps in answer.text


@pytest.mark.parametrize("route", CASES)
def test_the_same_form_goes_through_while_it_is_current(desk, model_server, route):
    browser, case = desk.browser(), CASES[route](desk, model_server)
    form, events = opened(browser, route, case), AuditEvent.objects.count()
    form.send(browser, route, **case.typed)
    assert AuditEvent.objects.count() > events
