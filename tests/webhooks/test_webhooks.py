"""Webhooks, sent to a receiver of the test's own on loopback."""

import re
import socket
import threading
from datetime import timedelta
from functools import partial

import pytest
from cryptography.fernet import Fernet
from django.db import transaction
from django.utils import timezone

from dashboard.launcher.processes import wait_until
from playbooks import background
from playbooks.accounts import teams
from playbooks.adapters import webhooks as adapter
from playbooks.adapters.destinations import allowed_addresses
from playbooks.domain.errors import Invalid
from playbooks.domain.webhooks import RETRY_DELAYS
from playbooks.jobs import sweeping
from playbooks.jobs.claims import Claim
from playbooks.jobs.lifecycle import job_cancel
from playbooks.models import AuditPayload, Delivery, Webhook
from playbooks.releases.labels import label_delete, label_set
from playbooks.review.proposals import OpRequest, OpType, proposal_create
from playbooks.webhooks.endpoints import WebhookDetails, webhook_create
from playbooks.webhooks.sending import deliveries_send, deliveries_sweep
from tests.support.desk import Desk, at_once
from tests.support.forms import submit
from tests.support.launched import ROOT
from tests.support.model_server import Raw
from tests.support.receiver import Receiver, drip

TEXT = "Quote prices in euros."


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def hook(desk, receiver):
    def make(name="ours", *, owner=desk, **details):
        details = WebhookDetails(name, receiver.url, **details)
        webhook, webhook.secret = webhook_create(actor=owner.operator, details=details)
        return webhook

    return make


@pytest.fixture
def sent(receiver):
    """Do the worker's part, and give what arrived."""

    def send():
        receiver.requests.clear()
        for webhook in Webhook.objects.all():
            deliveries_send(webhook.pk)
        return list(receiver.requests)

    return send


@pytest.fixture
def woken(monkeypatch):
    """The webhooks for which a task was asked."""
    ids = []
    monkeypatch.setattr(background, "after_commit", lambda task, key: ids.append(key))
    return ids


@pytest.fixture(scope="module")
def verify():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)[1], names)
    return names["verify"]


def make_due():
    Delivery.objects.filter(status="pending").update(next_attempt_at=timezone.now())


def test_the_docs_snippet_verifies_a_delivery_and_nothing_else(desk, hook, sent, receiver, verify):
    secret = hook().secret
    desk.add("価格は必ずユーロで表示してください。")
    [request] = sent()
    assert verify(secret, request.headers, request.body)["type"] == "revision.made"
    assert request.path == "/hidden-path?code=hidden-code"
    assert request.headers["host"] == f"localhost:{receiver.server_port}"
    for key, headers, body in [
        (hook().secret, request.headers, request.body),
        (secret, request.headers, request.body + b" "),
        (secret, request.headers | {"webhook-id": "msg_other"}, request.body),
    ]:
        with pytest.raises(ValueError, match="wrong"):
            verify(key, headers, body)
    assert sent() == []


def test_each_event_says_what_happened_and_links_to_its_page(desk, hook, sent, settings):
    settings.PUBLIC_URL = "http://testserver"
    hook()
    desk.add(TEXT)
    op = desk.propose("ADD", content="Thank the customer by name.")
    label = {"actor": desk.operator, "playbook": desk.playbook, "name": "production"}
    label_set(**label, revision=1)
    label_delete(**label)
    job = desk.start(desk.dataset())
    Claim.take(job.pk).fail("The model is down.")
    cancelled = job_cancel(actor=desk.operator, job=desk.start(job.dataset))
    expected = [
        ("revision.made", {"revision": 1, "author": "command line"}),
        ("ops.waiting", {"proposal": op.proposal_id, "operations": [op.pk], "count": 1}),
        ("label.moved", {"label": "production", "revision": 1, "previous_revision": None}),
        ("label.moved", {"label": "production", "revision": None, "previous_revision": 1}),
        ("job.ended", {"job": job.pk, "status": "failed", "error": "The model is down."}),
        ("job.ended", {"job": cancelled.pk, "status": "cancelled"}),
    ]
    browser = desk.browser()
    for request, (kind, data) in zip(sent(), expected, strict=True):
        assert request.json["type"] == kind
        assert request.json["data"].items() >= (data | {"playbook": "support"}).items()
        assert browser.get(request.json["data"]["url"], follow=True).status_code == 200
    log = browser.get(f"/t/acme/webhooks/{Webhook.objects.get().pk}/").text
    assert "support: 1 op from command line to review." in log
    assert f"Job {job.pk} failed. The model is down." in log


