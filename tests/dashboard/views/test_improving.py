"""Improve a prompt: from a file to a queued job on one screen."""

from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from playbooks.domain.job_options import JobOptions
from playbooks.models import AuditEvent, Connection, Dataset, Job, Playbook, Upload
from playbooks.programs import selectors as program_selectors
from tests.support import claims, parcels
from tests.support.desk import at_once
from tests.support.example_files import jsonl, turns, workbook
from tests.support.model_server import Raw

PAGE = "/t/acme/improve/"
COLUMNS = {"input": "message", "expected": claims.FIELDS}


@pytest.fixture
def browser(desk, model_server):
    model_server.script = claims.play
    return desk.browser()


def send(browser, data=claims.SHEET, name="Claims.xlsx", **fields):
    data = data.encode() if isinstance(data, str) else data
    return browser.post(f"{PAGE}file/", {"file": SimpleUploadedFile(name, data), **fields})


def add_model(browser, server):
    typed = {"base_url": server.url, "model": "org/Mini", "api_key": "sk-hush", "timeout": 60}
    return browser.post(f"{PAGE}model/", {f"new-{name}": text for name, text in typed.items()})


def filled(browser, **file):
    upload = send(browser, **file).context["upload"]
    return COLUMNS | {"upload": upload.pk, "instruction": claims.INSTRUCTION, "student": "org-mini"}


def stored():
    return [table.objects.count() for table in (Playbook, Dataset, Job, AuditEvent)]


def test_start_makes_a_playbook_dataset_program_and_default_job(browser, model_server):
    add_model(browser, model_server)
    started = browser.post(PAGE, filled(browser))
    job = Job.objects.get()
    assert started.url == f"/t/acme/jobs/{job.pk}/"
    assert (job.playbook.name, job.playbook.slug, job.dataset.slug) == (
        "Claims",
        "claims",
        "claims",
    )
    assert (job.kind, job.options) == ("verified_evolve", JobOptions())
    assert (job.dataset.expected_columns, job.dataset.has_own_splits) == (claims.FIELDS, False)
    config = program_selectors.program(job.playbook).config
    assert (config, config.instruction, config.metric) == (
        job.config,
        claims.INSTRUCTION,
        "json_fields",
    )
    assert (config.student.slug, config.teacher.slug) == ("org-mini", "org-mini")
    assert len(model_server.requests) == 1  # the connection's test


def test_the_sample_and_the_estimate_are_the_jobs_own_and_store_nothing(browser, model_server):
    add_model(browser, model_server)
    form, before = filled(browser), stored()
    plan = browser.post(f"{PAGE}estimate/", form)
    assert "<b>json fields</b>, since" in plan.text
    assert len(model_server.requests) == 1
    dry_runs = browser.post(f"{PAGE}sample/", form).context["dry_runs"]
    assert (len(model_server.requests), stored()) == (6, before)
    for dry_run in dry_runs:
        is_plain = not any(word in dry_run.example.input_text for word, *_ in claims.RULES)
        assert (dry_run.answer.score == 1) == is_plain

    browser.post(PAGE, form)
    jobs, asked = "/t/acme/playbooks/claims/jobs", {"dataset": "claims", "verify": "on"}
    assert browser.post(f"{jobs}/estimate/", asked).context["estimate"] == plan.context["estimate"]
    later = browser.post(f"{jobs}/sample/", asked).context["dry_runs"]
    assert [dry_run.prompt for dry_run in later] == [dry_run.prompt for dry_run in dry_runs]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"upload": "none"}, "Choose a file"),
        ({"expected": []}, "Say which column holds the expected answer"),
        ({"expected": ["team", "gone"]}, "gone is not one of the available choices"),
        ({"input": ["message", "team"]}, "cannot be both"),
        ({"instruction": " "}, "Write the instruction"),
        ({"student": ""}, "Choose a model"),
        ({"student": "builtin"}, "needs a language model"),
        ({"expected": "team", "metric": "number"}, "cannot score line 2"),
    ],
)
def test_a_refused_start_leaves_nothing_and_can_be_mended(browser, model_server, change, message):
    add_model(browser, model_server)
    form, before = filled(browser), stored()
    assert message in browser.post(PAGE, form | change).text
    assert stored() == before
    assert browser.post(PAGE, form).status_code == 302


