"""What cannot be undone asks first, and says what depends on it."""

from playbooks.accounts import teams
from playbooks.domain.roles import Role
from playbooks.domain.runs import RunReport
from playbooks.models import AuditEvent, Webhook
from playbooks.traffic.runs import run_record
from playbooks.webhooks import endpoints
from tests.support.confirming import confirm

T = "/t/acme"
P = f"{T}/playbooks/support"


def asked(client, url, data=None, **options):
    events = AuditEvent.objects.count()
    question = client.post(url, data, **options)
    assert 'name="confirmed"' in question.text
    assert AuditEvent.objects.count() == events
    return question


def test_removing_a_member_names_the_tokens_that_they_made(desk, admin):
    member = desk.member("admin", "ada")
    teams.token_create(actor=member.actor, role=Role.APP, name="checkout")
    teams.token_create(actor=desk.operator, role=Role.APP, name="billing")
    question = asked(admin, f"{T}/members/{member.pk}/", {"action": "remove"})
    assert "checkout" in question.text
    assert "billing" not in question.text
    confirm(admin, question)
    assert not desk.team.memberships.filter(pk=member.pk).exists()


def test_revoking_a_token_says_that_it_is_in_use(desk, admin):
    token, secret = teams.token_create(actor=desk.operator, role=Role.APP)
    url = f"{T}/tokens/{token.pk}/revoke/"
    assert "no run" in asked(admin, url).text
    run_record(actor=token.actor, playbook=desk.playbook, report=RunReport())
    question = asked(admin, url)
    assert "it reported 1 run " in question.text
    confirm(admin, question)
    assert desk.team.tokens.get(prefix=secret[:10]).revoked_at


def test_a_label_that_moved_meanwhile_is_asked_about_again(desk, admin):
    desk.add("Thank the customer by name.")
    desk.release(revision=1)
    run_record(actor=desk.operator, playbook=desk.playbook, report=RunReport(revision=1))
    question = asked(admin, f"{P}/labels/production/delete/")
    assert "1 run of that revision" in question.text
    desk.release(revision=0)
    again = confirm(admin, question)
    assert "has changed since you were asked" in again.text
    assert desk.playbook.labels.exists()
    confirm(admin, again)
    assert not desk.playbook.labels.exists()


def test_bulk_delete_names_what_depends_on_the_bullets_and_returns_to_the_list(desk, admin):
    pinned = desk.add("Thank the <b>customer</b> by name.", pinned=True)
    other, kept = (
        desk.add("Quote every price in euros."),
        desk.add("Apologise once, and only once."),
    )
    desk.propose("REMOVE", other)
    desk.release(revision=1)
    form = {"action": "delete", "bullets": [f"1:{pinned.id}", f"1:{other.id}"]}
    listing = f"http://testserver{P}/bullets/?sort=newest"
    question = asked(admin, f"{P}/change/", form, headers={"Referer": listing})
    for words in ("Delete 2 bullets?", "&lt;b&gt;", "1 pinned", "1 waiting change", "production"):
        assert words in question.text
    done = confirm(admin, question, headers={"Referer": f"http://testserver{P}/change/"})
    assert done.url == listing
    assert desk.bullets() == [kept]


def test_deleting_an_example_shows_it(desk, admin):
    dataset = desk.dataset()
    question = asked(admin, f"{T}/datasets/parcels/examples/0/delete/")
    assert f"Expected: {dataset.examples.get(position=0).expected}" in question.text
    assert "Example deleted." in confirm(admin, question, follow=True).text


def test_a_secret_is_replaced_once_and_a_webhook_is_deleted_after_asking(desk, admin, model_server):
    details = endpoints.WebhookDetails("chat", model_server.url)
    webhook, _ = endpoints.webhook_create(actor=desk.operator, details=details)
    question = asked(admin, f"{T}/webhooks/{webhook.pk}/secret/")
    assert "whsec_" in confirm(admin, question).text
    assert "whsec_" not in confirm(admin, question).text  # as a reload sends it
    endpoints.webhook_test(actor=desk.operator, webhook=webhook)
    question = asked(admin, f"{T}/webhooks/{webhook.pk}/delete/")
    assert "1 queued event" in question.text
    confirm(admin, question)
    assert not Webhook.objects.exists()