def test_only_ops_that_the_rule_leaves_are_said_to_wait(desk, hook, sent):
    bullet = desk.add(TEXT)
    desk.set_policy("votes")
    webhook = hook(events=["ops.waiting"])
    desk.propose("BOOST", bullet)
    assert desk.api().get(f"/webhooks/{webhook.pk}/deliveries").json()["count"] == 0
    assert sent() == []
    assert not Delivery.objects.exists()

    ops = [OpRequest(kind, bullet_ids=[bullet.id]) for kind in (OpType.BOOST, OpType.REMOVE)]
    proposal = proposal_create(actor=desk.operator, playbook=desk.playbook, ops=ops)
    [request] = sent()
    assert request.json["data"]["operations"] == [proposal.operations.get(type="REMOVE").pk]


def test_an_event_goes_only_to_those_who_asked_and_only_if_its_change_stands(desk, hook, woken):
    desk.new_playbook("sales")
    listening = {hook().pk, hook(playbook="sales").pk}
    hook(playbook="support")
    hook(events=["job.ended"])
    hook(active=False)
    hook(owner=Desk(teams.team_create(slug="other")))
    desk.add(TEXT)
    assert set(woken) == listening
    with transaction.atomic():
        desk.add("Thank the customer by name.")
        transaction.set_rollback(True)
    assert sorted(Delivery.objects.values_list("webhook", flat=True)) == sorted(listening)


def test_a_failure_is_retried_later_and_later_under_one_id_and_then_given_up(
    desk, hook, sent, receiver, woken
):
    webhook, ids = hook(), set()
    receiver.answer(500)
    desk.add(TEXT)
    for delay in RETRY_DELAYS:
        ids |= {request.headers["webhook-id"] for request in sent()}
        delivery = Delivery.objects.get()
        assert delivery.next_attempt_at - delivery.last_attempt_at == delay
        woken.clear()
        deliveries_sweep()
        assert (woken, sent()) == ([], [])
        make_due()
        deliveries_sweep()
        assert woken == [webhook.pk]
    assert len(sent()) == 1
    delivery.refresh_from_db()
    assert (delivery.status, delivery.attempts, delivery.response_status) == ("failed", 8, 500)
    assert ids == {delivery.message_id}


@pytest.mark.parametrize(
    ("status", "headers", "outcome", "seconds"),
    [
        (200, {}, "delivered", None),
        (410, {}, "failed", None),
        (429, {"Retry_After": "120"}, "pending", 120),
        (429, {"Retry_After": "Fri, 01 Jan 2100 00:00:00 GMT"}, "pending", 3600),
        (307, {"Location": "/elsewhere"}, "pending", 10),
    ],
)
def test_the_answer_decides_what_follows(
    desk, hook, sent, receiver, status, headers, outcome, seconds
):
    hook()
    receiver.answer(status, **headers)
    desk.add(TEXT)
    assert len(sent()) == 1
    row = Delivery.objects.get()
    wait = row.next_attempt_at and (row.next_attempt_at - row.last_attempt_at).seconds
    assert (row.status, wait) == (outcome, seconds)


