import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.http import HttpResponse
from django.test import Client
from django.utils.crypto import salted_hmac

from playbooks import rate_limits
from playbooks.accounts import teams
from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import MB, RateLimited
from playbooks.jobs import lifecycle
from playbooks.models import Job, RateLimitBucket, Upload
from tests.support.desk import PASSWORD, Desk, at_once


@pytest.fixture
def limit(settings):
    def change(**values):
        settings.LIMITS = replace(settings.LIMITS, **values)

    return change


def wait(seconds):
    RateLimitBucket.objects.update(whole_at=F("whole_at") - timedelta(seconds=seconds))


def sign_in(password, name="ada", address="192.0.2.1", client=None):
    fields = {"username": name, "password": password}
    return (client or Client()).post("/login/", fields, REMOTE_ADDR=address)


def test_guessing_is_slowed_and_refused_tries_do_not_lengthen_the_wait(desk):
    desk.member("viewer", "ada")
    assert [sign_in("wrong").status_code for _ in range(11)] == [200] * 10 + [429]
    for _ in range(3):
        refused = sign_in(PASSWORD, " ada ")
    assert refused.status_code == 429
    assert 0 < int(refused["Retry-After"]) <= 30
    assert "Too many sign-ins have failed. Try again in" in refused.text
    wait(30)
    assert sign_in(PASSWORD).status_code == 302


def test_a_stranger_cannot_lock_a_person_out(desk, limit):
    limit(sign_in_failures=2)
    desk.member("viewer", "ada")
    desk.member("viewer", "eve")
    own, strangers = Client(), Client()
    assert {sign_in(PASSWORD, client=own).status_code for _ in range(4)} == {302}
    sign_in(PASSWORD, "eve", client=strangers)  # whose cookie is of no use for another name
    assert [sign_in("wrong", client=strangers).status_code for _ in range(3)] == [200, 200, 429]
    assert sign_in(PASSWORD, client=own).status_code == 302
    assert sign_in(PASSWORD, address="192.0.2.2").status_code == 302
    assert [sign_in("wrong", client=own).status_code for _ in range(3)] == [200, 200, 429]


def test_a_browser_that_the_first_release_knew_is_still_known(desk, limit):
    limit(sign_in_failures=1)
    desk.member("viewer", "ada")
    salt = salted_hmac("dashboard.sign_in_throttle", b"ada", algorithm="sha256").hexdigest()
    own, earlier = Client(), HttpResponse()
    earlier.set_signed_cookie("desk_browser", "known", salt=salt)
    own.cookies = earlier.cookies
    assert [sign_in("wrong").status_code for _ in range(2)] == [200, 429]
    assert sign_in(PASSWORD, client=own).status_code == 302


def test_one_network_cannot_try_name_after_name(db, limit):
    limit(address_failures=2)
    tries = [sign_in("wrong", f"name-{n}", f"2001:db8::{n}") for n in range(3)]
    assert [response.status_code for response in tries] == [200, 200, 429]
    assert not RateLimitBucket.objects.filter(key__contains="name-").exists()
    wait(300)
    rate_limits.buckets_prune()
    assert not RateLimitBucket.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_requests_that_arrive_together_share_one_rate_limit(limit):
    limit(model_requests=2)
    actor = Desk(teams.team_create(slug="acme")).operator
    outcomes = at_once(*[lambda: rate_limits.model_use_count(actor)] * 5)
    assert sum(isinstance(outcome, RateLimited) for outcome in outcomes) == 3


def test_whatever_spends_model_tokens_is_refused_past_the_rate(desk, model_server, limit):
    desk.connect(model_server)
    cancelled = lifecycle.job_cancel(actor=desk.operator, job=desk.start(desk.dataset()))
    op = desk.propose("ADD", content="Weigh each parcel before it leaves.")
    limit(model_requests=1)
    api, browser = desk.api(), desk.browser()
    job, task = {"kind": "evaluate", "dataset": "parcels"}, {"inputs": {"ticket": "wet"}}
    assert api.post("/playbooks/support/jobs", job | {"kind": "none"}).status_code == 422
    assert api.post("/playbooks/support/try", task).status_code == 200
    assert browser.post("/t/acme/connections/local/test/").status_code == 200

    form = job | {"metric": "exact_match", "input0": "wet", "revision": 0}
    pages = ["connections/local/test", f"jobs/{cancelled.pk}/resume", f"ops/{op.pk}/verify"]
    pages += [f"playbooks/support/{page}" for page in ("jobs", "jobs/sample", "program/try")]
    refusals = {
        "try": api.post("/playbooks/support/try", task),
        "start": api.post("/playbooks/support/jobs", job),
        "resume": api.post(f"/jobs/{cancelled.pk}/resume"),
        **{page: browser.post(f"/t/acme/{page}/", form) for page in pages},
    }
    for name, response in refusals.items():
        assert response.status_code == 429, name
        assert 0 < int(response["Retry-After"]) <= 60
        assert "a minute that spend model tokens. Try again in" in response.text
    assert refusals["try"].json()["error"]["code"] == "rate_limited"
    assert (Job.objects.get().status, len(model_server.requests)) == ("cancelled", 2)
    wait(60)
    assert api.post("/playbooks/support/jobs", job).status_code == 202


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"note": "x" * (MB + 1)}, "at most 1 MB besides its files"),
        ({"input": ["x"] * 2001}, "at most 2,000 fields"),
        ({"file": [SimpleUploadedFile("a", b"")] * 101}, "at most 100 files"),
    ],
)
def test_pages_and_routes_name_the_limits_of_a_form(desk, fields, message):
    page = desk.browser().post("/t/acme/datasets/", fields)
    for response in (page, desk.api().upload("/datasets", **fields)):
        assert response.status_code == 413
        assert message in response.text


def test_only_its_files_make_a_body_an_upload(desk):
    api, rows = desk.api(), "".join(f"{n} {'x ' * 40_000},a\n" for n in range(15))
    file = SimpleUploadedFile("a.csv", f"text,label\n{rows}".encode())
    assert api.upload("/datasets", slug="large", file=file).status_code == 201
    body = json.dumps({"slug": "new", "name": "New"}).ljust(MB + 1)
    posing = api.client.generic("POST", "/api/v1/playbooks", body, "multipart/form-data")
    assert posing.status_code == 413


def test_a_large_file_with_too_many_examples_is_not_kept_for_a_preview(desk, limit):
    limit(examples=300)
    file = SimpleUploadedFile("a.csv", b"text,label\n" + (b"x" * 1000 + b",a\n") * 301)
    page = desk.browser().post("/t/acme/datasets/", {"file": file})
    assert "Line 302: a dataset holds at most 300 examples." in page.text
    assert not Upload.objects.exists()


def test_a_full_playbook_takes_its_own_bullets_again_but_stages_no_new_one(desk, limit):
    lessons = ["Weigh each parcel first.", "Quote prices in euros."]
    limit(bullets=2)
    desk.load(json.dumps(lessons))
    assert desk.load(json.dumps(lessons)).counts["unchanged"] == 2
    with pytest.raises(TooLarge, match="at most 2 bullets"):
        desk.stage('["Thank the customer by name."]')