def test_a_second_try_gets_a_name_of_its_own(desk, browser, model_server):
    add_model(browser, model_server)
    desk.dataset(slug="claims-2")
    for name in ("Claims.xlsx", "Claims.xlsx", "請求.xlsx"):
        browser.post(PAGE, filled(browser, name=name))
    browser.post(PAGE, filled(browser) | {"name": "Support"})
    assert list(Job.objects.order_by("pk").values_list("playbook__name", "dataset__slug")) == [
        ("Claims", "claims"),
        ("Claims 3", "claims-3"),
        ("請求", "prompt"),
        ("Support 2", "support-2"),
    ]


@pytest.mark.django_db(transaction=True)
def test_a_double_submit_starts_one_job_and_two_files_start_two(desk, browser, model_server):
    add_model(browser, model_server)
    form, other = filled(browser), filled(browser)
    posts = [partial(desk.browser().post, PAGE, data) for data in (form, form, other)]
    assert sorted(answer.status_code for answer in at_once(*posts)) == [200, 302, 302]
    assert "has started a job already" in browser.post(PAGE, form).text
    assert sorted(Job.objects.values_list("playbook__slug", flat=True)) == ["claims", "claims-2"]


def test_a_model_is_added_only_if_it_passes_its_test(browser, model_server):
    model_server.script = lambda request: Raw(401)
    refused = add_model(browser, model_server).text
    assert ("refused the API key" in refused, "sk-hush" in refused) == (True, False)
    assert not Connection.objects.exists()
    model_server.script = claims.play
    assert 'value="org-mini" selected' in add_model(browser, model_server).text
    assert 'value="org-mini-2" selected' in add_model(browser, model_server).text
    assert 'value="org-mini" selected' in browser.get(PAGE).text
    assert model_server.requests[-1].headers["authorization"] == "Bearer sk-hush"


def test_an_editor_is_told_whom_to_ask_and_may_use_builtin_for_labels(desk, browser):
    editor = desk.browser("editor")
    page = editor.get(PAGE).text
    assert ("ask <b>acme-admin</b>" in page, "API key" in page) == (True, False)
    shown = send(editor, parcels.CSV, "parcels.csv").context
    form = shown["form"].data.dict() | {"upload": shown["upload"].pk, "instruction": "Route it."}
    editor.post(PAGE, form | {"student": "builtin"})
    assert (Job.objects.get().config.uses_builtin, Job.objects.get().config.metric) == (
        True,
        "label",
    )


def test_a_files_own_instruction_will_do_and_free_text_gets_a_judge(browser, model_server):
    add_model(browser, model_server)
    chats = [
        turns(system="Be kind.", user=f"Hi {n}", assistant=f"Good day, guest {n}") for n in "ab"
    ]
    shown = send(browser, jsonl(*({"messages": chat} for chat in chats))).context
    form = shown["form"].data.dict() | {"upload": shown["upload"].pk, "student": "org-mini"}
    browser.post(PAGE, form)
    config = Job.objects.get().config
    assert (config.instruction, config.metric, config.judge.slug) == (
        "Be kind.",
        "judge",
        "org-mini",
    )


def test_ticks_outlive_another_file_or_sheet_that_has_their_columns(browser):
    asked = send(browser, workbook(May=claims.ROWS, June=claims.ROWS[:9]), **COLUMNS)
    assert "Say which sheet" in asked.text
    assert 'name="expected" value="voucher"' in asked.text
    form = COLUMNS | {"upload": asked.context["upload"].pk, "sheet": "June"}
    draft = browser.post(f"{PAGE}reading/", form).context["draft"]
    assert (len(draft.examples), list(draft.columns.expected)) == (8, claims.FIELDS)
    other = send(browser, "text,label\nwet,freight", **COLUMNS).context["draft"]
    assert other.columns.expected == ("label",)
    assert send(browser, b"PK\x03\x04 cut short")["HX-Retarget"] == "#file-errors"
    assert Upload.objects.count() == 2