def test_a_receiver_that_drips_hangs_up_or_is_down_is_a_failure_in_words(receiver, monkeypatch):
    receiver.script = lambda handler: None
    assert "hung up" in adapter.post(receiver.url, {}, b"{}").error
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/hidden"
        error = adapter.post(url, {}, b"{}").error
    assert "could not be reached" in error
    assert "hidden" not in error
    receiver.script = lambda handler: drip(handler.wfile)
    monkeypatch.setattr(adapter, "ANSWER_SECONDS", 0.2)
    assert "in time" in adapter.post(receiver.url, {}, b"{}").error


def test_a_name_is_resolved_once_for_each_attempt_and_its_address_checked(
    desk, hook, sent, receiver, settings, monkeypatch
):
    resolve, names = socket.getaddrinfo, []

    def to_the_receiver(host, *args, **options):
        names.append(host)
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_the_receiver)
    receiver.url = receiver.url.replace("localhost", "hooks.test")
    settings.ALLOW_PRIVATE_URLS = False
    hook()
    desk.add(TEXT)
    assert sent() == []
    assert "loopback or private" in Delivery.objects.get().error
    with pytest.raises(Invalid, match="loopback or private"):
        allowed_addresses("https://hooks.test/v1")

    settings.ALLOW_PRIVATE_URLS = True
    make_due()
    names.clear()
    assert len(sent()) == 1
    assert [name for name in names if name != "127.0.0.1"] == ["hooks.test"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("webhooks", "held"), [(1, 1), (6, 4)])
def test_slow_receivers_hold_one_thread_each_and_only_a_few(desk, hook, receiver, webhooks, held):
    ids = [hook().pk for _ in range(webhooks)]
    desk.add(TEXT)
    turned_away, release = threading.Semaphore(0), threading.Event()
    receiver.script = lambda handler: release.wait(30) and Raw(200, "")

    def task(webhook_id):
        return lambda: (deliveries_send(webhook_id), turned_away.release())

    def meanwhile():
        returned = [turned_away.acquire(timeout=5) for _ in range(6 - held)]
        deliveries_sweep()
        sweeping.jobs_sweep()
        release.set()
        return returned

    assert all(at_once(meanwhile, *map(task, (ids * 6)[:6]))[0])
    assert len(receiver.requests) == Delivery.objects.filter(status="delivered").count() == held


def test_a_dead_senders_lease_runs_out_and_the_log_is_pruned(desk, hook, sent):
    hook()
    desk.add(TEXT)
    Webhook.objects.update(busy_until=timezone.now() + timedelta(minutes=1))
    assert sent() == []
    Webhook.objects.update(busy_until=timezone.now())
    assert len(sent()) == 1
    for days, left in ((29, 1), (31, 0)):
        Delivery.objects.update(created_at=timezone.now() - timedelta(days=days))
        deliveries_sweep()
        assert Delivery.objects.count() == left


def test_a_lost_encryption_key_is_named_in_the_log(desk, hook, sent, settings):
    hook()
    desk.add(TEXT)
    settings.ENCRYPTION_KEYS = [Fernet.generate_key()]
    assert sent() == []
    assert "Enter its URL again" in Delivery.objects.get().error


def test_the_api_manages_a_webhook_and_shows_no_secret_twice(desk, sent, receiver, verify):
    api = desk.api()
    made = api.post("/webhooks", {"name": "CI", "url": receiver.url, "playbook": "support"}).json()
    path = f"/webhooks/{made['id']}"
    receiver.answer(500)
    test = api.post(f"{path}/test").json()
    again = f"{path}/deliveries/{test['id']}/redeliver"
    assert api.post(again).status_code == 409
    [first] = sent()
    assert verify(made["secret"], first.headers, first.body)["type"] == "webhook.test"

    receiver.answer(200)
    secret = api.post(f"{path}/secret").json()["secret"]
    assert api.post(again).status_code == 202
    [second] = sent()
    assert verify(secret, second.headers, second.body) == first.json
    assert second.headers["webhook-id"] == first.headers["webhook-id"]
    log = api.get(f"{path}/deliveries")
    assert [item["status"] for item in log.json()["items"]] == ["delivered", "failed"]

    assert api.send("PATCH", path, {"active": False}).json()["playbook"] == "support"
    changed = api.send("PATCH", path, {"playbook": None, "url": f"{receiver.url}2"}).json()
    assert (changed["name"], changed["active"], changed["playbook"]) == ("CI", False, None)
    assert api.post(f"{path}/test").status_code == 409
    seen = f"{log.text}{api.get('/webhooks').text}{list(Webhook.objects.values())}"
    assert api.send("DELETE", path).status_code == 204
    assert not Delivery.objects.exists()
    seen += str(list(AuditPayload.objects.values()))
    assert not re.search("hidden|whsec_", seen)
    actions = [item["action"] for item in api.get("/audit").json()["items"][:5]]
    assert actions == ["webhook.deleted", *["webhook.changed"] * 3, "webhook.created"]


def test_bad_settings_are_refused_by_name(desk, receiver):
    api = desk.api()
    for fields, said in [
        ({"url": "ftp://hooks.example/"}, "must start with http"),
        ({"url": ""}, "must start with http"),
        ({"events": []}, "Choose one or more of ops.waiting"),
        ({"events": ["bullet.eaten"]}, "no event “bullet.eaten”"),
        ({"playbook": "absent"}, "no playbook “absent”"),
        ({"preset": "fax"}, "preset"),
    ]:
        response = api.post("/webhooks", {"name": "CI", "url": receiver.url, **fields})
        assert response.status_code == 422
        assert said in response.json()["error"]["message"]
    assert not Webhook.objects.exists()


def test_the_pages_add_edit_and_redeliver(desk, sent, receiver):
    browser = desk.browser()
    form = {"name": "<b>Chat", "preset": "slack", "events": ["revision.made"], "url": "nowhere"}
    assert 'id="id_url_error"' in browser.post("/t/acme/webhooks/", form).text
    assert "whsec_" in browser.post("/t/acme/webhooks/", form | {"url": receiver.url}).text
    page = f"/t/acme/webhooks/{Webhook.objects.get().pk}/"
    assert "Webhook saved." in submit(browser, f"{page}edit/", "webhook-edit").text
    receiver.answer(503)
    desk.add(TEXT)
    assert sent()[0].json["text"] == "Revision made: support"
    texts = [browser.get(url).text for url in ("/t/acme/webhooks/", page, f"{page}edit/")]
    assert "Failing" in texts[0]
    assert "answered HTTP 503" in texts[1]
    assert not re.search("hidden-|whsec_|<b>Chat", "".join(texts))

    receiver.answer(200)
    browser.post(f"{page}deliveries/{Delivery.objects.get().pk}/redeliver/")
    make_due()
    assert len(sent()) == 1  # it took over the retries
    assert "Failing" not in browser.get("/t/acme/webhooks/").text


@pytest.mark.django_db(transaction=True)
def test_a_teams_slow_receivers_hold_up_no_other_team(desk, hook, receiver, woken):
    ours = [hook().pk for _ in range(12)]
    other = Desk(teams.team_create(slug="other"))
    theirs = hook(owner=other).pk
    desk.add(TEXT)
    other.add(TEXT)
    release = threading.Event()
    receiver.script = lambda handler: release.wait(30) and Raw(200, "")

    def meanwhile():
        assert wait_until(lambda: len(receiver.requests) == 4, seconds=20)
        receiver.script = lambda handler: Raw(200, "")
        woken.clear()
        deliveries_sweep()
        is_retried = theirs in woken
        deliveries_send(theirs)
        delivered = list(Delivery.objects.filter(status="delivered").values_list("webhook"))
        release.set()
        return is_retried, delivered

    sending = [partial(deliveries_send, webhook_id) for webhook_id in ours[:6]]
    assert at_once(meanwhile, *sending)[0] == (True, [(theirs,)])
